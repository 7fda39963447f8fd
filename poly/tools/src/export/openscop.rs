//! The OpenScop file format: the core part with statement bodies, and the extensions `scatnames` and `arrays`.

use tessel_model::arith::Int;
use tessel_model::{Result, Scop, StatementId};

use super::{Relation, accesses, c, with_line};

/// `times` are the statements' scatterings.
pub fn write(scop: &Scop, times: &[Vec<Int>]) -> Result<String> {
    let mut out = format!("<OpenScop>\n\n# Language\nC\n\nCONTEXT\n{}\n", Relation::context(scop).openscop()?);
    out += &match scop.params.join(" ").as_str() {
        "" => "# No parameter names\n0\n".into(),
        names => format!("# Parameter names\n1\n<strings>\n{names}\n</strings>\n"),
    };
    out += &format!("\n# Number of statements\n{}\n", scop.statements.len());
    for id in scop.statement_ids() {
        out += &statement(scop, id, &times[id.0])?;
    }
    Ok(out + &time_names(scop) + &array_names(scop) + "\n</OpenScop>\n")
}

fn statement(scop: &Scop, id: StatementId, time: &[Int]) -> Result<String> {
    let statement = &scop[id];
    let mut relations = vec![
        ("DOMAIN", Relation::domain(scop, id)),
        ("SCATTERING", Relation::function(scop, id, "", "t", time.into())),
    ];
    for (kind, access) in accesses(statement) {
        let cell = [&[Int::from(access.array.0 as i64 + 1)], &access.subscripts[..]].concat();
        relations.push((kind, Relation::function(scop, id, "", "d", cell)));
    }
    let mut out = format!("\n# ======== {}\n# Number of relations\n{}\n", with_line(scop, id), relations.len());
    for (kind, relation) in relations {
        out += &format!("\n{kind}\n{}", relation.openscop()?);
    }
    let counters: Vec<_> = statement.loops.iter().map(|&id| scop[id].name.as_str()).collect();
    let names = if counters.is_empty() { String::new() } else { counters.join(" ") + "\n" };
    let body = c::statement(scop, statement);
    Ok(out + &format!("\n# Number of extensions\n1\n<body>\n{}\n{names}{body}\n</body>\n", counters.len()))
}

/// Names for the generated loops that hide none of the SCoP's own.
fn time_names(scop: &Scop) -> String {
    let depth = scop.statements.iter().map(|statement| statement.depth()).max().unwrap_or(0);
    let (arrays, inputs) = (scop.arrays.iter().map(|array| &array.name), scop.inputs.iter().map(|input| &input.name));
    let mut taken: Vec<_> = scop.params.iter().chain(arrays).chain(inputs).cloned().collect();
    let names: Vec<_> = (1..=2 * depth + 1).map(|dim| super::identifier(&format!("t{dim}"), &mut taken)).collect();
    format!("\n<scatnames>\n{}\n</scatnames>\n", names.join(" "))
}

fn array_names(scop: &Scop) -> String {
    let items: String = scop.array_ids().map(|id| format!("{} {}\n", id.0 + 1, scop[id].name)).collect();
    format!("\n<arrays>\n{}\n{items}</arrays>\n", scop.arrays.len())
}
