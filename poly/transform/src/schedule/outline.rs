//! A schedule as short pseudo-C in the user's names: the loops and statements, without the upkeep of buffers.

use std::collections::BTreeMap;

use tessel_model::arith::{Int, Named, Var};
use tessel_model::isl::{self, Ast};
use tessel_model::text::expr_to_string;
use tessel_model::{Access, Node, Op, Result, Scop, Statement, StatementId};

use super::{Axis, Kernel, Threads, Tree, Width};

/// Tiles start at multiples of their sizes here, which the plan may not follow.
pub fn outline(scop: &Scop, schedule: &Tree) -> Result<String> {
    let times: Vec<_> = scop.statement_ids().map(|id| Clock { scop, id, ticks: Vec::new() }.read(schedule)).collect();
    let domains = scop.statements.iter().zip(&times).map(|(statement, time)| {
        (statement.domain.clone(), statement.depth(), time.iter().map(|tick| tick.value.clone()).collect())
    });
    let loops = isl::scan(&domains.collect::<Vec<_>>(), &scop.context, 0)?;
    let mut writer = Writer { scop, times, names: BTreeMap::new(), text: String::new() };
    writer.node(&loops, 0);
    Ok(writer.text)
}

/// One dimension of a statement's time, and how to call a loop over it.
#[derive(Default)]
struct Tick {
    value: Int,
    name: String,
    note: String,
}

struct Clock<'a> {
    scop: &'a Scop,
    id: StatementId,
    ticks: Vec<Tick>,
}

impl Clock<'_> {
    fn read(mut self, tree: &Tree) -> Vec<Tick> {
        self.descend(tree);
        for value in self.scop.original_time(self.id) {
            self.ticks.push(Tick { name: self.stem(&value), value, note: String::new() });
        }
        self.ticks
    }

    fn descend(&mut self, tree: &Tree) {
        match tree {
            Tree::Sequence(parts) => {
                let position = parts.iter().position(|part| part.statements().contains(&self.id));
                let position = position.expect("a scheduled statement");
                self.ticks.push(Tick { value: (position as i64).into(), ..Tick::default() });
                self.descend(&parts[position]);
            }
            Tree::Loop(inner) => {
                let note = match inner.threads {
                    Threads::One => String::new(),
                    Threads::Parallel => "on several threads".into(),
                    Threads::Wavefront => "on several threads, as a wavefront".into(),
                    Threads::Abreast(Width { points, lanes: 1 }) => format!("{points} abreast"),
                    Threads::Abreast(Width { points, lanes }) => format!("{points} abreast, in vectors of {lanes}"),
                };
                self.push(&inner.axis, "_tile", note);
                self.descend(&inner.body);
            }
            Tree::Statements(_) => {}
            Tree::Kernel(kernel) => self.kernel(kernel),
        }
    }

    fn kernel(&mut self, kernel: &Kernel) {
        for (index, axis) in kernel.axes().enumerate() {
            let is_packed = index < kernel.block.len() && kernel.packs(index);
            self.push(axis, "_block", if is_packed { "reads from a packed copy".into() } else { String::new() });
        }
        let is_vector = |index| kernel.vector.filter(|vector| vector.axis == index);
        let mut unrolled: Vec<_> = kernel.axes().enumerate().filter(|(_, axis)| axis.size > 1).collect();
        unrolled.sort_by_key(|&(index, _)| is_vector(index).is_some());
        for (index, axis) in unrolled {
            let note = is_vector(index).map_or("unrolled".into(), |vector| format!("in vectors of {}", vector.lanes));
            self.push(&Axis::new(&axis.row, 1), "", note);
        }
    }

    fn push(&mut self, axis: &Axis, suffix: &str, note: String) {
        let row = &axis.row[&self.id];
        let name = self.stem(row) + if axis.size > 1 { suffix } else { "" };
        self.ticks.push(Tick { value: row.clone().floor_div(axis.size) * axis.size, name, note });
    }

    /// `i` for a counter, `ti` for a skew of `t` and `i`.
    fn stem(&self, row: &Int) -> String {
        let loops = self.scop[self.id].loops.iter().enumerate();
        loops.filter(|&(depth, _)| row.uses(Var::Counter(depth))).map(|(_, &id)| self.scop[id].name.as_str()).collect()
    }
}

struct Writer<'a> {
    scop: &'a Scop,
    times: Vec<Vec<Tick>>,
    /// Of the enclosing loops.
    names: BTreeMap<Var, String>,
    text: String,
}

