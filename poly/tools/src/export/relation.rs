//! A relation in isl's notation and as constraint matrices.

use std::fmt::Write;

use tessel_model::arith::{Atom, Cond, Int, Named, Var};
use tessel_model::{Result, Scop, StatementId, isl};

use super::{counters, statement_name};

/// In `cond`, the inputs are the first counters and the outputs follow.
pub struct Relation<'a> {
    params: &'a [String],
    input: Option<Tuple>,
    output: Option<Tuple>,
    cond: Cond,
    /// The outputs as functions of the inputs, if they are known to be.
    values: Option<Vec<Int>>,
}

struct Tuple {
    name: String,
    dims: Vec<String>,
}

/// Constraints that are linear in counters, parameters and `locals` existential `Var::Local`s.
struct Polyhedron {
    locals: usize,
    constraints: Vec<Cond>,
}

impl Tuple {
    fn of(scop: &Scop, id: StatementId, suffix: &str) -> Self {
        Self {
            name: statement_name(id),
            dims: scop[id].loops.iter().map(|&id| scop[id].name.clone() + suffix).collect(),
        }
    }
}

impl<'a> Relation<'a> {
    pub fn context(scop: &'a Scop) -> Self {
        Self { params: &scop.params, input: None, output: None, cond: scop.context.clone(), values: None }
    }

    pub fn domain(scop: &'a Scop, id: StatementId) -> Self {
        Self { output: Some(Tuple::of(scop, id, "")), cond: scop[id].domain.clone(), ..Self::context(scop) }
    }

    /// From a statement's counters to the tuple `name` of `values`, whose dimensions are numbered after `letter`.
    pub fn function(scop: &'a Scop, id: StatementId, name: &str, letter: &str, values: Vec<Int>) -> Self {
        let output =
            Tuple { name: name.into(), dims: (1..=values.len()).map(|dim| format!("{letter}{dim}")).collect() };
        let cond = Cond::all(
            values.iter().zip(counters(scop[id].depth(), values.len())).map(|(value, dim)| value.clone().equals(dim)),
        );
        Self {
            params: &scop.params,
            input: Some(Tuple::of(scop, id, "")),
            output: Some(output),
            cond,
            values: Some(values),
        }
    }

    pub fn pairs(scop: &'a Scop, source: StatementId, sink: StatementId, cond: Cond) -> Self {
        Self {
            input: Some(Tuple::of(scop, source, "")),
            output: Some(Tuple::of(scop, sink, "'")),
            cond,
            ..Self::context(scop)
        }
    }

    fn inputs(&self) -> usize {
        self.input.as_ref().map_or(0, |tuple| tuple.dims.len())
    }

    fn outputs(&self) -> usize {
        self.output.as_ref().map_or(0, |tuple| tuple.dims.len())
    }

    fn name(&self, var: Var) -> String {
        match var {
            Var::Counter(at) => {
                self.input.iter().chain(&self.output).flat_map(|tuple| &tuple.dims).nth(at).cloned().unwrap_or_default()
            }
            Var::Param(index) => self.params[index].clone(),
            Var::Local(index) => format!("e{}", index + 1),
        }
    }

    pub fn isl(&self) -> Result<String> {
        let name = |var| self.name(var);
        let tuple = |tuple: &Tuple, dims: &[String]| format!("{}[{}]", tuple.name, dims.join(", "));
        let input = self.input.as_ref().map_or(String::new(), |input| tuple(input, &input.dims) + " -> ");
        let output = match (&self.output, &self.values) {
            (Some(output), Some(values)) => {
                tuple(output, &values.iter().map(|value| Named(value, &name).to_string()).collect::<Vec<_>>())
            }
            (output, _) => {
                let output = output.as_ref().map_or(String::new(), |output| tuple(output, &output.dims) + " ");
                format!("{output}: {}", Named(&Cond::any(self.disjuncts()?), &name))
            }
        };
        Ok(format!("[{}] -> {{ {input}{output} }}\n", self.params.join(", ")))
    }

    /// The columns are the inputs, the outputs, any existentials, the parameters and the constant.
    pub fn polylib(&self) -> Result<String> {
        let dims: Vec<_> = (0..self.inputs() + self.outputs()).collect();
        self.matrices(&dims, |_| String::new())
    }

    /// The outputs come before the inputs, and the header gives the number of each kind of column.
    pub fn openscop(&self) -> Result<String> {
        let (inputs, outputs) = (self.inputs(), self.outputs());
        let dims: Vec<_> = (inputs..inputs + outputs).chain(0..inputs).collect();
        self.matrices(&dims, |locals| format!(" {outputs} {inputs} {locals} {}", self.params.len()))
    }

