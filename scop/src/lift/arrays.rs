//! The arrays of a SCoP: one for each base pointer and size of element.

use std::collections::HashMap;

use tessel_llvm::ir::Value;
use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Access, ArrayId, Expr, Node, Op, Operator, Storage, Type};

use super::extent::Space;
use super::shape::Misfit;
use super::statements::{Body, Cell};
use super::symbols::{Base, intern, split_pointer};
use super::{Lift, Lifter};
use crate::bindings::Address;
use crate::detect::is_descriptor_stride;
use crate::guard::Reason;
use crate::polynomial::{self, gcd, terms_where};
use crate::{Cause, Obstacle, limits};

/// The accesses of one array in memory.
#[derive(Clone)]
pub struct Group {
    pub name: String,
    pub base: Value,
    /// For a table of rows, the bytes between its entries and the place of the pointer in an entry.
    pub table: Option<(i64, i64)>,
    pub ty: Type,
    pub align: u32,
    pub written: bool,
    pub uses: Vec<Use>,
    pub storage: Storage,
    /// What all subscripts leave out.
    pub shift: Int,
}

#[derive(Clone)]
pub struct Use {
    pub draft: usize,
    pub access: Access,
    /// From the base or the row's pointer.
    pub offset: Int,
    pub row: Option<Int>,
    pub space: Space,
}

pub struct Arrays {
    /// In the drafts, the groups follow the cells.
    pub groups: Vec<Group>,
    pub names: super::names::Names,
}

impl Group {
    pub fn size(&self) -> i64 {
        self.ty.bytes() as i64
    }

    /// The arrays that a struct holds one behind the other. With loops of unknown length, only the guard can tell
    /// that an access to one does not run into the next.
    fn into_members(mut self, body: &Body) -> Vec<Group> {
        const ROWS_APART: i64 = 32;
        const CELLS_APART: i64 = 256;
        let pitch = |access: &Use| {
            let is_upward = access.offset.is_linear()
                && access.offset.terms().all(|term| term.1 > 0)
                && polynomial::varies(&access.offset);
            let is_open = access.space.lasts.iter().any(|last| last.mentions(&|var| matches!(var, Var::Param(_))));
            access.offset.terms().map(|term| term.1).max().filter(|_| is_upward && is_open)
        };
        if !self.written || self.table.is_some() || self.uses.iter().any(|access| pitch(access).is_none()) {
            return vec![self];
        }
        let mut uses = std::mem::take(&mut self.uses);
        uses.sort_by_key(|access| access.offset.constant());
        let is_near = |a: &Use, b: &Use| {
            b.offset.constant() - a.offset.constant()
                < (CELLS_APART * self.size()).max(ROWS_APART * pitch(a).unwrap_or(0))
        };
        let member = |uses: &[Use]| {
            let written = uses.iter().any(|access| access.access == body.drafts[access.draft].statement.write);
            Group { uses: uses.to_vec(), written, ..self.clone() }
        };
        uses.chunk_by(is_near).map(member).collect()
    }

    pub fn address(&self) -> Address {
        Address { base: self.base, offset: self.shift.clone() + self.table.map_or(0, |table| table.1) }
    }
}

