//! The reference meaning of a model: run it at given parameters, one statement instance at a time.
//!
//! Memory starts out pseudo-random, as a function of the seed and the cell alone. So two models or two orders
//! of one model agree exactly when their [`Effects`] do, whatever temporaries they use.

mod compare;
mod operations;
mod plans;

pub use compare::first_difference;
pub use plans::run_plan;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, ArrayId, Error, Expr, Node, Op, Result, Scop, StatementId, Storage, Type, isl};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    pub statement: StatementId,
    pub counters: Vec<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    pub array: ArrayId,
    pub subscripts: Vec<i64>,
}

/// What a run leaves behind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Effects {
    /// The bits of each cell that has changed, outside temporaries.
    pub changed: BTreeMap<Cell, u64>,
    /// The calls that `ordered` statements made, in order, with their arguments.
    pub ordered_calls: Vec<(String, Vec<u64>)>,
    /// The calls that all statements made. A call may be repeated, but one that can set `errno` is never lost.
    pub calls: BTreeSet<(String, Vec<u64>)>,
}

/// Runs the model in its original order.
pub fn run(scop: &Scop, params: &[i64], seed: u64) -> Result<Effects> {
    let mut interpreter = Interpreter::new(scop, params, seed);
    instances(scop, params)?.iter().for_each(|instance| interpreter.execute(instance));
    Ok(interpreter.effects())
}

/// Every instance of every statement, in the original order.
pub fn instances(scop: &Scop, params: &[i64]) -> Result<Vec<Instance>> {
    let mut timed = Vec::new();
    for statement in scop.statement_ids() {
        let time = scop.original_time(statement);
        for counters in points(&scop[statement].domain, scop[statement].depth(), params)? {
            let time: Vec<_> = time.iter().map(|value| value.eval(&values(&counters, params))).collect();
            timed.push((time, Instance { statement, counters }));
        }
    }
    timed.sort();
    Ok(timed.into_iter().map(|pair| pair.1).collect())
}

/// The points of a domain, in lexicographic order. isl gives only the box that they are sought in.
pub fn points(domain: &Cond, dims: usize, params: &[i64]) -> Result<Vec<Vec<i64>>> {
    let domain = domain.substitute(&|var| if let Var::Param(index) = var { Some(params[index].into()) } else { None });
    if !isl::is_satisfiable(&domain)? {
        return Ok(Vec::new());
    }
    let mut points = vec![Vec::new()];
    for depth in 0..dims {
        let least = |objective: Int| isl::least(&objective, &domain)?.ok_or(Error::Isl("a domain is unbounded".into()));
        let range = least(Int::counter(depth))?..=-least(-Int::counter(depth))?;
        points = points.iter().flat_map(|outer| range.clone().map(move |last| [outer, &[last][..]].concat())).collect();
    }
    points.retain(|point| domain.holds(&values(point, params)));
    Ok(points)
}

/// The value of each variable at one instance.
pub fn values<'a>(counters: &'a [i64], params: &'a [i64]) -> impl Fn(Var) -> i64 + 'a {
    move |var| match var {
        Var::Counter(depth) => counters[depth],
        Var::Param(index) => params[index],
        Var::Local(_) => panic!("a model has no local variables"),
    }
}

impl Cell {
    pub fn of(access: &Access, counters: &[i64], params: &[i64]) -> Self {
        let subscripts = access.subscripts.iter().map(|value| value.eval(&values(counters, params)));
        Self { array: access.array, subscripts: subscripts.collect() }
    }
}

pub struct Interpreter<'a> {
    scop: &'a Scop,
    params: &'a [i64],
    seed: u64,
    /// The seed of what temporaries hold before they are written.
    litter: u64,
    /// The arrays whose cells are told apart by their addresses, whatever their subscripts.
    flat: BTreeSet<ArrayId>,
    written: BTreeMap<Cell, u64>,
    read: BTreeSet<Cell>,
    /// Each call, and whether its statement is `ordered`.
    calls: Vec<((String, Vec<u64>), bool)>,
}

impl<'a> Interpreter<'a> {
    pub fn new(scop: &'a Scop, params: &'a [i64], seed: u64) -> Self {
        let (flat, written, read, calls) = Default::default();
        Self { scop, params, seed, litter: seed, flat, written, read, calls }
    }

    /// Runs one instance, which must lie in its statement's domain.
    pub fn execute(&mut self, instance: &Instance) {
        let (statement, counters) = (&self.scop[instance.statement], &instance.counters);
        assert!(statement.domain.holds(&values(counters, self.params)), "{instance:?} lies outside its domain");
        if statement.predicate.as_ref().is_none_or(|test| self.evaluate(test, counters, statement.ordered) != 0) {
            let value = self.evaluate(&statement.value, counters, statement.ordered);
            self.store(Cell::of(&statement.write, counters, self.params), value);
        }
    }

