//! `memset`, `memcpy`, `memmove` and `calloc` as loops, in the element type and the shape of the array's other accesses.

use tessel_llvm::ir::Value;
use tessel_model::arith::{Cond, Int};
use tessel_model::{Access, Expr, LoopId, Node, Op, Operator, Type};

use super::expressions::Writer;
use super::integers::{Need, Needs};
use super::statements::{Builder, Cell, Origin, Role};
use super::{Lift, shape};
use crate::coefficients::times;
use crate::detect::screen::Transfer;
use crate::guard::Reason;
use crate::polynomial::{self, varies};
use crate::{Cause, Obstacle};

/// A loop of a transfer: its number of iterations, and the bytes between them.
struct Level {
    count: Int,
    stride: Int,
}

impl Builder<'_, '_> {
    pub(super) fn transfer(&mut self, call: Value, target: &Int) -> Lift<()> {
        // An allocation of zeros is the one write that is no transfer.
        let (transfer, site) = (Transfer::of(call), self.lifter.site(call));
        let kind = transfer.unwrap_or(Transfer::Set);
        let source = (kind != Transfer::Set).then(|| self.lifter.pointer(call, 1)).transpose()?;
        let mut needs = Needs::new();
        let mut length = Int::from(1);
        for factor in if transfer.is_some() { vec![call.operand(2)] } else { call.allocated_size() } {
            let number =
                self.lifter.number(factor, site.scope, &mut needs).map_err(|cause| Obstacle::Bound(cause).at(call))?;
            length = times(&length, &self.lifter.as_unsigned(number, self.lifter.bits(factor), None, &mut needs))?;
        }

        let pointers: Vec<_> = [target].into_iter().chain(&source).collect();
        let (ty, offsets) = self.neighbours(&pointers, &length);
        let levels =
            self.levels(length, ty, &offsets, &mut needs).ok_or_else(|| Obstacle::Bound(Cause::Nonlinear).at(call))?;
        self.lifter.commit(needs, &site, call);

        let depth = self.lifter.region.depth(site.scope);
        let counters: Vec<_> = (0..levels.len()).map(|level| Int::counter(depth + level)).collect();
        let offset: Int = levels.iter().zip(&counters).map(|(level, counter)| level.stride.clone() * counter).sum();
        let write = self.cell_at(&(target.clone() + &offset), ty, transfer.map_or(8, |_| call.argument_alignment(0)));
        let Some(source) = source else {
            let byte = match transfer {
                Some(_) => Writer::new(self, &site, call).value(call.operand(1))?,
                None => Expr::leaf(Type::Int(8), Op::Constant(0)),
            };
            return self.add_in(&levels, write, repeated(byte, ty), call);
        };
        let may_overlap =
            self.lifter.objects(&source).iter().any(|object| self.lifter.objects(target).contains(object));
        let mut read = self.cell_at(&(source + offset), ty, call.argument_alignment(1));
        if kind == Transfer::Move && may_overlap {
            let buffer = self.body.cell(Cell::Temporary(Role::Buffer, call, ty), counters);
            self.add_in(&levels, buffer.clone(), Expr::leaf(ty, Op::Read(read)), call)?;
            read = buffer;
        }
        self.add_in(&levels, write, Expr::leaf(ty, Op::Read(read)), call)
    }

    /// The type and the offsets of the other accesses to the first of these pointers' arrays that has any.
    fn neighbours(&self, pointers: &[&Int], length: &Int) -> (Type, Vec<Int>) {
        for pointer in pointers {
            let objects = self.lifter.objects(pointer);
            let accesses = self.body.drafts.iter().flat_map(|draft| draft.statement.accesses());
            let same_array = |access: &Access| match self.body.cells[access.array.0] {
                Cell::Memory { ty, .. } => {
                    let theirs = self.lifter.objects(access.subscripts.last()?);
                    theirs.iter().any(|object| objects.contains(object)).then(|| (ty, access.subscripts[0].clone()))
                }
                _ => None,
            };
            let (types, offsets): (Vec<_>, Vec<_>) = accesses.filter_map(same_array).unzip();
            if let Some(&ty) = types.first() {
                return (ty, offsets);
            }
        }
        let offsets = pointers.iter().filter_map(|pointer| super::symbols::split_pointer(pointer)).map(|parts| parts.1);
        let size =
            offsets.chain([length.clone()]).fold(8, |size, bytes| polynomial::gcd(size, polynomial::content(&bytes)));
        (Type::Int(8 * size as u32), Vec::new())
    }

    /// One loop for each stride of which the length is a multiple, outermost first.
    fn levels(&mut self, length: Int, ty: Type, offsets: &[Int], needs: &mut Needs) -> Option<Vec<Level>> {
        let size = ty.bytes() as i64;
        let (mut levels, mut length) = (Vec::new(), length);
        for stride in shape::candidates(offsets, size, &self.lifter.stride_hints(None)) {
            let whole = polynomial::divide_exactly(&length, &stride)
                .filter(|count| count.as_constant().is_none_or(|count| count > 1));
            if let Some(count) = whole.filter(|_| stride != size.into()) {
                levels.push(Level { count, stride: stride.clone() });
                length = stride;
            }
        }
        let (count, exact) = self.lifter.symbols.divide_exactly(&length, size)?;
        needs.push(Need::new(exact, Reason::Multiple));
        levels.push(Level { count, stride: size.into() });
        let is_flat = levels.len() == 1;
        for level in &mut levels {
            level.count = self.lifter.affine(&level.count).ok()?;
            let least = i64::from(!varies(&level.count) && !is_flat);
            needs.push(Need::new(level.count.clone().at_least(least), Reason::TripCount));
        }
        Some(levels)
    }

    fn add_in(&mut self, levels: &[Level], write: Access, value: Expr, call: Value) -> Lift<()> {
        let loops: Vec<LoopId> = levels.iter().map(|_| self.body.add_loop(Origin::Transfer(call))).collect();
        let site = self.lifter.site(call);
        let draft = self.add(write, value, &site, call)?;
        draft.statement.loops.extend(loops);
        draft.space.lasts.extend(levels.iter().map(|level| level.count.clone() - 1));
        draft.space.condition =
            draft.space.condition.clone() & Cond::all(levels.iter().map(|level| level.count.clone().at_least(1)));
        Ok(())
    }
}

/// A value of type `ty` with `byte` in each of its bytes.
fn repeated(mut byte: Expr, ty: Type) -> Expr {
    let (bits, mut root) = (8 * ty.bytes() as u32, byte.root());
    let ones = (u64::MAX / 0xff) >> (64 - bits);
    if let Op::Constant(value) = byte[root].op {
        return Expr::leaf(ty, Op::Constant(value * ones));
    }
    if bits > 8 {
        let wide = byte.push(Node::new(Type::Int(bits), Op::Apply(Operator::ZExt), [root]));
        let ones = byte.push(Node::new(Type::Int(bits), Op::Constant(ones), []));
        root = byte.push(Node::new(Type::Int(bits), Op::Apply(Operator::Mul), [wide, ones]));
    }
    if ty.is_float() {
        root = byte.push(Node::new(ty, Op::Apply(Operator::Bitcast), [root]));
    }
    byte.rooted_at(root)
}
