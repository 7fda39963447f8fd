//! The user's names, made distinct and fit for the parser.

use super::tokens::{KEYWORDS, continues_name, starts_name};
use crate::arith::{Named, Var};
use crate::{Access, LoopId, Scop};

pub struct Names {
    pub(super) params: Vec<String>,
    pub(super) inputs: Vec<String>,
    pub(super) arrays: Vec<String>,
    pub(super) loops: Vec<String>,
}

impl Names {
    pub fn of(scop: &Scop) -> Self {
        let mut taken = Vec::new();
        let params = scop.params.iter().map(|name| claim(name, &mut taken)).collect();
        let inputs = scop.inputs.iter().map(|input| claim(&input.name, &mut taken)).collect();
        let arrays = scop.arrays.iter().map(|array| claim(&array.name, &mut taken)).collect();
        let mut loops = vec![String::new(); scop.loops.len()];
        for statement in &scop.statements {
            let mut taken = taken.clone();
            statement.loops.iter().for_each(|&id| loops[id.0] = claim(&scop[id].name, &mut taken));
        }
        Self { params, inputs, arrays, loops }
    }

    /// The name of a variable inside `loops`.
    pub fn var(&self, loops: &[LoopId], var: Var) -> String {
        match var {
            Var::Counter(depth) if depth < loops.len() => self.loops[loops[depth].0].clone(),
            Var::Param(index) if index < self.params.len() => self.params[index].clone(),
            _ => var.to_string(),
        }
    }

    /// `A[i][j + 1]`.
    pub fn access(&self, loops: &[LoopId], access: &Access) -> String {
        let subscripts =
            access.subscripts.iter().map(|value| format!("[{}]", Named(value, &|var| self.var(loops, var))));
        self.arrays[access.array.0].clone() + &subscripts.collect::<String>()
    }
}

fn claim(name: &str, taken: &mut Vec<String>) -> String {
    let mut name = name.to_owned();
    // A leading `$` is kept for the values that the printer names.
    if name.starts_with('$') {
        name.insert(0, '_');
    }
    while taken.contains(&name) {
        name.push('\'');
    }
    taken.push(name.clone());
    quoted(&name)
}

pub(super) fn quoted(name: &str) -> String {
    if name.starts_with(starts_name) && name.chars().all(continues_name) && !KEYWORDS.contains(&name) {
        return name.into();
    }
    format!("`{}`", name.replace(['`', '\n', '\r'], "_"))
}