impl Writer<'_> {
    fn node(&mut self, node: &Ast, depth: usize) {
        match node {
            Ast::Block(parts) => parts.iter().for_each(|part| self.node(part, depth)),
            Ast::For { var, lower, upper, step, body } => {
                let (name, note) = self.label(*var, body);
                let next = if *step == 1 { "++".into() } else { format!(" += {step}") };
                let (lower, end) = (self.show(lower), self.show(&past(upper)));
                self.names.insert(*var, name.clone());
                self.nested(&format!("for ({name} = {lower}; {name} < {end}; {name}{next})"), &note, body, depth);
                self.names.remove(var);
            }
            Ast::If { cond, then, otherwise } => {
                self.nested(&format!("if ({})", self.show(cond)), "", then, depth);
                if !visited(otherwise).is_empty() {
                    self.nested("else", "", otherwise, depth);
                }
            }
            Ast::Visit { index, counters } => {
                let place = |var| if let Var::Counter(depth) = var { Some(counters[depth].clone()) } else { None };
                self.line(&self.statement(&self.scop.statements[*index].substitute(&place)), depth);
            }
        }
    }

    fn nested(&mut self, head: &str, note: &str, body: &Ast, depth: usize) {
        let braces = matches!(body, Ast::Block(_) | Ast::If { .. });
        let comment = if note.is_empty() { String::new() } else { format!("  // {note}") };
        self.line(&format!("{head}{}{comment}", if braces { " {" } else { "" }), depth);
        self.node(body, depth + 1);
        if braces {
            self.line("}", depth);
        }
    }

    fn line(&mut self, text: &str, depth: usize) {
        self.text += &format!("{}{text}\n", "  ".repeat(depth));
    }

    /// A name that no enclosing loop has, and the loop's note.
    fn label(&self, var: Var, body: &Ast) -> (String, String) {
        let Var::Local(dimension) = var else { unreachable!("isl's loops count in locals") };
        let mut ticks = visited(body).into_iter().filter_map(|index| self.times[index].get(dimension));
        let (stem, note) =
            ticks.find(|tick| !tick.name.is_empty()).map_or(("step", ""), |tick| (&tick.name, &tick.note));
        let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
        let is_free = |name: &String| !self.names.values().chain(&self.scop.params).any(|taken| taken == name);
        (names.find(is_free).expect("there is no last number"), note.into())
    }

    fn show<T>(&self, value: &T) -> String
    where
        for<'a> Named<'a, T>: std::fmt::Display,
    {
        let name = |var| if let Var::Param(index) = var { &self.scop.params[index] } else { &self.names[&var] }.clone();
        Named(value, &name).to_string()
    }

    fn statement(&self, statement: &Statement) -> String {
        statement_to_string(self.scop, statement, &|value| self.show(value))
    }
}

/// A statement as pseudo-C, where `show` spells each subscript.
pub fn statement_to_string(scop: &Scop, statement: &Statement, show: &dyn Fn(&Int) -> String) -> String {
    let cell = |access: &Access| {
        access.subscripts.iter().fold(scop[access.array].name.clone(), |text, value| format!("{text}[{}]", show(value)))
    };
    let leaf = |node: &Node| match &node.op {
        Op::Read(access) => cell(access),
        Op::Input(input) => scop[*input].name.clone(),
        Op::Index(value) => format!("({})", show(value)),
        _ => String::new(),
    };
    let test = statement.predicate.as_ref().map(|predicate| format!("if ({}) ", expr_to_string(predicate, &leaf)));
    format!("{}{} = {};", test.unwrap_or_default(), cell(&statement.write), expr_to_string(&statement.value, &leaf))
}

/// An inclusive bound as an exclusive one: `min(n, i + 8)` reads better than `min(n - 1, i + 7) + 1`.
fn past(upper: &Int) -> Int {
    match upper.terms().collect::<Vec<_>>()[..] {
        [(tessel_model::arith::Atom::Min(parts), 1)] => {
            Int::minimum(parts.iter().map(|part| past(part) + upper.constant()))
        }
        _ => upper.clone() + 1,
    }
}

fn visited(node: &Ast) -> Vec<usize> {
    match node {
        Ast::Block(parts) => parts.iter().flat_map(visited).collect(),
        Ast::For { body, .. } => visited(body),
        Ast::If { then, otherwise, .. } => [visited(then), visited(otherwise)].concat(),
        Ast::Visit { index, .. } => vec![*index],
    }
}
