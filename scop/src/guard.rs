//! What must be true for a model to describe its nests, as plain data, and the order in which to find out.

use std::collections::{HashMap, HashSet};

use tessel_llvm::ir::{Opcode, Value};
use tessel_model::arith::{Cond, Int, Named, Var};

use crate::Bindings;
use crate::bindings::{Address, Definition, Symbol};

pub use crate::scan::{Linear, Scan, ScannedLoad, Tolerance};

#[derive(Default)]
pub struct Guard {
    /// In program order.
    pub tests: Vec<Test>,
    /// What the guard reads from memory or computes ahead of the nests, in program order.
    pub fetches: Vec<Fetch>,
    /// Pairs of a value and an earlier one that it must equal: a size that is loaded again, or swapped.
    pub reloads: Vec<(Value, Value)>,
    pub ranges: Vec<Range>,
    /// The pairs of `ranges` that must not overlap. Ranges of rows are compared with all others instead.
    pub disjoint: Vec<(usize, usize)>,
    /// In program order. They read what the nests would, so they come after all other tests.
    pub scans: Vec<Scan>,
    /// What will do instead, if the only scan finds a few zeros.
    pub tolerance: Option<Tolerance>,
    /// What must be known before a fetch, in the order of the fetches.
    pub precautions: Vec<Precaution>,
    /// The tables of gathers, which no written range may overlap. They come last.
    pub lookups: Vec<Lookup>,
}

#[derive(Debug, Clone)]
pub struct Test {
    pub holds: Cond,
    /// The same for the first iteration alone, which needs nothing that the nest loads later.
    pub at_first: Cond,
    pub reason: Reason,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    Size,
    NoWrap,
    TripCount,
    Branch,
    Check,
    Multiple,
    Quotient,
    Groups,
    Filled,
    Buffer,
    Step,
    /// It follows from what a symbol stands for.
    Definition,
    InRow(String),
    Contiguous(String),
    Stride(String),
}

#[derive(Debug, Clone)]
pub enum Fetch {
    /// An instruction that may fault. It runs if the nest would run it, and its value is zero otherwise.
    Hoisted {
        value: Value,
        when: Cond,
    },
    Uniform(Uniform),
}

/// The inspection of an integer that must be the same in all rows of a table, such as their length.
#[derive(Debug, Clone)]
pub struct Uniform {
    pub symbol: usize,
    pub value: Value,
    /// In row 0, the address that `value` loads, or those of the two pointers whose distance it needs.
    pub fields: Vec<Address>,
    pub rows: Rows,
}

/// The entries `first..=last` of a table. There may be none.
#[derive(Debug, Clone, PartialEq)]
pub struct Rows {
    pub stride: i64,
    pub first: Int,
    pub last: Int,
}

/// The bytes `start..end` from a pointer, or from each of the pointers in a table.
#[derive(Debug, Clone, PartialEq)]
pub struct Range {
    pub name: String,
    pub base: Address,
    pub rows: Option<Rows>,
    pub start: Int,
    pub end: Int,
    pub written: bool,
}

/// The cells that a gather can pick.
#[derive(Debug, Clone)]
pub struct Lookup {
    pub extremes: Vec<Extremes>,
    /// The range is right if this holds.
    pub holds: Cond,
    pub range: Range,
}

/// A pass over an array of indices, which defines a symbol for the least of them and one for the greatest.
#[derive(Debug, Clone)]
pub struct Extremes {
    pub scan: Scan,
    pub signed: bool,
    pub symbols: [usize; 2],
}

/// What the source writes ahead of one of the guard's reads, and the loads that decide on that read.
#[derive(Debug, Clone)]
pub struct Precaution {
    /// The value of a fetch, or none for the inspection of the tables of rows.
    pub before: Option<Value>,
    pub written: Range,
    pub loaded: Vec<Range>,
}

