//! Where the model's cells lay in one call.

use std::collections::BTreeMap;

use tessel_model::arith::Var;
use tessel_model::{Access, ArrayId, Scop, Statement, Storage};
use tessel_tools::interpret::values;

use crate::Nest;
use crate::format::{Call, Error};
use crate::recover::Origin;

pub(super) struct Layout<'a> {
    pub scop: &'a Scop,
    pub params: Vec<i64>,
    /// With the parameters' values in place of the parameters.
    pub statements: Vec<Statement>,
    /// `None` for a temporary.
    arrays: Vec<Option<Placed>>,
    /// What the original loaded from each address that may hold a row's pointer.
    pointers: BTreeMap<u64, u64>,
}

struct Placed {
    base: u64,
    strides: Vec<i64>,
    rows: bool,
}

impl<'a> Layout<'a> {
    pub fn new(scop: &'a Scop, nest: &Nest, call: &Call) -> Result<Self, Error> {
        let in_memory = scop.arrays.iter().filter(|array| array.storage != Storage::Temporary).count();
        if call.arguments.len() != scop.params.len() + in_memory {
            return Err(Error::Damaged(format!("a call of {} does not have the model's arguments", nest.function)));
        }
        let mut arguments = call.arguments.iter().copied();
        let params: Vec<_> = arguments.by_ref().take(scop.params.len()).map(|value| value as i64).collect();
        let arrays: Vec<_> = (scop.arrays.iter().map(|array| &array.storage))
            .map(|storage| {
                let (Storage::Memory { strides, .. } | Storage::Rows { strides, .. }) = storage else { return None };
                let strides = strides.iter().map(|stride| stride.eval(&values(&[], &params))).collect();
                Some(Placed { base: arguments.next()?, strides, rows: matches!(storage, Storage::Rows { .. }) })
            })
            .collect();

        let mut pointers = BTreeMap::new();
        if arrays.iter().flatten().any(|array| array.rows) {
            let loads = call.original.iter().filter(|event| nest.sites[event.site as usize].is_load());
            loads.for_each(|event| _ = pointers.insert(event.address, event.value));
        }
        let value = |var| if let Var::Param(index) = var { Some(params[index].into()) } else { None };
        let statements = scop.statements.iter().map(|statement| statement.substitute(&value)).collect();
        Ok(Self { scop, params, statements, arrays, pointers })
    }

    pub fn is_in_memory(&self, array: ArrayId) -> bool {
        self.arrays[array.0].is_some()
    }

    /// The address of an access of [`Layout::statements`]. `None` in a row whose pointer the original never loaded.
    pub fn address(&self, access: &Access, counters: &[i64]) -> Option<u64> {
        let Placed { base, strides, rows } = self.arrays[access.array.0].as_ref()?;
        let subscripts = access.subscripts.iter().map(|subscript| subscript.eval(&values(counters, &[])));
        let mut offsets = subscripts.zip(strides).map(|(subscript, stride)| subscript.wrapping_mul(*stride));
        let start = if *rows { *self.pointers.get(&base.wrapping_add_signed(offsets.next()?))? } else { *base };
        Some(offsets.fold(start, u64::wrapping_add_signed))
    }

    pub fn origin(&self, array: ArrayId) -> Origin {
        let base = self.arrays[array.0].as_ref().filter(|placed| !placed.rows).map(|placed| placed.base);
        (self.scop[array].name.clone(), base)
    }

    /// The array with no dimension at this address.
    pub fn scalar_at(&self, address: u64) -> Option<ArrayId> {
        let is_there = |placed: &Placed| placed.strides.is_empty() && placed.base == address;
        self.arrays.iter().position(|array| array.as_ref().is_some_and(is_there)).map(ArrayId)
    }

    /// `A[2][3]`
    pub fn cell(&self, access: &Access, counters: &[i64]) -> String {
        let subscripts = access.subscripts.iter().map(|value| format!("[{}]", value.eval(&values(counters, &[]))));
        self.scop[access.array].name.clone() + &subscripts.collect::<String>()
    }

    /// The cell at an address: by the subscripts with which the model touches it, or else as `A+24`, or as a number.
    pub fn name(&self, address: u64, array: Option<ArrayId>) -> String {
        self.search(address).unwrap_or_else(|| match array.map(|array| self.origin(array)) {
            Some((name, Some(base))) => format!("the cell at {name}{:+}", address.wrapping_sub(base) as i64),
            _ => format!("the cell at {address:#x}"),
        })
    }

    fn search(&self, address: u64) -> Option<String> {
        use std::ops::ControlFlow::{Break, Continue};
        // A wrong model may be of any size.
        let mut patience = 0..crate::format::EVENTS.default;
        let scanned = super::instances::prepare(&self.statements).ok()?;
        let found = super::instances::scan(&scanned, &mut Vec::new(), &mut |index, counters| match self.statements
            [index]
            .accesses()
            .find(|access| self.address(access, counters) == Some(address))
        {
            None if patience.next().is_some() => Continue(()),
            access => Break(access.map(|access| self.cell(access, counters))),
        });
        found.break_value()?
    }

    /// `line 7, i = 2, j = 3`
    pub fn instance(&self, index: usize, counters: &[i64]) -> String {
        let statement = &self.scop.statements[index];
        let start = match statement.location.line {
            0 => format!("statement {index}"),
            line => format!("line {line}"),
        };
        let counters = statement.loops.iter().zip(counters);
        counters.fold(start, |text, (&id, value)| format!("{text}, {} = {value}", self.scop[id].name))
    }
}
