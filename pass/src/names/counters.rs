//! The IR behind each loop of a model: its header, its variable, and that variable's value in the model's terms.

use tessel_llvm::cfg::{BlockId, Cfg};
use tessel_llvm::debug::{self, Place};
use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::LoopId;
use tessel_model::arith::{Int, Var};
use tessel_scop::Lifted;
use tessel_scop::bindings::Definition;

/// How many instructions deep the start of a counter is followed.
const REACH: usize = 8;
/// No constant in it is larger, so that its arithmetic cannot overflow.
const LARGEST: u64 = 1 << 20;

pub struct Counters<'a> {
    cfg: &'a Cfg,
    lifted: &'a Lifted,
    /// For each loop of the model, its header and its depth in the model. A `memset` has none.
    headers: Vec<Option<(BlockId, usize)>>,
}

impl<'a> Counters<'a> {
    /// A statement lies in the loops that lie around the instruction that it stems from.
    pub fn new(cfg: &'a Cfg, lifted: &'a Lifted) -> Self {
        let Lifted { scop, bindings, .. } = lifted;
        let source = |header: BlockId| bindings.loops.iter().find(|each| each.header == cfg.block(header));
        let is_lifted = |&header: &BlockId| source(header).is_some();
        let mut headers = vec![None; scop.loops.len()];
        // A phi's statements lie on its edges, so the others have the last word.
        let mut statements: Vec<_> = scop.statements.iter().collect();
        statements.sort_by_key(|statement| !bindings.origins[statement.origin].is(Opcode::Phi));
        for statement in statements {
            let Some(block) = bindings.origins[statement.origin].block().and_then(|block| cfg.id(block)) else {
                continue;
            };
            for header in cfg.loops_around(block).filter(is_lifted) {
                // A loop that runs in groups is two in the model, and gives its name to the inner one.
                let depth = source(header).expect("a lifted loop").depth;
                statement.loops.get(depth).into_iter().for_each(|id| headers[id.0] = Some((header, depth)));
            }
        }
        Self { cfg, lifted, headers }
    }

    pub fn start(&self, id: LoopId) -> Option<Place> {
        self.cfg.loop_start(self.headers[id.0]?.0)
    }

    pub fn depth_in_function(&self, id: LoopId) -> Option<usize> {
        Some(self.cfg.loops_around(self.headers[id.0]?.0).count() - 1)
    }

    /// The variable that holds an induction both before and after its step, or else the only one that follows the step.
    /// One that merely starts from the induction, as `j` does in `for (j = i; ..)`, holds just one of the two.
    pub fn variable(&self, id: LoopId) -> Option<String> {
        let is_name =
            |name: &String| name.starts_with(char::is_alphabetic) && !["iter", "self"].contains(&name.as_str());
        let names = |value| variables(value).into_iter().map(|(name, _)| name).filter(is_name).collect::<Vec<_>>();
        let held: Vec<_> = self.inductions(id).map(|each| (names(each.phi), names(each.next))).collect();
        let throughout = held.iter().find_map(|(before, after)| before.iter().find(|name| after.contains(name)));
        let after_step =
            || held.iter().find_map(|(_, after)| after.first().filter(|&first| after.iter().all(|name| name == first)));
        throughout.or_else(after_step).cloned()
    }

    /// The value of the variable `name` in the loop, or else that of the induction which the body uses.
    pub fn value(&self, id: LoopId, name: Option<&str>) -> Option<Int> {
        let (header, depth) = self.headers[id.0]?;
        let is_wanted = |own: &str| name.is_some_and(|name| own.eq_ignore_ascii_case(name));
        // A variable is described before its step, after it, or both. Either way it is a constant away from the phi.
        let described = self.inductions(id).filter_map(|Induction { phi, next, step, .. }| {
            let offsets = |value| variables(value).into_iter().filter(|found| is_wanted(&found.0)).map(|found| found.1);
            let progress = |offset: &i64| offset * step.signum();
            Some((phi, offsets(phi).min_by_key(progress).or_else(|| offsets(next).max_by_key(progress))?))
        });
        let derived = self
            .cfg
            .block(header)
            .instructions()
            .filter(|value| value.variable_names().iter().any(|own| is_wanted(own)));
        let in_use = self.inductions(id).filter_map(|Induction { phi, next, step, .. }| {
            let has_work =
                |value: &Value| value.users().any(|user| user != phi && user != next && !user.is(Opcode::ICmp));
            // LLVM takes the step of a descending loop first.
            if step < 0 { [next, phi] } else { [phi, next] }.into_iter().find(has_work)
        });
        let candidates = described.chain(derived.chain(in_use).map(|value| (value, 0)));
        let advances = |value: &Int| value.coefficient(Var::Counter(depth)) != 0;
        candidates.filter_map(|(value, offset)| Some(self.affine(value, REACH)? + offset)).find(advances)
    }