/// One step of the guard, up to the tests for overlap.
pub enum Step<'a> {
    /// `loaded` says whether anything has been fetched before.
    Test {
        holds: Cond,
        is_size: bool,
        loaded: bool,
    },
    /// One of [`Guard::reloads`].
    Reload(Value, Value),
    Precaution(&'a Precaution),
    Fetch(&'a Fetch),
}

impl Guard {
    /// Runs every test as early as its values are known, those of the size first, and so each fetch as late as can be.
    pub fn steps(&self, bindings: &Bindings, size: &Cond) -> Vec<Step<'_>> {
        let sizes = size.clone().into_conjuncts().into_iter();
        let sizes = sizes.map(|holds| Test { holds, at_first: Cond::TRUE, reason: Reason::Size });
        let mut waiting: Vec<_> = sizes.chain(self.tests.iter().cloned()).collect();
        let mut missing: HashSet<_> = self.fetches.iter().map(Fetch::value).collect();
        let mut reloads = self.reloads.clone();
        let mut steps = Vec::new();
        for (done, fetch) in self.fetches.iter().map(Some).chain([None]).enumerate() {
            let is_ready = |cond: &Cond| sources_of(bindings, cond).iter().all(|value| !missing.contains(value));
            waiting.retain_mut(|test| {
                let whole = is_ready(&test.holds);
                let holds = match whole {
                    true => test.holds.clone(),
                    false if is_ready(&test.at_first) => std::mem::replace(&mut test.at_first, Cond::TRUE),
                    false => Cond::TRUE,
                };
                if holds != Cond::TRUE {
                    steps.push(Step::Test { holds, is_size: test.reason == Reason::Size, loaded: done > 0 });
                }
                !whole
            });
            reloads.retain(|&(later, earlier)| {
                let mut sources = Sources::of(bindings);
                sources.add_instruction(later);
                sources.add(earlier);
                let is_ready = sources.found.iter().all(|value| !missing.contains(value));
                steps.extend(is_ready.then_some(Step::Reload(later, earlier)));
                !is_ready
            });
            if let Some(fetch) = fetch {
                if missing.remove(&fetch.value()) {
                    steps.extend(self.precautions_before(Some(fetch.value())).map(Step::Precaution));
                }
                steps.push(Step::Fetch(fetch));
            }
        }
        steps
    }

    pub fn precautions_before(&self, read: Option<Value>) -> impl Iterator<Item = &Precaution> {
        self.precautions.iter().filter(move |precaution| precaution.before == read)
    }

    pub fn has_steps(&self) -> bool {
        self.tests.iter().any(|test| test.reason == Reason::Step)
    }

    /// The start of a remark about new code that is only for some steps of its windows.
    pub fn describe_steps(&self, bindings: &Bindings) -> String {
        let steps = self.tests.iter().rev().filter(|test| test.reason == Reason::Step);
        let steps: Vec<_> = steps.map(|test| spell(bindings, &test.holds)).collect();
        if steps.is_empty() { String::new() } else { format!("for {}: ", steps.join(" and ")) }
    }

    /// The conditions in the user's names, one to a line.
    pub fn describe(&self, bindings: &Bindings) -> Vec<String> {
        let mut lines: Vec<_> = self
            .tests
            .iter()
            .filter(|test| test.reason != Reason::Definition)
            .map(|test| format!("{} ({})", spell(bindings, &test.holds), test.reason))
            .collect();
        let is_uniform = |symbol: &&Symbol| matches!(symbol.definition, Definition::PerRow(first) if self.fetches.iter().any(|fetch| fetch.value() == first));
        lines.extend(
            bindings
                .symbols
                .iter()
                .filter(is_uniform)
                .map(|symbol| format!("{} is the same in every row", symbol.name)),
        );
        if !self.reloads.is_empty() {
            lines.push("sizes and pointers stay the same when the nest loads them again or swaps them".into());
        }
        for (index, range) in self.ranges.iter().enumerate() {
            let others = self.disjoint.iter().filter(|pair| pair.0 == index).map(|pair| &*self.ranges[pair.1].name);
            let mut others: Vec<_> = others.collect();
            others.dedup();
            if !others.is_empty() {
                lines.push(format!("{} does not overlap {}", range.name, others.join(" or ")));
            }
            match (range.rows.is_some(), range.written) {
                (true, true) => {
                    lines.push(format!("the rows of {} overlap neither each other nor anything else", range.name))
                }
                (true, false) => lines.push(format!("the rows of {} overlap nothing that is written", range.name)),
                _ => {}
            }
        }
        let or_else = self.tolerance.as_ref().map_or("", |_| ", or few have and adding their products changes no bit");
        lines.extend(self.scans.iter().map(|scan| format!("{scan}{or_else}")));
        lines.extend(
            self.lookups
                .iter()
                .map(|lookup| format!("what is looked up in {} overlaps nothing that is written", lookup.range.name)),
        );
        lines
    }
}

/// A condition in the user's names.
pub fn spell(bindings: &Bindings, cond: &Cond) -> String {
    Named(cond, &|var| spell_var(bindings, var)).to_string()
}

