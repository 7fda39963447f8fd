//! The loops around the boxes as a C function.
//!
//! Each loop works out its last value once, so the code is fast without an optimizer too.

use anyhow::Result;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::text::identifiers::identifier;
use tessel_tools::export::c;

use super::Answer;
use super::loops::{self, Dialect};

const FUNCTION: &str = "scan";
const VISIT: &str = "S";
const TYPE: &str = "long long";

/// As CLooG defines them, and only where the file around has not.
const MACROS: [(&str, &str); 3] = [
    ("floord", "(n, d) ((n) < 0 ? -((-(n) + (d) - 1) / (d)) : (n) / (d))"),
    ("min", "(x, y) ((x) < (y) ? (x) : (y))"),
    ("max", "(x, y) ((x) > (y) ? (x) : (y))"),
];

pub fn function(answer: &Answer) -> Result<String> {
    let (loops, definitions) = (answer.split.loops()?, answer.split.definitions());
    let dims = answer.set.counters.len();
    let (params, counters) = ((0..answer.set.params.len()).map(Var::Param), (0..dims).map(Var::Local));
    let vars = params.clone().chain(counters.clone()).chain(definitions.iter().map(|definition| definition.0));
    let mut taken = vec![FUNCTION.to_owned(), VISIT.to_owned()];
    let names = vars.map(|var| (var, identifier(&answer.name(var), &mut taken))).collect();
    let lasts = counters.map(|var| (var, identifier(&format!("{}_last", answer.name(var)), &mut taken))).collect();
    let dialect = C { names, lasts };

    let mut body = loops::write(answer, &dialect, &loops);
    for (local, value) in definitions.iter().rev() {
        let name = dialect.name(*local);
        if body.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').any(|word| word == name) {
            body.insert_str(0, &format!("  const {TYPE} {name} = {};\n", dialect.int(value)));
        }
    }

    let mut out = format!("// {FUNCTION} calls {VISIT} at each point of the set, in lexicographic order.\n");
    out += &format!("#ifndef {VISIT}\nvoid {VISIT}({});\n#endif\n", vec![TYPE; dims].join(", "));
    for (name, definition) in MACROS.iter().filter(|(name, _)| body.contains(&format!("{name}("))) {
        out += &format!("#ifndef {name}\n#define {name}{definition}\n#endif\n");
    }
    let params: Vec<_> = params.map(|param| format!("{TYPE} {}", dialect.name(param))).collect();
    let params = if params.is_empty() { "void".into() } else { params.join(", ") };
    Ok(out + &format!("\nvoid {FUNCTION}({params}) {{\n{body}}}\n"))
}

struct C {
    names: Vec<(Var, String)>,
    /// For each counter, the variable that holds its last value.
    lasts: Vec<(Var, String)>,
}

fn lookup(names: &[(Var, String)], var: Var) -> String {
    names.iter().find(|entry| entry.0 == var).expect("each variable of the loops has a name").1.clone()
}

impl C {
    fn name(&self, var: Var) -> String {
        lookup(&self.names, var)
    }

    fn int(&self, value: &Int) -> String {
        c::int(value, &|var| self.name(var))
    }
}

impl Dialect for C {
    fn start_and_test(&self, var: Var, lower: &Int, upper: &Int) -> String {
        let (name, last) = (self.name(var), lookup(&self.lasts, var));
        format!("{TYPE} {name} = {}, {last} = {}; {name} <= {last}", self.int(lower), self.int(upper))
    }

    fn cond(&self, cond: &Cond) -> String {
        c::cond(cond, &|var| self.name(var))
    }

    /// A macro may not put its arguments in parentheses.
    fn argument(&self, value: &Int) -> String {
        match self.int(value) {
            text if text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') => text,
            text => format!("({text})"),
        }
    }
}