    fn inductions(&self, id: LoopId) -> impl Iterator<Item = Induction> {
        let of_header =
            move |(header, _)| self.cfg.block(header).phis().filter_map(move |phi| self.induction(phi, header));
        self.headers[id.0].into_iter().flat_map(of_header)
    }

    fn induction(&self, phi: Value, header: BlockId) -> Option<Induction> {
        let is_back = |block| self.cfg.id(block).is_some_and(|from| self.cfg.contains(header, from));
        let (back, entering): (Vec<_>, Vec<_>) = phi.incoming().into_iter().partition(|edge| is_back(edge.1));
        let only = |edges: &[(Value, _)]| {
            edges.first().map(|edge| edge.0).filter(|&first| edges.iter().all(|edge| edge.0 == first))
        };
        let (start, next) = (only(&entering)?, only(&back)?);
        let step = (next.is(Opcode::Add) && next.operand(0) == phi).then(|| next.operand(1).as_int())??;
        (step.unsigned_abs() <= LARGEST).then_some(Induction { phi, start, next, step })
    }

    /// An integer in the model's counters and parameters. It is only shown, so a cast is taken to change nothing.
    fn affine(&self, value: Value, reach: usize) -> Option<Int> {
        if let Some(constant) = value.as_int() {
            return (constant.unsigned_abs() <= LARGEST).then(|| constant.into());
        }
        if let Some(index) = self.parameter(value) {
            return Some(Int::param(index));
        }
        let reach = reach.checked_sub(1).filter(|_| matches!(value.kind(), Kind::Int(_)))?;
        let operand = |at: u32| self.affine(value.operand(at), reach);
        let constant = || value.operand(1).as_int();
        let scaled = |factor: i64| {
            operand(0).filter(|value| is_small(value) && factor.abs() <= 1 << 10).map(|value| value * factor)
        };
        match value.opcode()? {
            Opcode::Phi => {
                let block = self.cfg.id(value.block()?)?;
                let &(_, depth) = self.headers.iter().flatten().find(|known| known.0 == block)?;
                let Induction { start, step, .. } = self.induction(value, block)?;
                Some(self.affine(start, reach)? + Int::counter(depth) * step)
            }
            Opcode::SExt | Opcode::ZExt | Opcode::Trunc | Opcode::Freeze => self.affine(value.operand(0), reach + 1),
            Opcode::Add => Some(operand(0)? + operand(1)?),
            Opcode::Or if value.flags().disjoint => Some(operand(0)? + operand(1)?),
            Opcode::Sub => Some(operand(0)? - operand(1)?),
            Opcode::Xor if constant()? == -1 => Some(-operand(0)? - 1),
            Opcode::Mul => scaled(constant()?),
            Opcode::Shl => scaled(1 << constant().filter(|bits| (0..=10).contains(bits))?),
            Opcode::Call => match value.callee_name()?.as_str() {
                "llvm.smax" | "llvm.umax" => Some(Int::maximum([operand(0)?, operand(1)?])),
                "llvm.smin" | "llvm.umin" => Some(Int::minimum([operand(0)?, operand(1)?])),
                _ => None,
            },
            _ => None,
        }
    }

    fn parameter(&self, value: Value) -> Option<usize> {
        let Lifted { scop, bindings, .. } = self.lifted;
        let first = *bindings.invariants.get(&value).unwrap_or(&value);
        let mut definitions = bindings.symbols.iter().take(scop.params.len()).map(|symbol| &symbol.definition);
        definitions.position(|definition| matches!(definition, Definition::Value { value, .. } if *value == first))
    }
}

struct Induction {
    phi: Value,
    start: Value,
    /// The phi plus the step.
    next: Value,
    step: i64,
}

/// Each variable that is the value plus a small constant, with that constant.
fn variables(value: Value) -> Vec<(String, i64)> {
    let near = value.as_instruction().into_iter().flat_map(debug::variables_near);
    near.filter(|(_, offset)| offset.unsigned_abs() <= LARGEST).collect()
}

fn is_small(value: &Int) -> bool {
    value.terms().map(|term| term.1).chain([value.constant()]).all(|factor| factor.unsigned_abs() <= LARGEST)
}
