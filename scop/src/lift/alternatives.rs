//! A load whose address the data picks from two, as a choice between two loads.
//!
//! LLVM makes one load of `wet ? soil[c].wetting : soil[c].drying`. The model evaluates both arms of a selection, so
//! both cells must be sure to exist: they are fields of one element, or lie between cells that the iteration touches.
//! Otherwise each is read under a predicate, as the far neighbour of an upwind scheme is.

use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::Int;

use super::integers::Needs;
use super::symbols::{intern, split_pointer};
use super::{Lift, Lifter, Memo};
use crate::detect::screen::bytes;

/// The most operations between a choice and the address that it goes into.
const MOST_STEPS: usize = 8;

/// Memory is mapped in pages of at least this many bytes.
const PAGE: i64 = 4096;

#[derive(Clone)]
pub enum Pointers {
    One(Int),
    /// Where this `i1` is true, and where it is false.
    Either(Value, [Int; 2]),
    /// The same, but only the cell that is picked is sure to exist.
    OneOf(Value, [Int; 2]),
    /// Anywhere in the array at this base, which the nest does not write.
    Gathered(Value),
}

impl Pointers {
    pub fn all(&self) -> &[Int] {
        match self {
            Self::One(pointer) => std::slice::from_ref(pointer),
            Self::Either(_, pointers) | Self::OneOf(_, pointers) => pointers,
            Self::Gathered(_) => &[],
        }
    }
}

impl Lifter<'_> {
    /// Where a load reads.
    pub(super) fn pointers(&mut self, load: Value) -> Lift<Pointers> {
        let irregular =
            |this: &mut Self| this.alternatives(load).or_else(|| this.table_of(load).map(Pointers::Gathered));
        self.pointer(load, 0).map(Pointers::One).or_else(|refusal| irregular(self).ok_or(refusal))
    }

    fn alternatives(&mut self, load: Value) -> Option<Pointers> {
        let (site, mut needs) = (self.site(load), Needs::new());
        let test = self.deciding_test(load.operand(0), 0).filter(|_| self.pointer_bits == 64)?;
        let mut pointer_if = |holds| {
            let pointer = self.supposing(test, holds, |this| this.number(load.operand(0), site.scope, &mut needs));
            pointer.ok().map(|pointer| pointer.value).filter(|pointer| split_pointer(pointer).is_some())
        };
        let pointers = [pointer_if(true)?, pointer_if(false)?];
        // Each cell has to exist where the test picks the other.
        let exist = pointers.iter().zip([false, true]).all(|(pointer, outcome)| {
            self.is_field(load, pointer) || self.supposing(test, outcome, |this| this.is_surrounded(load, pointer))
        });
        self.commit(needs, &site, load);
        intern(&mut self.picked, load);
        Some(if exist { Pointers::Either(test, pointers) } else { Pointers::OneOf(test, pointers) })
    }

    /// Works something out for one outcome of a test, and forgets what it finds on the way.
    fn supposing<T>(&mut self, test: Value, holds: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.memo, Memo { facts: vec![(test, holds)], ..Memo::default() });
        let result = work(self);
        self.memo = outer;
        result
    }

    /// The test of the data that goes into an address through a selection or an extension.
    fn deciding_test(&mut self, value: Value, steps: usize) -> Option<Value> {
        if steps > MOST_STEPS || self.invariants.is_invariant(value) || value.is(Opcode::Phi) || value.is(Opcode::Load)
        {
            return None;
        }
        if value.kind() == Kind::Int(1) {
            return self.affine_test(value, self.scope_of(value), false, &mut Needs::new()).is_err().then_some(value);
        }
        value.operands().into_iter().find_map(|operand| self.deciding_test(operand, steps + 1))
    }

    /// The bytes from another pointer of the load's iteration to `pointer`, if they are the same in all iterations.
    fn bytes_from(&mut self, other: Value, pointer: &Int, load: Value) -> Option<i64> {
        let mut needs = Needs::new();
        let other = self.number(other, self.scope_of(load), &mut needs).ok()?;
        let bytes = (pointer.clone() - other.value).as_constant().filter(|bytes| bytes.abs() < PAGE / 2)?;
        self.commit(needs, &self.site(load), load);
        Some(bytes)
    }

    /// Whether `pointer` is within the struct from which the load's address starts, an element of an array of them.
    fn is_field(&mut self, load: Value, pointer: &Int) -> bool {
        let function = self.region.survey.function;
        let mut bases = std::iter::successors(Some(load.operand(0)), |pointer| Some(pointer.address(function)?.base));
        let Some((record, size)) = bases.find_map(|base| Some((base, base.record_size()?))) else { return false };
        self.bytes_from(record, pointer, load).is_some_and(|at| 0 <= at && at + bytes(load) <= size)
    }

    /// Whether the load's block also touches a cell at or a little below `pointer`, and one at or a little above it.
    fn is_surrounded(&mut self, load: Value, pointer: &Int) -> bool {
        let (mut below, mut above) = (false, false);
        for access in load.block().expect("an instruction").instructions() {
            let (address, size) = match access.opcode() {
                Some(Opcode::Load) => (access.operand(0), bytes(access)),
                Some(Opcode::Store) => (access.operand(1), bytes(access.operand(0))),
                _ => continue,
            };
            if let Some(at) = self.bytes_from(address, pointer, load).filter(|_| size <= 8) {
                below |= at >= 0;
                above |= at + bytes(load) <= size;
            }
        }
        below && above
    }
}