fn spell_var(bindings: &Bindings, var: Var) -> String {
    let Var::Param(index) = var else { return var.to_string() };
    match &bindings.symbols[index].definition {
        Definition::Computed(value) => Named(value, &|var| spell_var(bindings, var)).to_string(),
        _ => bindings.symbols[index].name.clone(),
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Size => write!(out, "the nest is large enough"),
            Self::NoWrap => write!(out, "no index wraps around"),
            Self::TripCount => write!(out, "every loop runs"),
            Self::Branch => write!(out, "branches take the usual way"),
            Self::Check => write!(out, "no bounds check or assertion fails"),
            Self::Definition => write!(out, "a quotient is rounded down"),
            Self::Multiple => write!(out, "offsets are whole elements"),
            Self::Quotient => write!(out, "all strided walks have one length"),
            Self::Groups => write!(out, "a loop runs in whole groups"),
            Self::Buffer => write!(out, "a row of results fits the buffer, and is worth one"),
            Self::Step => write!(out, "a window moves by this step"),
            Self::Filled => write!(out, "a work array is filled as far as it is used"),
            Self::InRow(array) => write!(out, "subscripts of {array} stay in their rows"),
            Self::Contiguous(array) => write!(out, "{array} is contiguous"),
            Self::Stride(array) => write!(out, "the strides of {array} are not negative"),
        }
    }
}

impl Fetch {
    pub fn value(&self) -> Value {
        match self {
            Self::Hoisted { value, .. } | Self::Uniform(Uniform { value, .. }) => *value,
        }
    }
}

/// The instructions of the SCoP that the guard copies in order to evaluate a condition.
fn sources_of(bindings: &Bindings, cond: &Cond) -> Vec<Value> {
    let mut sources = Sources::of(bindings);
    sources.add_cond(cond);
    sources.found
}

/// Gathers the instructions of a SCoP that invariant values are computed from.
pub(crate) struct Sources<'a> {
    invariants: &'a HashMap<Value, Value>,
    definitions: Vec<&'a Definition>,
    pub found: Vec<Value>,
    /// The parameters on the way.
    pub params: HashSet<usize>,
}

impl<'a> Sources<'a> {
    pub fn new(invariants: &'a HashMap<Value, Value>, definitions: Vec<&'a Definition>) -> Self {
        Self { invariants, definitions, found: Vec::new(), params: HashSet::new() }
    }

    fn of(bindings: &'a Bindings) -> Self {
        Self::new(&bindings.invariants, bindings.symbols.iter().map(|symbol| &symbol.definition).collect())
    }

    pub fn add_var(&mut self, var: Var) {
        let Var::Param(index) = var else { return };
        if !self.params.insert(index) {
            return;
        }
        match self.definitions[index] {
            Definition::Value { value, .. } => self.add(*value),
            Definition::Distance(to, from) => [to, from].into_iter().for_each(|value| self.add(*value)),
            Definition::Computed(value) => self.add_int(value),
            Definition::Quotient(a, b) => [a, b].into_iter().for_each(|value| self.add_int(value)),
            Definition::Extreme { .. } => {}
            Definition::Converted { chain, integer } => {
                self.add_int(integer);
                chain.iter().flat_map(|step| step.operands()).for_each(|operand| self.add(operand));
            }
            Definition::PerRow(value) if self.found.contains(value) => {}
            Definition::PerRow(value) => self.found.push(*value),
        }
    }

    pub fn add_int(&mut self, value: &Int) {
        value.visit_vars(&mut |var| self.add_var(var));
    }

    pub fn add_cond(&mut self, cond: &Cond) {
        cond.visit_vars(&mut |var| self.add_var(var));
    }

    pub fn add_address(&mut self, address: &Address) {
        self.add(address.base);
        self.add_int(&address.offset);
    }

    pub fn add_range(&mut self, range: &Range) {
        self.add_address(&range.base);
        let rows = range.rows.iter().flat_map(|rows| [&rows.first, &rows.last]);
        [&range.start, &range.end].into_iter().chain(rows).for_each(|end| self.add_int(end));
    }

    pub fn add(&mut self, value: Value) {
        if let Some(&first) = self.invariants.get(&value).filter(|first| self.invariants.contains_key(first)) {
            self.add_instruction(first);
        }
    }

    /// Adds this very instruction, even if it has an earlier equal.
    pub fn add_instruction(&mut self, value: Value) {
        if self.invariants.contains_key(&value) && !self.found.contains(&value) && !value.is(Opcode::Phi) {
            self.found.push(value);
            value.operands().into_iter().for_each(|operand| self.add(operand));
        }
    }
}
