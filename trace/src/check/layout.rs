//! Where the model's cells lay in one call.

use std::ops::ControlFlow::{Break, Continue};

use tessel_model::arith::{Int, Var};
use tessel_model::{Access, ArrayId, Scop, Statement, Storage, source};
use tessel_tools::interpret::values;

use super::instances::Instances;
use super::magnitude::is_computable;
use crate::Nest;
use crate::format::{Call, Error};
use crate::recover::Origin;

/// A loop need not touch memory in each iteration, but few do less than this.
const ITERATIONS_PER_EVENT: u64 = 1000;
const IDLE_ITERATIONS: u64 = 100_000_000;

pub(super) struct Layout<'a> {
    pub scop: &'a Scop,
    pub params: Vec<i64>,
    /// With the parameters' values in place of the parameters, in the domains and the subscripts.
    pub statements: Vec<Statement>,
    /// `None` for a temporary.
    arrays: Vec<Option<Placed>>,
    /// What the original loaded from each address that may hold a row's pointer. Sorted.
    pointers: &'a [(u64, u64)],
    /// How many iterations of the model to go through. A wrong one may be of any size.
    pub patience: u64,
}

struct Placed {
    base: u64,
    strides: Vec<i64>,
    rows: bool,
}

/// Finds the cells of one access.
pub(super) struct Locator<'a> {
    pub access: &'a Access,
    layout: &'a Layout<'a>,
    /// If the address is linear in the counters: its value where they are 0, and the bytes that each one adds.
    linear: Option<(u64, Vec<i64>)>,
}

impl Locator<'_> {
    /// `None` in a row whose pointer the original never loaded.
    #[inline]
    pub fn address(&self, counters: &[i64]) -> Option<u64> {
        let Some((start, steps)) = &self.linear else { return self.layout.address(self.access, counters) };
        let offsets = steps.iter().zip(counters).map(|(step, counter)| step.wrapping_mul(*counter));
        Some(offsets.fold(*start, u64::wrapping_add_signed))
    }
}

impl<'a> Layout<'a> {
    pub fn new(scop: &'a Scop, nest: &Nest, call: &'a Call) -> Result<Self, Error> {
        let in_memory = scop.arrays.iter().filter(|array| array.storage != Storage::Temporary).count();
        if call.arguments.len() != scop.params.len() + in_memory {
            return Err(Error::Damaged(format!("a call of {} does not have the model's arguments", nest.function)));
        }
        let mut arguments = call.arguments.iter().copied();
        let params: Vec<_> = arguments.by_ref().take(scop.params.len()).map(|value| value as i64).collect();
        if !is_computable(scop, &params) {
            return Err(Error::Damaged(format!("a call of {} has sizes that no memory holds", nest.function)));
        }
        let arrays: Vec<_> = (scop.arrays.iter().map(|array| &array.storage))
            .map(|storage| {
                let (Storage::Memory { strides, .. } | Storage::Rows { strides, .. }) = storage else { return None };
                let strides = strides.iter().map(|stride| stride.eval(&values(&[], &params))).collect();
                Some(Placed { base: arguments.next()?, strides, rows: matches!(storage, Storage::Rows { .. }) })
            })
            .collect();

        let value = |var| if let Var::Param(index) = var { Some(params[index].into()) } else { None };
        let at_sizes = |statement: &Statement| Statement {
            domain: statement.domain.substitute(&value),
            ..statement.map_accesses(&|access| access.substitute(&value))
        };
        let statements = scop.statements.iter().map(at_sizes).collect();
        let patience = call.original.count().saturating_mul(ITERATIONS_PER_EVENT).saturating_add(IDLE_ITERATIONS);
        Ok(Self { scop, params, statements, arrays, pointers: &call.values.pointers, patience })
    }

    /// For an access of [`Layout::statements`]. `None` in a temporary.
    pub fn locator(&'a self, access: &'a Access) -> Option<Locator<'a>> {
        let placed = self.arrays[access.array.0].as_ref()?;
        let is_linear = !placed.rows && access.subscripts.iter().all(Int::is_linear);
        let weighted = |part: &dyn Fn(&Int) -> i64| {
            let terms = access.subscripts.iter().zip(&placed.strides);
            terms.fold(0i64, |sum, (subscript, stride)| sum.wrapping_add(part(subscript).wrapping_mul(*stride)))
        };
        let depth = self.statements.iter().map(Statement::depth).max().unwrap_or(0);
        let steps = (0..depth).map(|depth| weighted(&|subscript| subscript.coefficient(Var::Counter(depth))));
        let linear = is_linear.then(|| (placed.base.wrapping_add_signed(weighted(&Int::constant)), steps.collect()));
        Some(Locator { access, layout: self, linear })
    }

    /// The address of an access of [`Layout::statements`]. `None` in a row whose pointer the original never loaded.
    fn address(&self, access: &Access, counters: &[i64]) -> Option<u64> {
        let Placed { base, strides, rows } = self.arrays[access.array.0].as_ref()?;
        let subscripts = access.subscripts.iter().map(|subscript| subscript.eval(&values(counters, &[])));
        let mut offsets = subscripts.zip(strides).map(|(subscript, stride)| subscript.wrapping_mul(*stride));
        let start = if *rows { self.pointer_at(base.wrapping_add_signed(offsets.next()?))? } else { *base };
        Some(offsets.fold(start, u64::wrapping_add_signed))
    }

    fn pointer_at(&self, address: u64) -> Option<u64> {
        self.pointers.binary_search_by_key(&address, |&(address, _)| address).ok().map(|at| self.pointers[at].1)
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
        let locators = self.statements.iter().map(|each| each.accesses().filter_map(|access| self.locator(access)));
        let locators: Vec<Vec<_>> = locators.map(Iterator::collect).collect();
        let found = Instances::of(&self.statements).ok()?.scan(self.patience, |index, counters| {
            match locators[index].iter().find(|locator| locator.address(counters) == Some(address)) {
                Some(locator) => Break(self.cell(locator.access, counters)),
                None => Continue(()),
            }
        });
        found?.break_value()
    }

    /// `line 7, i = 2, j = 3`
    pub fn instance(&self, index: usize, counters: &[i64]) -> String {
        let statement = &self.scop.statements[index];
        let start = match statement.location.line {
            0 => format!("statement {index}"),
            line => format!("line {line}"),
        };
        let counters = statement.loops.iter().zip(counters);
        counters.fold(start, |text, (&id, value)| match self.scop[id].name.strip_prefix(source::NEGATED) {
            Some(name) => format!("{text}, {name} = {}", -value),
            None => format!("{text}, {} = {value}", self.scop[id].name),
        })
    }
}
