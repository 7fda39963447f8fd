//! A fact about data, as the guard tests it: a test of the nest comes out the same in all its iterations.

use std::fmt;

use tessel_llvm::ir::Value;
use tessel_model::arith::Int;

#[derive(Debug, Clone)]
pub struct Scan {
    /// Of the array that is tested.
    pub name: String,
    /// Outermost first, each loop's depth in the nest and its last iteration. Counters run from 0.
    pub loops: Vec<(usize, Linear)>,
    /// The innermost loop runs only where none of these is negative.
    pub conditions: Vec<Linear>,
    pub loads: Vec<ScannedLoad>,
    /// The instructions to repeat in each iteration, from the loads to the test.
    pub steps: Vec<Value>,
    pub expected: bool,
}

/// Where `c += a * b` is skipped for a zero `a`, it changes nothing to do it all the same, if `b` is finite and `c` is
/// never -0. No sum becomes -0 if no operand is so small that it could underflow. Each scan here gives one operand.
#[derive(Debug, Clone)]
pub struct Tolerance {
    pub factors: [Scan; 2],
    pub sum: Scan,
}

impl Tolerance {
    pub fn scans(&self) -> impl Iterator<Item = &Scan> {
        self.factors.iter().chain([&self.sum])
    }
}

#[derive(Debug, Clone)]
pub struct ScannedLoad {
    pub load: Value,
    pub base: Value,
    /// For a table of rows, the bytes from `base` to the row's pointer.
    pub entry: Option<Linear>,
    /// The bytes from `base`, or from the row's pointer.
    pub offset: Linear,
}

/// `start + sum(step * counter)`, where the start and the steps are in the parameters alone.
#[derive(Debug, Clone)]
pub struct Linear {
    pub start: Int,
    /// Each with its counter's depth.
    pub steps: Vec<(usize, Int)>,
}

impl Linear {
    pub fn step(&self, depth: usize) -> Option<&Int> {
        self.steps.iter().find(|step| step.0 == depth).map(|step| &step.1)
    }
}

impl Scan {
    /// Every expression in the parameters that it holds.
    pub fn integers(&mut self) -> Vec<&mut Int> {
        let addresses = self.loads.iter_mut().flat_map(|load| load.entry.iter_mut().chain([&mut load.offset]));
        let all = self.loops.iter_mut().map(|own| &mut own.1).chain(&mut self.conditions).chain(addresses);
        all.flat_map(|value| value.steps.iter_mut().map(|step| &mut step.1).chain([&mut value.start])).collect()
    }

    /// The values that it takes from outside its loops.
    pub fn invariants(&self) -> Vec<Value> {
        let computed = self.steps.iter().filter(|&&step| self.loads.iter().all(|load| load.load != step));
        let operands = computed.flat_map(|step| step.operands()).filter(|operand| !self.steps.contains(operand));
        operands.chain(self.loads.iter().map(|load| load.base)).collect()
    }
}

impl fmt::Display for Scan {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "no element of {} has the value for which a loop is skipped", self.name)
    }
}
