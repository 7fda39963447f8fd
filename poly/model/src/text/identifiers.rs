//! Names that C, isl and other polyhedral tools can read.

use crate::{Scop, StatementId};

/// The name that isl schedules and OpenScop's comments give a statement.
pub fn statement_name(id: StatementId) -> String {
    format!("S{}", id.0)
}

/// The same SCoP with names that are distinct, and identifiers both in C and in isl.
pub fn with_identifiers(scop: &Scop) -> Scop {
    let (mut renamed, mut taken) = (scop.clone(), Vec::new());
    let arrays = renamed.arrays.iter_mut().map(|array| &mut array.name);
    let inputs = renamed.inputs.iter_mut().map(|input| &mut input.name);
    renamed.params.iter_mut().chain(arrays).chain(inputs).for_each(|name| *name = identifier(name, &mut taken));
    for statement in &scop.statements {
        let mut taken = taken.clone();
        statement.loops.iter().for_each(|&id| renamed[id].name = identifier(&scop[id].name, &mut taken));
    }
    renamed
}

/// `name` as an identifier that is not among `taken`, which it joins.
pub fn identifier(name: &str, taken: &mut Vec<String>) -> String {
    const RESERVED: &str = "and ceil ceild exists false floor floord implies infinity infty max min mod nan not or rat true \
                            auto case char default do double float int long register short signed switch union unsigned void";
    let words: Vec<_> = name
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let mut name = words.join("_");
    if !name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_') {
        name.insert(0, 'v');
    }
    while taken.contains(&name) || RESERVED.split(' ').any(|word| word.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    taken.push(name.clone());
    name
}