    fn matrices(&self, dims: &[usize], more_sizes: impl Fn(usize) -> String) -> Result<String> {
        let parts = self.disjuncts()?;
        let mut out =
            if parts.len() == 1 { String::new() } else { format!("{}  # polyhedra in the union\n", parts.len()) };
        for Polyhedron { locals, constraints } in parts.into_iter().map(Polyhedron::of) {
            let (dims, params) = (dims.iter().copied().map(Var::Counter), (0..self.params.len()).map(Var::Param));
            let columns: Vec<_> = dims.chain((0..locals).map(Var::Local)).chain(params).collect();
            let _ = writeln!(out, "{} {}{}", constraints.len(), columns.len() + 2, more_sizes(locals));
            out += &self.table(&columns, &constraints);
        }
        Ok(out)
    }

    fn table(&self, columns: &[Var], constraints: &[Cond]) -> String {
        let names = columns.iter().map(|&var| self.name(var));
        let mut rows =
            vec![(["# e/i".into()].into_iter().chain(names).chain(["1".into()]).collect::<Vec<_>>(), String::new())];
        for constraint in constraints {
            let (Cond::Zero(value) | Cond::NonNegative(value)) = constraint else {
                unreachable!("a polyhedron is flat")
            };
            let kind = i64::from(matches!(constraint, Cond::NonNegative(_)));
            let numbers =
                [kind].into_iter().chain(columns.iter().map(|&var| value.coefficient(var))).chain([value.constant()]);
            rows.push((
                numbers.map(|number| number.to_string()).collect(),
                format!("  # {}", Named(constraint, &|var| self.name(var))),
            ));
        }
        let width = |column: usize| rows.iter().map(|row| row.0[column].len()).max().unwrap_or(0).max(2);
        let line = |(cells, comment): &(Vec<String>, String)| {
            let cells: Vec<_> =
                cells.iter().enumerate().map(|(column, cell)| format!("{cell:>0$}", width(column))).collect();
            format!("{}{comment}\n", cells.join(" "))
        };
        rows.iter().map(line).collect()
    }

    /// One or more disjoint conjunctions whose only atoms are variables and quotients.
    /// What already has that form stays as it is, since tools expect one equation for each output, in order.
    fn disjuncts(&self) -> Result<Vec<Cond>> {
        let is_flat =
            |part: &Cond| matches!(part, Cond::Zero(value) | Cond::NonNegative(value) if has_one_piece(value));
        if self.cond.clone().into_conjuncts().iter().all(is_flat) {
            return Ok(vec![self.cond.clone()]);
        }
        let set =
            isl::to_set(&self.cond, self.inputs() + self.outputs())?.coalesce()?.compute_divs()?.make_disjoint()?;
        let parts = isl::set_to_cond(&set)?.into_disjuncts();
        Ok(if parts.is_empty() { vec![Cond::NonNegative((-1).into())] } else { parts })
    }
}

fn has_one_piece(value: &Int) -> bool {
    value.terms().all(|(atom, _)| match atom {
        Atom::Floor(inner, _) => has_one_piece(inner),
        other => matches!(other, Atom::Var(_)),
    })
}

impl Polyhedron {
    fn of(conjunction: Cond) -> Self {
        let (mut constraints, mut quotients) = (Vec::new(), Vec::new());
        for part in conjunction.into_conjuncts() {
            constraints.push(match part {
                Cond::Zero(value) => Cond::Zero(linear(&value, &mut quotients)),
                Cond::NonNegative(value) => Cond::NonNegative(linear(&value, &mut quotients)),
                _ => unreachable!("a disjunct is flat"),
            });
        }
        for (index, (numerator, divisor)) in quotients.iter().enumerate() {
            let remainder = numerator.clone() - Int::local(index) * *divisor;
            constraints.extend(remainder.within(0, divisor - 1).into_conjuncts());
        }
        Self { locals: quotients.len(), constraints }
    }
}

/// `value` with a local for each quotient, which `quotients` defines by its numerator and divisor.
fn linear(value: &Int, quotients: &mut Vec<(Int, i64)>) -> Int {
    let terms = value.terms().map(|(atom, factor)| {
        let Atom::Floor(inner, divisor) = atom else { return Int::from(atom.clone()) * factor };
        let quotient = (linear(inner, quotients), *divisor);
        if !quotients.contains(&quotient) {
            quotients.push(quotient.clone());
        }
        Int::local(quotients.iter().take_while(|known| **known != quotient).count()) * factor
    });
    terms.sum::<Int>() + value.constant()
}
