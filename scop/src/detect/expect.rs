//! Which way branches are expected to go. These are guesses: the guard tests each one that a SCoP relies on.

use std::collections::HashSet;

use inkwell::IntPredicate::{self, *};
use tessel_llvm::cfg::{BlockId, Cfg};
use tessel_llvm::ir::{Block, Kind, Opcode, Value};

use super::{Chain, Scope, Survey};

/// A size is expected to be greater than this.
const SMALL: i64 = 4;

/// Where ISO_Fortran_binding.h puts the byte stride of the first dimension.
const FIRST_STRIDE_OFFSET: i64 = 40;

pub fn doomed(cfg: &Cfg) -> Vec<bool> {
    let mut doomed = vec![false; cfg.blocks().len()];
    for block in cfg.blocks().rev() {
        let targets = cfg.successors(block);
        doomed[block.0] = match cfg.block(block).terminator().opcode() {
            Some(Opcode::Unreachable | Opcode::Resume) => true,
            Some(Opcode::Invoke) => doomed[targets[0].0],
            _ => !targets.is_empty() && targets.iter().all(|target| doomed[target.0]),
        };
    }
    doomed
}

impl Survey<'_> {
    /// The distinct successors that remain if no check fails and no size is degenerate, for nests directly in `scope`.
    pub(crate) fn expected_successors(&self, block: BlockId, scope: Scope) -> Vec<BlockId> {
        let mut targets = Vec::new();
        for &target in self.cfg.successors(block) {
            if !targets.contains(&target) && (!self.doomed[target.0] || self.is_last_way_out(block)) {
                targets.push(target);
            }
        }
        if let [yes, no] = targets[..]
            && let Some(taken) = self.guess(block, yes, no, scope)
        {
            return vec![if taken { yes } else { no }];
        }
        targets
    }

    /// Whether this is the latch of a loop after which the program ends.
    fn is_last_way_out(&self, block: BlockId) -> bool {
        let Some(header) = self.cfg.loop_of(block).filter(|header| self.cfg.successors(block).contains(header)) else {
            return false;
        };
        let mut targets = self.cfg.members(header).iter().flat_map(|&member| self.cfg.successors(member));
        targets.all(|&target| self.doomed[target.0] || self.cfg.contains(header, target))
    }

    fn guess(&self, block: BlockId, yes: BlockId, no: BlockId, scope: Scope) -> Option<bool> {
        let branch = self.cfg.block(block).terminator();
        let condition = branch.condition().filter(|_| branch.is(Opcode::Br))?;
        let own = self.cfg.loop_of(block);
        if own.is_some_and(|header| !self.cfg.contains(header, yes) || !self.cfg.contains(header, no)) {
            return None;
        }
        let nest = self.cfg.loops_around(block).take_while(|&header| Some(header) != scope).last();
        self.likely(condition, nest, 0).or_else(|| {
            let compares_bounds = nest.is_none() && condition.is(Opcode::ICmp) && self.is_range_test(condition);
            let guards = |entry, other| self.skips_nest(entry, other, condition);
            [true, false]
                .into_iter()
                .find(|&taken| compares_bounds && if taken { guards(yes, no) } else { guards(no, yes) })
        })
    }

    /// The value of a condition where sizes are large and Fortran arrays contiguous, if `nest` does not change it.
    fn likely(&self, condition: Value, nest: Scope, depth: usize) -> Option<bool> {
        let part = |at| self.likely(condition.operand(at), nest, depth + 1);
        if let Some((parts, decisive)) = connective(condition).filter(|_| depth < 8) {
            let parts = parts.map(|part| self.likely(part, nest, depth + 1));
            return if parts.contains(&Some(decisive)) { Some(decisive) } else { parts[0].and(parts[1]) };
        }
        match condition.opcode().filter(|_| depth < 8)? {
            Opcode::Xor if condition.operand(1).as_int() == Some(-1) => part(0).map(|value| !value),
            Opcode::Freeze => part(0),
            // Jump threading leaves the outcome of an earlier test in a phi.
            Opcode::Phi => {
                let block = self.cfg.id(condition.block()?).filter(|&block| !self.cfg.is_header(block))?;
                let is_usual =
                    |edge: &(Value, Block)| self.cfg.id(edge.1).is_some_and(|from| self.usual.contains(&(from, block)));
                let [(value, _)] = condition.incoming().into_iter().filter(is_usual).collect::<Vec<_>>()[..] else {
                    return None;
                };
                value.as_int().map(|constant| constant != 0).or_else(|| self.likely(value, nest, depth + 1))
            }
            Opcode::ICmp => {
                let (value, limit) = (condition.operand(0), condition.operand(1).as_int()?);
                let defined = value.block().and_then(|block| self.cfg.id(block));
                let varies = nest.zip(defined).is_some_and(|(nest, block)| self.cfg.contains(nest, block));
                if varies { None } else { self.likely_comparison(condition.int_predicate()?, value, limit) }
            }
            _ => None,
        }
    }

    fn likely_comparison(&self, test: IntPredicate, value: Value, limit: i64) -> Option<bool> {
        if matches!(test, EQ | NE) && limit > 0 && is_descriptor_stride(self, value) {
            return Some(test == EQ);
        }
        let least = if matches!(test, SGT | SGE | SLT | SLE) { -SMALL } else { 0 };
        ((least..=SMALL).contains(&limit) && self.is_size(value)).then_some(matches!(test, NE | SGT | SGE | UGT | UGE))
    }

    /// Whether this value, or one that it is a simple function of, bounds a loop.
    fn is_size(&self, value: Value) -> bool {
        let source = |value: &Value| match value.opcode()? {
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::Freeze => Some(value.operand(0)),
            Opcode::Add | Opcode::Shl | Opcode::AShr => value.operand(1).as_int().map(|_| value.operand(0)),
            _ => None,
        };
        let mut sources = std::iter::successors(Some(value), source).take(4);
        !is_remainder(value) && sources.any(|value| reaches(value, false, &|user| self.ends_loop(user)))
    }

    fn is_range_test(&self, comparison: Value) -> bool {
        comparison.operands().into_iter().all(|value| !value.is_constant())
            && comparison.operands().into_iter().any(|value| value.kind() == Kind::Pointer || self.is_size(value))
    }

    /// Whether `entry` leads straight into a nest, and `other` to where that nest ends.
    fn skips_nest(&self, entry: BlockId, other: BlockId, comparison: Value) -> bool {
        let straight = |first| {
            let next = |&block: &BlockId| match self.cfg.successors(block) {
                [only] if !self.cfg.is_header(block) => Some(*only),
                _ => None,
            };
            std::iter::successors(Some(first), next).take(4)
        };
        let Some(header) = straight(entry).find(|&block| block >= entry && self.cfg.is_header(block)) else {
            return false;
        };
        // A single loop between two integers is often the remainder of another, and empty.
        let has_work = self.heights[header.0] > 1 || is_emptiness_test(comparison);
        let mut exits =
            self.cfg.latches(header).flat_map(|latch| self.cfg.successors(latch)).filter(|&&to| to != header);
        has_work && exits.any(|&exit| straight(exit).any(|block| straight(other).any(|after| after == block)))
    }

    /// The edges within a chain that skip an inner loop because what it walks is empty.
    pub(crate) fn bypasses(&self, chain: &Chain) -> HashSet<(BlockId, BlockId)> {
        let bypass = |&block: &BlockId| {
            let condition =
                self.cfg.block(block).terminator().condition().filter(|condition| condition.is(Opcode::ICmp))?;
            let &[yes, no] = self.cfg.successors(block) else { return None };
            let (_, skip) = [(yes, no), (no, yes)]
                .into_iter()
                .find(|&(entry, skip)| entry > block && self.skips_nest(entry, skip, condition))?;
            is_emptiness_test(condition).then_some((block, skip))
        };
        chain.0.iter().flat_map(|&nest| self.cfg.members(self.id(nest))).filter_map(bypass).collect()
    }

    /// Whether an instruction decides when a loop or a block transfer ends.
    fn ends_loop(&self, user: Value) -> bool {
        let Some(block) = user.block().and_then(|block| self.cfg.id(block)) else { return false };
        match user.opcode() {
            Some(Opcode::Br) => self.cfg.loop_of(block).is_some_and(|header| {
                self.cfg.successors(block).iter().any(|&to| !self.cfg.contains(header, to) && !self.doomed[to.0])
            }),
            Some(Opcode::Call) => super::screen::Transfer::of(user).is_some(),
            _ => false,
        }
    }
}