impl Lifter<'_> {
    /// Gives each access of the drafts its array and its subscripts.
    pub(super) fn arrays(&mut self, body: &mut Body, locals: &[super::locals::Local]) -> Lift<Arrays> {
        let mut arrays = Arrays { groups: self.groups(body)?, names: self.name_loops(body) };
        limits::ARRAYS.admits(arrays.groups.len())?;
        let mut shaped = HashMap::new();
        for (index, group) in arrays.groups.iter_mut().enumerate() {
            group.name = arrays.names.array(self.name_of(group.base));
            let array = ArrayId(body.cells.len() + index);
            for (subscripts, access) in self.lay_out(group, body)?.into_iter().zip(&group.uses) {
                shaped.insert((access.draft, access.access.clone()), (Access { array, subscripts }, group.ty));
            }
        }
        self.localize(locals, &mut arrays.groups, body)?;
        for (index, draft) in body.drafts.iter_mut().enumerate() {
            let find = |access: &Access| shaped.get(&(index, access.clone()));
            let reshaped = |expr: &Expr| {
                expr.rewrite(|copy, _, node| {
                    let (access, ty) = if let Op::Read(access) = &node.op { find(access)? } else { return None };
                    let read = copy.push(Node::new(*ty, Op::Read(access.clone()), []));
                    Some(if *ty == node.ty {
                        read
                    } else {
                        copy.push(Node::new(node.ty, Op::Apply(Operator::Bitcast), [read]))
                    })
                })
            };
            let statement = &mut draft.statement;
            (statement.value, statement.predicate) =
                (reshaped(&statement.value), statement.predicate.as_ref().map(reshaped));
            if let Some((access, ty)) = find(&statement.write) {
                (statement.write, statement.value) = (access.clone(), as_type(&statement.value, *ty));
            }
        }
        Ok(arrays)
    }

    fn groups(&mut self, body: &Body) -> Lift<Vec<Group>> {
        let (mut keys, mut groups) = (Vec::new(), Vec::<Group>::new());
        for (index, draft) in body.drafts.iter().enumerate() {
            for access in draft.statement.accesses() {
                let Cell::Memory { ty, align } = body.cells[access.array.0] else { continue };
                let refuse = |cause| Obstacle::Subscript(cause).at(draft.origin);
                let pointer = access.subscripts.last().expect("a pointer");
                let (base, offset) = self.fixed(pointer).ok_or_else(|| refuse(Cause::Pointer))?;
                let (offset, row, table) = match &access.subscripts[..] {
                    [within, _] => {
                        let stride = self.table_stride(base, body);
                        let (whole, field) =
                            (offset.constant().div_euclid(stride), offset.constant().rem_euclid(stride));
                        let row = polynomial::divide_exactly(&offset.without_constant(), &stride.into());
                        let row =
                            row.and_then(|row| self.symbols.affine(&row)).ok_or_else(|| refuse(Cause::Nonlinear))?;
                        (within.clone(), Some(row + whole), Some((stride, field)))
                    }
                    _ => (offset, None, None),
                };
                let at = intern(&mut keys, (base, table, ty.bytes()));
                if at == groups.len() {
                    let (name, storage, shift) = (String::new(), Storage::Temporary, Int::default());
                    groups.push(Group {
                        name,
                        base,
                        table,
                        ty,
                        align,
                        written: false,
                        uses: Vec::new(),
                        storage,
                        shift,
                    });
                }
                let group = &mut groups[at];
                (group.ty, group.align) = (group.ty.max(ty), group.align.min(align));
                group.written |= *access == draft.statement.write;
                group.uses.push(Use { draft: index, access: access.clone(), offset, row, space: draft.space.clone() });
            }
        }
        Ok(groups.into_iter().flat_map(|group| group.into_members(body)).collect())
    }

    /// A pointer as an invariant base and an offset.
    pub(super) fn fixed(&self, pointer: &Int) -> Option<(Value, Int)> {
        let (base, offset) = split_pointer(pointer)?;
        if let Base::Fixed(base) = self.symbols.bases[base] { Some((base, offset)) } else { None }
    }

    fn table_stride(&self, table: Value, body: &Body) -> i64 {
        let accesses = body.drafts.iter().flat_map(|draft| draft.statement.accesses());
        let in_memory = accesses.filter(|access| matches!(body.cells[access.array.0], Cell::Memory { .. }));
        let entries =
            in_memory.filter_map(|access| self.fixed(access.subscripts.get(1)?)).filter(|entry| entry.0 == table);
        let stride = entries.fold(0, |all, entry| gcd(all, polynomial::content(&entry.1.without_constant())));
        if stride > 0 { stride } else { i64::from(self.pointer_bits / 8) }
    }

    /// Finds a group's storage, and gives the subscripts of its uses.
    fn lay_out(&mut self, group: &mut Group, body: &Body) -> Lift<Vec<Vec<Int>>> {
        self.make_whole(group);
        let uses: Vec<_> = group.uses.iter().map(|access| (access.offset.clone(), &access.space)).collect();
        let origin = |at: usize| body.drafts[group.uses[at].draft].origin;
        let offsets: Vec<_> = group.uses.iter().map(|access| self.in_single_steps(group, access, body)).collect();
        let strides = super::shape::candidates(&offsets, group.size(), &self.stride_hints(Some(group.base)));
        let mut shape = match self.shape(&uses, strides, group.written, self.region.nests.len() == 1)? {
            Ok(shape) => shape,
            Err(Misfit::NotAffine(at)) => return Err(Obstacle::Subscript(Cause::Product).at(origin(at)).into()),
            Err(Misfit::Large(at)) => return Err(Obstacle::Subscript(Cause::Large).at(origin(at)).into()),
            Err(Misfit::Unaligned(at)) => return Err(Obstacle::MixedWidths(group.name.clone()).at(origin(at)).into()),
            Err(Misfit::Flat(at)) => return Err(Obstacle::RowOverflow(group.name.clone()).at(origin(at)).into()),
        };
        let in_rows = self.extents.simplified(&shape.in_rows)?;
        if in_rows == Cond::FALSE {
            return Err(Obstacle::RowOverflow(group.name.clone()).at(origin(0)).into());
        }
        self.add_test(in_rows, Cond::TRUE, Reason::InRow(group.name.clone()));

        let (mut strides, align) = (shape.strides, group.align);
        if let Some((stride, _)) = group.table {
            strides.insert(0, stride.into());
            shape
                .subscripts
                .iter_mut()
                .zip(&group.uses)
                .for_each(|(subscripts, access)| subscripts.insert(0, access.row.clone().expect("a row")));
            group.storage = Storage::Rows { strides, align };
            return Ok(shape.subscripts);
        }
        // An offset that all accesses share, such as a lower bound in Fortran, need not be a parameter of the model.
        let bounds_nothing =
            |var| !body.drafts.iter().any(|draft| draft.space.domain().mentions(&|other| other == var));
        for (dimension, stride) in strides.iter().enumerate() {
            let is_shared = |atom: &Atom, factor| matches!(atom, &Atom::Var(var @ Var::Param(_)) if shape.subscripts.iter().all(|all| all[dimension].coefficient(var) == factor) && bounds_nothing(var));
            let shared = terms_where(&shape.subscripts[0][dimension], is_shared);
            shape.subscripts.iter_mut().for_each(|all| all[dimension] = all[dimension].clone() - &shared);
            group.shift = group.shift.clone() + crate::coefficients::times(&shared, stride)?;
        }
        group.storage = Storage::Memory { strides, align };
        Ok(shape.subscripts)
    }

    /// Assumes what makes offsets whole elements: a descriptor's first stride is the element's size, and other
    /// parameters in bytes are multiples of it.
    fn make_whole(&mut self, group: &mut Group) {
        let (size, mut vars) = (group.size(), Vec::new());
        group.uses.iter().for_each(|access| access.offset.visit_vars(&mut |var| _ = intern(&mut vars, var)));
        let mut replace = |var, value: &Int| {
            group.uses.iter_mut().for_each(|access| access.offset = access.offset.replace(var, value))
        };
        let mut tests = Vec::new();
        for (whole, factor, part) in self.symbols.multiples.clone() {
            if vars.contains(&whole) && vars.contains(&part) {
                replace(whole, &(Int::from(part) * factor));
                tests.push((Int::from(whole).equals(Int::from(part) * factor), Reason::Multiple));
            }
        }
        for var in vars {
            let is_stride =
                self.symbols.value_of(var).is_some_and(|value| is_descriptor_stride(self.region.survey, value));
            let products = group.uses.iter().flat_map(|access| access.offset.terms());
            let scale =
                products.filter(|term| Int::from(term.0.clone()).uses(var)).fold(0, |all, term| gcd(all, term.1));
            let in_bytes = scale == 1 && size > 1
                || (scale == size && self.symbols.multiples.iter().any(|multiple| multiple.2 == var));
            if is_stride && in_bytes {
                let contiguous = Int::from(size / scale);
                group.uses.iter_mut().for_each(|access| access.offset = access.offset.replace(var, &contiguous));
                tests.push((Int::from(var).equals(contiguous), Reason::Contiguous(group.name.clone())));
            }
        }
        for access in &mut group.uses {
            if let Some((elements, exact)) = self.symbols.divide_exactly(&access.offset, size) {
                access.offset = elements * size;
                tests.push((exact, Reason::Multiple));
            }
        }
        tests.into_iter().for_each(|(holds, reason)| self.add_test(holds, Cond::TRUE, reason));
    }
}

/// The same bits in another type of the same size.
fn as_type(value: &Expr, ty: Type) -> Expr {
    let (mut value, root) = (value.clone(), value.root());
    let root = match &value[root] {
        node if node.ty == ty => root,
        Node { op: Op::Apply(Operator::Bitcast), operands, .. } if value[operands[0]].ty == ty => operands[0],
        &Node { op: Op::Constant(bits), .. } => value.push(Node::new(ty, Op::Constant(bits), [])),
        _ => value.push(Node::new(ty, Op::Apply(Operator::Bitcast), [root])),
    };
    value.rooted_at(root)
}