    fn located(&self, cell: Cell) -> Cell {
        let (kept, strides) = match &self.scop[cell.array].storage {
            Storage::Memory { strides, .. } if self.flat.contains(&cell.array) => (0, strides),
            Storage::Rows { strides, .. } if self.flat.contains(&cell.array) => (1, strides),
            _ => return cell,
        };
        let bytes = |(stride, subscript): (&Int, &i64)| stride.eval(&values(&[], self.params)) * subscript;
        let offset = strides.iter().zip(&cell.subscripts).skip(kept).map(bytes).sum();
        Cell { subscripts: [&cell.subscripts[..kept], &[offset]].concat(), ..cell }
    }

    pub fn load(&mut self, cell: Cell) -> u64 {
        let cell = self.located(cell);
        let value = self.written.get(&cell).copied().unwrap_or_else(|| self.initial(&cell));
        self.read.insert(cell);
        value
    }

    pub fn store(&mut self, cell: Cell, value: u64) {
        self.written.insert(self.located(cell), value);
    }

    /// The bits of `expr` at these counters.
    pub fn evaluate(&mut self, expr: &Expr, counters: &[i64], ordered: bool) -> u64 {
        let mut results: Vec<(Type, u64)> = Vec::new();
        for node in expr.nodes() {
            let operands: Vec<_> = node.operands.iter().map(|operand| results[operand.0]).collect();
            let bits = self.node(node, &operands, counters, ordered);
            results.push((node.ty, operations::canonical(node.ty, bits)));
        }
        results[expr.root().0].1
    }

    fn node(&mut self, node: &Node, operands: &[(Type, u64)], counters: &[i64], ordered: bool) -> u64 {
        let mut call = |callee: &str, part: Option<u32>, arguments: &[(Type, u64)]| {
            let call = (callee.to_owned(), arguments.iter().map(|argument| argument.1).collect());
            self.calls.push((call.clone(), ordered));
            operations::function(callee, node.ty, arguments).unwrap_or_else(|| arbitrary(node.ty, (call, part)))
        };
        match &node.op {
            Op::Call(callee) => call(callee, None, operands),
            Op::RareCall { callee, part } if operands[0].1 != 0 => call(callee, *part, &operands[2..]),
            Op::RareCall { .. } => operands[1].1,
            Op::Gather => arbitrary(node.ty, (self.seed, operands)),
            Op::Read(access) => self.load(Cell::of(access, counters, self.params)),
            Op::Constant(bits) => *bits,
            Op::Input(input) => arbitrary(node.ty, (self.seed, input)),
            Op::Index(value) => value.eval(&values(counters, self.params)) as u64,
            Op::Apply(operator) => operations::apply(*operator, node.ty, operands),
            Op::Intrinsic(name) => operations::function(name.trim_start_matches("llvm."), node.ty, operands)
                .unwrap_or_else(|| arbitrary(node.ty, (name, operands))),
        }
    }

    /// The diagonal of a matrix is large, so that solvers meet no NaN, which would hide a difference.
    fn initial(&self, cell: &Cell) -> u64 {
        let ty = self.scop[cell.array].element;
        let bits = arbitrary(ty, (if self.is_visible(cell) { self.seed } else { self.litter }, cell));
        match cell.subscripts[..] {
            [row, column] if row == column && ty.is_float() => {
                operations::from_float(ty, operations::to_float((ty, bits)) + 16.0)
            }
            _ => bits,
        }
    }

    fn is_visible(&self, cell: &Cell) -> bool {
        self.scop[cell.array].storage != Storage::Temporary
    }

    pub fn effects(&self) -> Effects {
        let changed = self.written.iter().filter(|&(cell, &bits)| self.is_visible(cell) && bits != self.initial(cell));
        Effects {
            changed: changed.map(|(cell, &bits)| (cell.clone(), bits)).collect(),
            ordered_calls: self.calls.iter().filter(|call| call.1).map(|call| call.0.clone()).collect(),
            calls: self.calls.iter().map(|call| call.0.clone()).collect(),
        }
    }

    /// The cells outside temporaries that were read or written, and those that were written.
    pub fn footprint(&self) -> (BTreeSet<Cell>, BTreeSet<Cell>) {
        let written: BTreeSet<_> = self.written.keys().filter(|cell| self.is_visible(cell)).cloned().collect();
        (self.read.iter().filter(|cell| self.is_visible(cell)).chain(&written).cloned().collect(), written)
    }
}

/// A value that depends on `key` alone: a number between -1 and 1, or an integer between -512 and 512.
fn arbitrary(ty: Type, key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let random = hasher.finish() as i64;
    match ty {
        Type::Int(_) => operations::canonical(ty, (random >> 54) as u64),
        _ => operations::from_float(ty, random as f64 / i64::MAX as f64),
    }
}