/// Whether a comparison is of two pointers, or of a size in memory with zero.
fn is_emptiness_test(comparison: Value) -> bool {
    comparison.operand(0).kind() == Kind::Pointer
        || (comparison.operand(0).is(Opcode::Load) && comparison.operand(1).is_null())
}

/// The operands of a logical `and` or `or`, and the value of an operand that decides it.
pub fn connective(value: Value) -> Option<([Value; 2], bool)> {
    let (second, decisive) = match value.opcode()? {
        Opcode::And => (1, false),
        Opcode::Or => (1, true),
        Opcode::Select if value.operand(2).as_int() == Some(0) => (1, false),
        Opcode::Select if value.operand(1).as_int() == Some(-1) => (2, true),
        _ => return None,
    };
    Some(([value.operand(0), value.operand(second)], decisive))
}

/// Whether an integer goes into an address or decides when a loop ends.
pub fn steers(survey: &Survey, value: Value) -> bool {
    reaches(value, true, &|user| user.is(Opcode::GetElementPtr) || survey.ends_loop(user))
}

/// Whether a short chain of arithmetic and one comparison lead from `value` to an instruction that passes `test`.
fn reaches(value: Value, through_products: bool, test: &dyn Fn(Value) -> bool) -> bool {
    const MOST_VISITS: usize = 128;
    let mut found = vec![(value, 0)];
    let mut next = 0;
    while let Some(&(value, steps)) = found.get(next) {
        next += 1;
        for user in value.users().take(MOST_VISITS) {
            if test(user) {
                return true;
            }
            let passes_on = match user.opcode() {
                _ if value.kind() == Kind::Int(1) => false,
                Some(Opcode::Mul) => through_products || user.operand(1).is_constant(),
                Some(Opcode::And) => !is_remainder(user),
                Some(Opcode::Call) => user.is_speculatable(),
                Some(Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::Freeze | Opcode::ICmp | Opcode::Phi) => true,
                Some(Opcode::Add | Opcode::Sub | Opcode::Shl | Opcode::AShr | Opcode::LShr) => true,
                _ => false,
            };
            if passes_on && steps < 7 && found.len() < MOST_VISITS && found.iter().all(|known| known.0 != user) {
                found.push((user, steps + 1));
            }
        }
    }
    false
}

/// Whether a value is a remainder, which is often zero however large the sizes are.
pub fn is_remainder(value: Value) -> bool {
    match value.opcode() {
        Some(Opcode::URem | Opcode::SRem) => true,
        Some(Opcode::And) => value.operand(1).as_int().is_some_and(|mask| (0..1 << 16).contains(&mask)),
        _ => false,
    }
}

/// Whether a value is loaded from where a Fortran descriptor holds its first stride, and used as a factor.
pub fn is_descriptor_stride(survey: &Survey, value: Value) -> bool {
    let address = value.is(Opcode::Load).then(|| value.operand(0).address(survey.function)).flatten();
    address.is_some_and(|address| address.terms.is_empty() && address.constant == FIRST_STRIDE_OFFSET)
        && value.users().any(|user| user.is(Opcode::Mul))
}
