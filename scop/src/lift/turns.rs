//! Buffers that take turns in a loop: pointers that are swapped, and planes or rows that `t % 2` or a toggled index
//! picks. The loop's body is repeated for one round of turns, after which each buffer has plain subscripts.

use std::collections::HashMap;

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::LoopId;
use tessel_model::arith::{Atom, Cond, Int, Var};

use super::integers::{Affine, Number, exactly};
use super::statements::{Body, Draft, Origin};
use super::symbols::Base;
use super::{Lift, Lifter};
use crate::polynomial::{factors, gcd, varies};
use crate::{Cause, limits};

/// At most this many buffers take turns.
pub const MOST_TURNS: usize = 4;

/// The most operations between a toggled index and its next value.
const MOST_STEPS: usize = 4;

impl Lifter<'_> {
    /// An integer that goes round a few constants, as under `now = 1 - now`, or when it is swapped with another.
    pub(super) fn toggled(&self, phi: Value, header: BlockId) -> Affine<Number> {
        let (region, Kind::Int(_)) = (self.region, phi.kind()) else { return Err(Cause::Carried) };
        let ([entering], [back]) = (&region.entering(header)[..], &region.back_edges(header)[..]) else {
            return Err(Cause::Carried);
        };
        let phis = region.cfg.block(header).phis().filter(|_| !region.is_grouped(header));
        let first: HashMap<_, _> =
            phis.filter_map(|own| Some((own, folded(region.incoming(own, *entering), &HashMap::new(), 0)?))).collect();
        let step = |now: &HashMap<Value, i64>| {
            Some(now.keys().filter_map(|&own| Some((own, folded(region.incoming(own, *back), now, 0)?))).collect())
        };
        // The phis that are not back at their start after a round, such as counters, must not matter to this one.
        for period in 2..=MOST_TURNS {
            let after_round =
                |start: &HashMap<Value, i64>| std::iter::successors(Some(start.clone()), step).nth(period);
            let mut start = first.clone();
            while let Some(end) = after_round(&start).filter(|end| *end != start) {
                start.retain(|own, value| end.get(own) == Some(value));
            }
            if start.contains_key(&phi) {
                let counter = Int::counter(region.loop_at(header).depth);
                let rounds = |turn: i64| (counter.clone() - turn).floor_div(period as i64);
                let values = std::iter::successors(Some(start), step).map(|now| now[&phi]).take(period);
                let values: Vec<_> = values.collect();
                return Ok(exactly(match values[..] {
                    [even, odd] => counter.clone().modulo(2) * (odd - even) + even,
                    _ => (0..).zip(values).map(|(turn, value)| (rounds(turn) - rounds(turn + 1)) * value).sum(),
                }));
            }
        }
        Err(Cause::Carried)
    }

    /// The round in which a loop's counter picks among the planes of an array that the loops within it write.
    fn period_of_planes(&self, header: BlockId, body: &Body) -> i64 {
        let depth = self.region.loop_at(header).depth;
        let is_within = |draft: &&Draft| {
            draft.statement.depth() > depth + 1 && self.region.around(draft.site.scope).any(|own| own == header)
        };
        let mut period = 1;
        for pointer in body.drafts.iter().filter(is_within).flat_map(|draft| &draft.statement.write.subscripts) {
            // A remainder comes back to where it was; a quotient does not.
            let counter = Var::Counter(depth);
            let repeats = |turns: i64| {
                let (now, later) = (Int::from(counter) * turns, (Int::from(counter) + 1) * turns);
                pointer.replace(counter, &now) == pointer.replace(counter, &later)
            };
            let divides = |atom: &Atom| matches!(atom, Atom::Floor(inner, _) if varies(inner) && inner.uses(counter));
            if pointer.terms().flat_map(|term| factors(term.0)).any(divides)
                && let Some(turns) = (2..=MOST_TURNS as i64).find(|&turns| repeats(turns))
            {
                period = period.max(turns);
            }
        }
        // The rows of a red-black sweep start at an odd and at an even column in turn.
        let alternates = |draft: &Draft| {
            let (counter, last) = (Var::Counter(depth), &draft.space.lasts[depth + 1]);
            let in_round = |round: i64| last.replace(counter, &((Int::from(counter) + round) * 2));
            last.uses(counter) && in_round(0) == in_round(1)
        };
        if period == 1 && body.drafts.iter().filter(is_within).any(alternates) { 2 } else { period }
    }

    /// Repeats the body of a loop in which buffers take turns, until each is back in its place.
    pub(super) fn unroll_turns(&mut self, header: BlockId, body: &mut Body) -> Lift<()> {
        let bases = self.symbols.bases.clone();
        let turns_of = |var| match var {
            Var::Local(index) => Some(&bases[index]).and_then(|base| match base {
                Base::Rotating(own, turns) if *own == header => Some(turns),
                _ => None,
            }),
            _ => None,
        };
        let mut period = self.period_of_planes(header, body);
        for subscript in
            body.drafts.iter().flat_map(|draft| draft.statement.accesses()).flat_map(|access| &access.subscripts)
        {
            subscript.visit_vars(&mut |var| {
                period *= turns_of(var).map_or(1, |turns| turns.len() as i64 / gcd(period, turns.len() as i64))
            });
        }
        if period == 1 || self.region.is_grouped(header) {
            return Ok(());
        }
        let depth = self.region.loop_at(header).depth;
        body.periods.insert(header, period);
        let is_own = |id: &LoopId| matches!(body.loops[id.0], Origin::Loop(own) if own == header);
        let runs: Vec<_> =
            body.drafts.iter().map(|draft| draft.statement.loops.get(depth).copied().filter(is_own)).collect();
        let mut drafts = std::mem::take(&mut body.drafts).into_iter();
        for run in runs.chunk_by(|a, b| a == b) {
            let originals: Vec<_> = drafts.by_ref().take(run.len()).collect();
            if run[0].is_none() {
                body.drafts.extend(originals);
                continue;
            }
            for turn in 0..period {
                let with = |var| match var {
                    Var::Counter(own) if own == depth => Some(Int::from(var) * period + turn),
                    _ => turns_of(var).map(|turns| turns[turn as usize % turns.len()].clone()),
                };
                let mut copies = HashMap::new();
                for original in &originals {
                    let (mut statement, mut space) =
                        (original.statement.substitute(&with), original.space.substitute(&with));
                    for id in statement.loops.iter_mut().skip(depth + 1).filter(|_| turn > 0) {
                        *id = *copies.entry(*id).or_insert_with(|| body.add_loop(body.loops[id.0]));
                    }
                    space.condition =
                        space.condition & if turn > 0 { space.lasts[depth].clone().at_least(turn) } else { Cond::TRUE };
                    space.lasts[depth] = (space.lasts[depth].clone() - turn).floor_div(period);
                    body.drafts.push(Draft { statement, space, site: original.site.clone(), origin: original.origin });
                }
            }
        }
        Ok(limits::STATEMENTS.admits(body.drafts.len())?)
    }
}

