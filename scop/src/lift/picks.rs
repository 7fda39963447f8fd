//! The rows that a search for a pivot picks. Each is a variable that lies between the pivot's row and the last.

use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Cond, Int, Var};

use super::integers::{Need, Needs, Number, as_var, exactly};
use super::symbols::{Base, intern, is_base};
use super::{Lifter, Memo, Site};
use crate::bindings::Definition;
use crate::coefficients::replaced;
use crate::guard::Reason;
use crate::polynomial::{is_counter, non_negative};

/// The most phis and selections that hand one row on.
const MOST_STEPS: usize = 12;

pub struct Picked {
    pub value: Value,
    /// Counted from the first pivot's row.
    pub row: Var,
    /// The source's number for that row, and the number of rows.
    first: Int,
    rows: Int,
}

impl Lifter<'_> {
    /// Finds the integers that only hand on the number of a row, and needs each such number to be in its range.
    pub(super) fn find_picked_rows(&mut self, rows: &Int) {
        let mut found = Vec::new();
        for &value in &self.region.instructions {
            if matches!(value.kind(), Kind::Int(32 | 64)) && self.hands_on_row(value) {
                found.extend(self.candidates(value).map(|candidates| (value, candidates)));
            }
        }
        for (value, candidates) in found {
            let at_start = |candidate: &(Int, _, _)| candidate.0.substitute(&|var| is_counter(var).then(Int::default));
            let Some(first) = candidates.iter().map(at_start).min_by_key(Int::constant) else { continue };
            for (candidate, mut needs, site) in candidates {
                let is_below = (candidate - &first).within(Int::counter(0), rows.clone() - 1);
                needs.push(Need::new(is_below, Reason::InRow("the matrix".into())));
                self.commit(needs, &site, value);
            }
            let row = as_var(&self.symbols.param(Definition::Value { value, signed: true })).expect("a parameter");
            self.picked_rows.push(Picked { value, row, first, rows: rows.clone() });
        }
        self.memo = Memo::default();
        self.find_exchanged_rows();
        self.memo = Memo::default();
    }

    fn hands_on_row(&mut self, value: Value) -> bool {
        let is_choice =
            matches!(value.opcode(), Some(Opcode::Phi | Opcode::Select)) && self.region.slot(value).is_some();
        is_choice
            && self.region.carrier(value) != Some(self.region.nests[0])
            && self.number(value, self.scope_of(value), &mut Needs::new()).is_err()
    }

    /// The functions of the counters that a value can be, each with its needs and the place where it comes in.
    fn candidates(&mut self, value: Value) -> Option<Vec<(Int, Needs, Site)>> {
        let (mut choices, mut candidates, mut next) = (vec![value], Vec::new(), 0);
        while let Some(&choice) = choices.get(next) {
            next += 1;
            let arms: Vec<_> = match choice.is(Opcode::Phi) {
                true => choice.incoming().into_iter().map(|(arm, from)| (arm, from.terminator())).collect(),
                false => vec![(choice.operand(1), choice), (choice.operand(2), choice)],
            };
            for (arm, user) in arms.into_iter().filter(|arm| self.region.slot(arm.1).is_some()).collect::<Vec<_>>() {
                if self.hands_on_row(arm) {
                    (intern(&mut choices, arm) < MOST_STEPS).then_some(())?;
                    continue;
                }
                let (site, mut needs) = (self.site(user), Needs::new());
                let number = self.number(arm, site.scope, &mut needs).ok()?;
                let row = self.as_signed(number, self.bits(arm), None, &mut needs);
                (row.is_linear() && !row.mentions(&is_base) && row.uses(Var::Counter(0))).then_some(())?;
                candidates.push((row, needs, site));
            }
        }
        Some(candidates)
    }

    /// After an exchange of two row pointers, LLVM gives the pivot's as a phi: the pointer that was stored in its
    /// entry, or else the one that was there. Either is what the entry holds.
    fn find_exchanged_rows(&mut self) {
        let region = self.region;
        let is_join =
            |phi: &&Value| phi.is(Opcode::Phi) && phi.kind() == Kind::Pointer && region.carrier(**phi).is_none();
        let is_exchange = |store: &&Value| store.is(Opcode::Store) && store.operand(0).kind() == Kind::Pointer;
        let stores: Vec<_> = region.instructions.iter().filter(is_exchange).copied().collect();
        for &phi in region.instructions.iter().filter(is_join) {
            let edges = region.entering(region.home(phi).expect("a phi of the region"));
            for &store in stores.iter().filter(|&&store| region.slot(store) < region.slot(phi)) {
                let Ok(entry) = self.pointer(store, 1) else { continue };
                let (held, home) =
                    (self.symbols.base(Base::Row(entry)), region.home(store).expect("a store of the region"));
                let mut is_held = |&edge| match region.incoming(phi, edge) {
                    arm if region.cfg.dominates(home, edge.0) => arm == store.operand(0),
                    _ if region
                        .edge(edge)
                        .0
                        .iter()
                        .any(|way| region.path(home).0.iter().any(|own| way.starts_with(own))) =>
                    {
                        false
                    }
                    arm => {
                        arm.is(Opcode::Load)
                            && self
                                .number(arm, self.scope_of(phi), &mut Needs::new())
                                .is_ok_and(|row| row.value == held)
                    }
                };
                if edges.iter().all(&mut is_held) {
                    self.exchanged_rows.insert(phi, held);
                }
            }
        }
    }

    pub(super) fn picked_row(&self, value: Value) -> Option<Number> {
        let picked = self.picked_rows.iter().find(|picked| picked.value == value);
        picked.map(|picked| picked.first.clone() + picked.row).or(self.exchanged_rows.get(&value).cloned()).map(exactly)
    }

    pub(super) fn is_picked(&self, var: Var) -> bool {
        self.picked_rows.iter().any(|picked| picked.row == var)
    }

    /// A need as one that holds for the first row and for the last, and so for whichever is picked.
    pub(super) fn for_any_row(&self, holds: Cond) -> Cond {
        self.picked_rows.iter().fold(holds, |holds, picked| {
            let at_ends = |part: Cond| match &part {
                _ if !part.mentions(&|var| var == picked.row) => Some(part),
                Cond::NonNegative(value) => {
                    let at = |row: Int| replaced(value, picked.row, &row).ok();
                    let (first, step) = (at(0.into())?, at(1.into())? - at(0.into())?);
                    let is_linear = first.clone() + step * picked.row == *value;
                    is_linear.then_some(non_negative(first) & non_negative(at(picked.rows.clone() - 1)?))
                }
                _ => None,
            };
            Cond::all(holds.into_conjuncts().into_iter().map(|part| at_ends(part).unwrap_or(Cond::FALSE)))
        })
    }
}
