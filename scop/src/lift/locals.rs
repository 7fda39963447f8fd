//! Memory that is born and dies within one iteration: local arrays, variable-length arrays, and blocks on the heap
//! such as Fortran's array temporaries. Each becomes a temporary of the model, and the new code allocates none.

use tessel_llvm::ir::{Allocator, Opcode, Value};
use tessel_model::Storage;
use tessel_model::arith::Int;

use super::arrays::{Group, Use};
use super::assume::is_modest;
use super::statements::{Body, Cell};
use super::symbols::{Base, intern};
use super::{Lift, Lifter};
use crate::Obstacle;
use crate::bindings::Definition;
use crate::detect::screen::{Life, Transfer};
use crate::guard::Reason;
use crate::polynomial::{divide_exactly, varies};

/// An object, and the instructions of the region between which it lives.
pub struct Local {
    object: Value,
    birth: Value,
    death: Value,
}

/// Whether an instruction makes a new object each time it runs.
pub fn is_allocation(value: Value) -> bool {
    value.is(Opcode::Alloca) || matches!(value.allocator(), Allocator::Allocate | Allocator::AllocateZeroed)
}

impl Lifter<'_> {
    /// The objects whose lives start or end in the region. Each must do both in one iteration.
    pub(super) fn locals(&self) -> Lift<Vec<Local>> {
        let mut locals: Vec<Local> = Vec::new();
        for &value in &self.region.instructions {
            let Some(life) = Life::of(value) else { continue };
            let local = match life {
                Life::Starts(object) | Life::Ends(object) => {
                    let object = self.invariants.resolve(object);
                    if locals.iter().any(|known| known.object == object) {
                        continue;
                    }
                    self.life_of(object, value)?
                }
                Life::Restores(saved) if self.region.slot(saved).is_some() && Life::of(saved) == Some(Life::Saves) => {
                    continue;
                }
                Life::Restores(_) => return Err(Obstacle::SideEffect.at(value).into()),
                Life::Saves => continue,
            };
            locals.push(local);
        }
        Ok(locals)
    }

    /// `first` is the first instruction of the region that starts or ends the object's life.
    fn life_of(&self, object: Value, first: Value) -> Lift<Local> {
        let (region, born) = (self.region, self.site(first));
        let life = |value: Value| match Life::of(value)? {
            Life::Starts(own) if self.invariants.resolve(own) == object => Some(true),
            Life::Ends(own) if self.invariants.resolve(own) == object => Some(false),
            _ => None,
        };
        let pops = |&value: &Value| {
            let is_saved_before = |saved| region.slot(saved).is_some_and(|slot| slot < born.slot);
            region.slot(value) > Some(born.slot)
                && matches!(Life::of(value), Some(Life::Restores(saved)) if is_saved_before(saved))
        };
        let (death, obstacle) = if first.is(Opcode::Alloca) {
            (region.instructions.iter().copied().find(pops), Obstacle::SideEffect)
        } else {
            let last = region.instructions.iter().copied().rfind(|&value| life(value).is_some());
            let is_marker = first.allocator() == Allocator::None;
            let obstacle = if is_marker { Obstacle::Lifetime } else { Obstacle::Allocation };
            (last.filter(|&last| life(last) == Some(false) && is_allocation(object)), obstacle)
        };
        let is_closed = |&death: &Value| {
            let dead = self.site(death);
            life(first) == Some(true) && born.scope == dead.scope && born.path.implies(&dead.path)
        };
        let death = death.filter(is_closed).ok_or_else(|| obstacle.at(first))?;
        Ok(Local { object, birth: first, death })
    }

    /// Assumes that a work array on the stack is used no further than the nest has just filled it. Fortran takes the
    /// two lengths from different arrays, and without this, values would seem to pass from one line to the next.
    pub(super) fn assume_filled(&mut self, body: &Body) -> Lift<()> {
        let mut filled: Vec<(Value, Option<Int>)> = Vec::new();
        for draft in &body.drafts {
            for access in draft.statement.accesses() {
                let Cell::Memory { ty, .. } = body.cells[access.array.0] else { continue };
                let [pointer] = &access.subscripts[..] else { continue };
                let Some((object, offset)) = self.fixed(pointer).filter(|at| at.0.is(Opcode::Alloca)) else { continue };
                let index = divide_exactly(&offset, &(ty.bytes() as i64).into()).filter(Int::is_linear);
                let Some(last) = index.map(|index| draft.space.eliminate(&index)).transpose()?.flatten() else {
                    continue;
                };
                match filled.iter().find(|known| known.0 == object) {
                    None => {
                        let fills = *access == draft.statement.write && draft.statement.depth() > 1 && varies(&offset);
                        filled.push((object, fills.then_some(last)));
                    }
                    Some((_, Some(end))) if last.as_constant().is_none() && end.as_constant().is_none() => {
                        let is_within = last.at_most(end);
                        let is_filled_again =
                            *access == draft.statement.write && draft.statement.reads().all(|read| read != access);
                        if is_modest(&is_within) && !is_filled_again {
                            self.extend_context(&is_within, &Reason::Filled)?;
                        }
                    }
                    Some(_) => {}
                }
            }
        }
        Ok(())
    }

    /// Makes temporaries of the arrays that lie in local objects.
    pub(super) fn localize(&self, locals: &[Local], groups: &mut [Group], body: &Body) -> Lift<()> {
        for local in locals {
            let life = self.site(local.birth).slot..self.site(local.death).slot;
            let is_within = |access: &Use| life.contains(&body.drafts[access.draft].site.slot);
            let mut users: Vec<_> = groups.iter_mut().filter(|group| group.base == local.object).collect();
            let is_read = |access: &Use| body.drafts[access.draft].statement.reads().any(|cell| *cell == access.access);
            let is_one_array = users.len() <= 1 || !users.iter().flat_map(|group| &group.uses).any(is_read);
            let is_plain = users.iter().all(|group| group.table.is_none() && group.uses.iter().all(is_within));
            if !is_one_array || !is_plain || !self.has_one_name(local.object) {
                return Err(Obstacle::Lifetime.at(local.birth).into());
            }
            users.iter_mut().for_each(|group| group.storage = Storage::Temporary);
        }
        Ok(())
    }

    /// Whether every pointer into an object is one that the lifter traces back to it. What happens on the way to a
    /// panic does not count: Rust passes the addresses of the values that a message names.
    fn has_one_name(&self, object: Value) -> bool {
        let is_doomed = |user: &Value| {
            user.block().and_then(|block| self.region.cfg.id(block)).is_none_or(|id| self.region.survey.is_doomed(id))
        };
        let (mut pointers, mut next) = (vec![object], 0);
        while let Some(&pointer) = pointers.get(next) {
            next += 1;
            for user in pointer.users().filter(|user| !is_doomed(user)) {
                let is_access = match user.opcode() {
                    Some(Opcode::Store) => user.operand(0) != pointer,
                    Some(Opcode::Call) => Life::of(user).is_some() || Transfer::of(user).is_some(),
                    opcode => matches!(opcode, Some(Opcode::Load | Opcode::ICmp)),
                };
                if user.is(Opcode::GetElementPtr) || (user.is(Opcode::Phi) && self.is_traced(user)) {
                    intern(&mut pointers, user);
                } else if !is_access {
                    return false;
                }
            }
        }
        let is_measured =
            |definition: &Definition| matches!(*definition, Definition::Distance(a, b) if a == object || b == object);
        pointers[1..].iter().all(|pointer| !self.symbols.bases.contains(&Base::Fixed(*pointer)))
            && !self.symbols.params.iter().any(is_measured)
    }

    /// Whether a phi is the SCoP's, or a clone's that cannot reach it.
    fn is_traced(&self, phi: Value) -> bool {
        let block = phi.block().and_then(|block| self.region.cfg.id(block));
        block.is_none_or(|block| {
            block == self.region.nests[0] || !self.region.cfg.dominates(block, self.region.nests[0])
        })
    }

    /// Whether a pointer is to an object that the region allocates, which is taken to succeed.
    pub(super) fn is_fresh(&self, pointer: Value) -> bool {
        let pointer = self.invariants.resolve(pointer);
        self.region.slot(pointer).is_some() && is_allocation(pointer)
    }
}
