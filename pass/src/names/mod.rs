//! Gives the loops of a lifted model the names and the values that their counters have in the source.
//!
//! A name comes from the loop's own text, or else from the debug information. A value comes from the IR.

mod counters;
mod schedule;
mod text;

use std::collections::BTreeMap;
use std::path::PathBuf;

use inkwell::values::FunctionValue;
use tessel_llvm::cfg::Cfg;
use tessel_llvm::debug::Place;
use tessel_model::{LoopId, Scop};
use tessel_scop::Lifted;

use self::counters::Counters;
pub use self::schedule::in_source_counters;
use crate::{remarks, settings};

/// The loops whose made-up names the source gives to other loops.
pub type Doubts = Vec<LoopId>;

/// Does nothing unless somebody reads the names.
pub fn adopt(function: FunctionValue, lifted: &mut Lifted) -> Doubts {
    let settings = settings::current();
    let has_schedule = !settings.schedule.recipes.is_empty();
    let is_exported =
        settings.export.is_some() || settings.format.is_some() || settings.trace || settings.profile_generate;
    let Some(cfg) = (has_schedule || is_exported || remarks::is_wanted(function)).then(|| Cfg::of(function)).flatten()
    else {
        return Doubts::new();
    };
    // Remarks bring lines of their own, and what a schedule means must not depend on whether they are shown.
    let has_variables = lifted.bindings.instructions.iter().any(|value| !value.variable_names().is_empty());
    let is_by_position = has_schedule && !has_variables;

    let (counters, mut files) = (Counters::new(&cfg, lifted), Files::default());
    let of_loop = |id: LoopId| {
        let written = counters.start(id).filter(|_| !is_by_position).and_then(|start| files.counter_at(start));
        let name = written.or_else(|| counters.variable(id));
        (counters.value(id, name.as_deref()), name, counters.depth_in_function(id))
    };
    let found: Vec<_> = (0..lifted.scop.loops.len()).map(LoopId).map(of_loop).collect();
    let (mut is_named, mut depths) = (Vec::new(), Vec::new());
    for (each, (value, name, depth)) in lifted.scop.loops.iter_mut().zip(found) {
        is_named.push(name.is_some());
        depths.push(depth);
        each.source_value = value;
        each.name = name.unwrap_or(std::mem::take(&mut each.name));
    }
    make_distinct(&mut lifted.scop, &is_named);
    if is_by_position { doubts(function, &lifted.scop, &depths) } else { Doubts::new() }
}

/// The text of a line of the user's, if the file is there.
pub fn line_at(place: Option<Place>) -> Option<String> {
    let place = place?.in_user_code()?;
    text::read(&place.file()).lines().nth(place.line() as usize - 1).map(String::from)
}

#[derive(Default)]
struct Files(BTreeMap<PathBuf, String>);

impl Files {
    fn counter_at(&mut self, start: Place) -> Option<String> {
        let place = start.in_user_code()?;
        let source = self.0.entry(place.file()).or_insert_with_key(|file| text::read(file));
        text::counter_at(source.lines().nth(place.line() as usize - 1)?, place.column() as usize).map(String::from)
    }
}

/// A made-up name gives way to the source's, and an inner loop that hides an outer one gets a prime.
fn make_distinct(scop: &mut Scop, is_named: &[bool]) {
    for loops in scop.statements.iter().map(|statement| statement.loops.clone()).collect::<Vec<_>>() {
        for (depth, &id) in loops.iter().enumerate() {
            let has_claim = |(at, other): &(usize, &LoopId)| {
                if is_named[other.0] == is_named[id.0] { *at < depth } else { is_named[other.0] }
            };
            while loops.iter().enumerate().filter(has_claim).any(|(_, &other)| scop[other].name == scop[id].name) {
                scop[id].name.push(if is_named[id.0] { '\'' } else { '_' });
            }
        }
    }
    let Scop { loops, params, .. } = scop;
    for param in params {
        while loops.iter().any(|each| each.name == *param) {
            param.push('_');
        }
    }
}

/// Without debug information loops are named by their depth. The function's text shows whether that misleads.
fn doubts(function: FunctionValue, scop: &Scop, depths: &[Option<usize>]) -> Doubts {
    let module = tessel_llvm::plugin::module_of(function);
    let source = text::read(module.get_source_file_name().to_string_lossy().as_ref().as_ref());
    let name = tessel_llvm::ir::demangle(&function.get_name().to_string_lossy());
    let written = text::loops_of(&source, tessel_search::recipe::short_name(&name));
    let misleads = |id: &LoopId| {
        let is_elsewhere = |depth: usize| depths[id.0].is_some_and(|own| own != depth);
        written.iter().any(|&(counter, depth)| counter.eq_ignore_ascii_case(&scop[*id].name) && is_elsewhere(depth))
    };
    (0..scop.loops.len()).map(LoopId).filter(misleads).collect()
}