/// The value of simple arithmetic on constants and on phis whose values are known and small.
fn folded(value: Value, known: &HashMap<Value, i64>, steps: usize) -> Option<i64> {
    const SMALL: std::ops::RangeInclusive<i64> = 0..=127;
    let operand = |at| folded(value.operand(at), known, steps + 1);
    let result = match value.opcode().filter(|_| steps <= MOST_STEPS) {
        None => value.as_bits()?.try_into().ok()?,
        Some(Opcode::Phi) => *known.get(&value)?,
        Some(Opcode::Xor) => operand(0)? ^ operand(1)?,
        Some(Opcode::And) => operand(0)? & operand(1)?,
        Some(Opcode::Add) => operand(0)? + operand(1)?,
        Some(Opcode::Sub) => operand(0)? - operand(1)?,
        Some(Opcode::URem | Opcode::SRem) => operand(0)?.checked_rem(operand(1)?)?,
        Some(Opcode::ZExt) => operand(0)?,
        Some(Opcode::ICmp) if value.int_predicate() == Some(inkwell::IntPredicate::EQ) => {
            (operand(0)? == operand(1)?).into()
        }
        Some(Opcode::Select) => operand(if operand(0)? != 0 { 1 } else { 2 })?,
        _ => return None,
    };
    let fits = matches!(value.kind(), Kind::Int(8..)) || (value.kind() == Kind::Int(1) && result <= 1);
    (SMALL.contains(&result) && fits).then_some(result)
}
