//! Names that C, isl and other polyhedral tools can read.

use crate::{Op, Scop, StatementId};

/// The keywords of C23 and of GNU C, and what the headers and macros that a statement needs define.
const C_WORDS: &str = "
    alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern float for
    goto if inline int long nullptr register restrict return short signed sizeof static static_assert struct switch
    thread_local typedef typeof typeof_unqual union unsigned void volatile while _Alignas _Alignof _Atomic _BitInt _Bool
    _Complex _Decimal32 _Decimal64 _Decimal128 _Generic _Imaginary _Noreturn _Static_assert _Thread_local
    errno fmax fmaxf fmin fminf fmod islessgreater isunordered linux llabs unix";
/// isl takes these in any case.
const ISL_WORDS: &str =
    "and ceil ceild exists false floor floord implies infinity infty max min mod nan not or rat true";

/// The name that isl schedules and OpenScop's comments give a statement.
pub fn statement_name(id: StatementId) -> String {
    format!("S{}", id.0)
}

/// The same SCoP with names that are distinct, and identifiers both in C and in isl.
pub fn with_identifiers(scop: &Scop) -> Scop {
    let (mut renamed, mut taken) = (scop.clone(), functions(scop));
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
    let words: Vec<_> = name
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let mut name = words.join("_");
    if !name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_') {
        name.insert(0, 'v');
    }
    while taken.contains(&name) || is_reserved(&name) {
        name.push('_');
    }
    taken.push(name.clone());
    name
}

fn is_reserved(name: &str) -> bool {
    C_WORDS.split_whitespace().any(|word| word == name)
        || ISL_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(name))
}

/// The functions of C that the statements may call.
fn functions(scop: &Scop) -> Vec<String> {
    let nodes = scop.statements.iter().flat_map(|statement| statement.expressions()).flat_map(|expr| expr.nodes());
    let names = nodes.filter_map(|node| match &node.op {
        Op::Call(name) | Op::RareCall { callee: name, .. } | Op::Intrinsic(name) => {
            Some(name.trim_start_matches("llvm."))
        }
        _ => None,
    });
    names.flat_map(|name| [name.to_owned(), format!("{name}f")]).collect()
}
