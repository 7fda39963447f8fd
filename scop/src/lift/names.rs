//! Names for loops, parameters and arrays: the source's where the IR knows them, else readable ones.

use std::collections::HashSet;

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{self, Kind, Opcode, Value};
use tessel_model::arith::Var;

use super::Lifter;
use super::statements::{Body, Origin};

const COUNTERS: [&str; 8] = ["i", "j", "k", "l", "p", "q", "r", "s"];
const PARAMETERS: [&str; 2] = ["n", "m"];
const ARRAYS: [&str; 8] = ["A", "B", "C", "D", "E", "F", "G", "H"];

pub struct Names {
    /// One for each of the body's loops.
    pub loops: Vec<String>,
    taken: HashSet<String>,
}

impl Names {
    pub fn array(&mut self, wanted: Option<String>) -> String {
        self.add(wanted, &ARRAYS)
    }

    pub fn parameter(&mut self, wanted: Option<String>) -> String {
        self.add(wanted, &PARAMETERS)
    }

    pub fn add(&mut self, wanted: Option<String>, otherwise: &[&str]) -> String {
        let name = fresh(wanted, otherwise, |name| self.taken.contains(name));
        self.taken.insert(name.clone());
        name
    }
}

fn fresh(wanted: Option<String>, otherwise: &[&str], is_taken: impl Fn(&str) -> bool) -> String {
    let stems: Vec<_> =
        wanted.map_or_else(|| otherwise.iter().map(|&name| name.to_owned()).collect(), |name| vec![name]);
    let numbered = (2..).map(|number| format!("{}{number}", stems[0]));
    stems.iter().cloned().chain(numbered).find(|name| !is_taken(name)).expect("there is no last number")
}

/// The start of a name, up to what LLVM has appended.
fn identifier(name: &str) -> Option<String> {
    let stem: String = name.chars().take_while(|&c| c.is_ascii_alphanumeric() || c == '_').collect();
    stem.starts_with(|c: char| c.is_ascii_alphabetic()).then_some(stem)
}

/// The last part of a global's qualified name.
fn unqualified(symbol: &str) -> String {
    if symbol.starts_with("_Q") {
        return symbol.rsplit(|c: char| c.is_ascii_uppercase()).next().unwrap_or_default().to_owned();
    }
    let name = ir::demangle(symbol);
    name.rsplit([':', '.']).find(|part| identifier(part).is_some()).unwrap_or_default().to_owned()
}

impl Lifter<'_> {
    pub(super) fn name_loops(&mut self, body: &Body) -> Names {
        let arguments = self.region.survey.function.get_param_iter();
        let reserved: Vec<_> = arguments.filter_map(|argument| self.name_of(Value::of(argument))).collect();
        let mut loops = vec![String::new(); body.loops.len()];
        for draft in &body.drafts {
            for (depth, id) in draft.statement.loops.iter().enumerate() {
                if loops[id.0].is_empty() {
                    let wanted =
                        if let Origin::Loop(header) = body.loops[id.0] { self.counter_name(header) } else { None };
                    let around = &draft.statement.loops[..depth];
                    loops[id.0] = fresh(wanted, &COUNTERS, |name| {
                        reserved.iter().any(|other| other == name) || around.iter().any(|outer| loops[outer.0] == name)
                    });
                }
            }
        }
        Names { taken: loops.iter().cloned().collect(), loops }
    }

    fn counter_name(&self, header: BlockId) -> Option<String> {
        let counter = Var::Counter(self.region.loop_at(header).depth);
        let counts = |phi: &Value| matches!(self.memo.numbers.get(phi), Some(Ok(known)) if known.0.value.coefficient(counter) != 0);
        let phis = self.region.cfg.block(header).phis().filter(|phi| matches!(phi.kind(), Kind::Int(_))).filter(counts);
        phis.filter_map(|phi| self.name_of(phi)).next()
    }

    pub(super) fn name_of(&self, value: Value) -> Option<String> {
        const MADE_UP: [&str; 6] = ["indvars", "indvar", "iter", "self", "this", "cond"];
        let is_real = |name: &String| !MADE_UP.contains(&name.as_str());
        if let Some(name) = value.variable_names().iter().filter_map(|name| identifier(name)).find(is_real) {
            return Some(name);
        }
        match value.opcode() {
            None if value.is_constant() => identifier(&unqualified(&value.name())),
            None | Some(Opcode::Alloca) => identifier(&value.name()).filter(is_real),
            // A phi is named after its variable, and LLVM numbers the names that recur.
            Some(Opcode::Phi) if value.name().contains('.') => identifier(&value.name())
                .map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned())
                .filter(is_real),
            Some(Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::Freeze) => self.name_of(value.operand(0)),
            Some(Opcode::Load) => self.name_of_loaded(value),
            _ => None,
        }
    }

    /// The name of the array from which the nest loads an integer that goes into `value`.
    pub(super) fn name_of_lookup(&self, value: Value) -> Option<String> {
        const MOST_VISITS: usize = 32;
        let (mut values, mut next) = (vec![value], 0);
        while let Some(&value) = values.get(next).filter(|_| next < MOST_VISITS) {
            next += 1;
            if self.invariants.is_invariant(value) {
                continue;
            } else if value.is(Opcode::Load) {
                return self
                    .name_of(self.invariants.root(value.operand(0)).0)
                    .filter(|_| value.kind() != Kind::Pointer);
            }
            value.operands().into_iter().for_each(|operand| _ = super::symbols::intern(&mut values, operand));
        }
        None
    }

    /// A pointer in a struct goes by the struct's name, and a number by the struct's and the field's.
    fn name_of_loaded(&self, load: Value) -> Option<String> {
        let (object, offset) = self.invariants.root(load.operand(0));
        let owner = self.name_of(object)?;
        let field =
            identifier(&load.operand(0).name()).filter(|field| !field.starts_with("arrayidx") && offset != Some(0));
        let field = field.map(|field| field.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').to_owned());
        Some(match (load.kind(), field, offset) {
            (Kind::Pointer, ..) => owner,
            (_, Some(field), _) => format!("{owner}_{field}"),
            (_, None, Some(0)) if object.users().all(|user| user.is(Opcode::Load)) => owner,
            (Kind::Int(_), ..) => format!("{owner}_size"),
            _ => format!("{owner}_value"),
        })
    }
}
