//! The text form of the loop IR, at any stage: pseudo-C, with `%3` for a value and `r3` for a slot.

use std::fmt::{self, Display, Formatter};

use tessel_model::arith::{Cond, Named, Var};
use tessel_model::text::expr_to_string;
use tessel_model::{Access, Node, Op, Statement, Type};
use tessel_transform::schedule::outline::statement_to_string;

use super::{Abreast, Evaluation, Fit, Instance, Instruction, LANE, Program, Slot, Span, Step, Value};

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for scratch in &self.scratch {
            let cells = Access { array: scratch.array, subscripts: scratch.extents.clone() };
            writeln!(out, "scratch {};", self.access(&cells))?;
        }
        self.list(out, &self.steps, 0)
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "%{}", self.id)
    }
}

impl Display for Slot {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "r{}", self.0.id)
    }
}

impl Program {
    fn show<T>(&self, value: &T) -> String
    where
        for<'a> Named<'a, T>: Display,
    {
        let name = |var| match var {
            LANE => "lane".into(),
            Var::Param(index) => self.scop.params[index].clone(),
            _ => var.to_string(),
        };
        Named(value, &name).to_string()
    }

    fn access(&self, access: &Access) -> String {
        access
            .subscripts
            .iter()
            .fold(self.scop[access.array].name.clone(), |text, value| format!("{text}[{}]", self.show(value)))
    }

    fn span(&self, Span { var, lower, upper, step }: &Span) -> String {
        let step = if *step == 1 { "++".into() } else { format!(" += {step}") };
        format!("for ({var} = {}; {var} <= {}; {var}{step})", self.show(lower), self.show(upper))
    }

    fn statement(&self, statement: &Statement) -> String {
        statement_to_string(&self.scop, statement, &|value| self.show(value))
    }

    fn list(&self, out: &mut Formatter, steps: &[Step], depth: usize) -> fmt::Result {
        steps.iter().try_for_each(|step| self.step(out, step, depth))
    }

    fn braces(&self, out: &mut Formatter, head: &str, body: &[Step], depth: usize) -> fmt::Result {
        writeln!(out, "{:indent$}{head} {{", "", indent = 2 * depth)?;
        self.list(out, body, depth + 1)?;
        writeln!(out, "{:indent$}}}", "", indent = 2 * depth)
    }

    fn step(&self, out: &mut Formatter, step: &Step, depth: usize) -> fmt::Result {
        let line = match step {
            Step::Let(var, value) => format!("{var} = {};", self.show(value)),
            Step::Load(var, cell) => format!("{var} = {};", self.access(cell)),
            Step::Await(cell, value) => format!("wait until {} >= {};", self.access(cell), self.show(value)),
            Step::Publish(cell, value) => format!("publish {} = {};", self.access(cell), self.show(value)),
            Step::Prefetch(cell) => format!("prefetch {};", self.access(cell)),
            Step::Run(statement) => self.statement(statement),
            Step::Lanes(instance) => self.instance(instance),
            Step::Define(value, instruction) => {
                format!("{} {value} = {};", type_of(value), self.instruction(instruction))
            }
            Step::Set(slot, value) => format!("{slot} = {value};"),
            Step::Store { cells, value, mask } => format!("{} = {value}{};", self.cells(cells), masked(*mask)),
            Step::GoOnIf(test) => format!("if (not {test}) break;"),
            Step::Locate(_) => return Ok(()),
            Step::For(each) => return self.braces(out, &self.span(&each.span), &each.body, depth),
            Step::Abreast(block) => return self.braces(out, &self.block(block), &block.body, depth),
            Step::When(test, then) => return self.braces(out, &format!("if ({test})"), then, depth),
            Step::If { cond, then, otherwise } => {
                self.braces(out, &format!("if ({})", self.show(cond)), then, depth)?;
                return if otherwise.is_empty() { Ok(()) } else { self.braces(out, "else", otherwise, depth) };
            }
            Step::Parallel { setup, each, .. } => {
                if !setup.is_empty() {
                    self.braces(out, "each thread", setup, depth)?;
                }
                return self.braces(out, &format!("parallel {}", self.span(&each.span)), &each.body, depth);
            }
        };
        writeln!(out, "{:indent$}{line}", "", indent = 2 * depth)
    }

    fn block(&self, Abreast { var, first, points, lanes, fit, .. }: &Abreast) -> String {
        let kind = if *lanes == 1 { "unroll".into() } else { format!("vector{lanes}") };
        let fit = match fit {
            Fit::Whole => String::new(),
            Fit::Overlapping(last) => format!(", overlapping at {}", self.show(last)),
            Fit::Clamped(last) => format!(", clamped to {}", self.show(last)),
            Fit::Masked(last) => format!(", masked past {}", self.show(last)),
        };
        format!("{kind} ({var} = {} .. {}{fit})", self.show(first), self.show(&(first.clone() + (points - 1))))
    }

    fn instance(&self, Instance { statement, lanes, tail, mask, .. }: &Instance) -> String {
        let on = tail.clone() & mask.clone();
        let on = if on == Cond::TRUE { String::new() } else { format!(" where {}", self.show(&on)) };
        format!("x{lanes}{on}: {}", self.statement(statement))
    }

    fn cells(&self, cells: &[Access]) -> String {
        self.access(&cells[0]) + if cells.len() > 1 { ".." } else { "" }
    }

    fn instruction(&self, instruction: &Instruction) -> String {
        match instruction {
            Instruction::Zero => "0".into(),
            Instruction::Arbitrary => "anything".into(),
            Instruction::Index(value) => self.show(value),
            Instruction::Test(cond) => self.show(cond),
            Instruction::Load { cells, mask } => self.cells(cells) + &masked(*mask),
            Instruction::LoadAt(address) => format!("*{address}.."),
            Instruction::Get(slot) => slot.to_string(),
            Instruction::Evaluate(evaluation) => self.evaluation(evaluation),
            Instruction::Select(mask, then, otherwise) => format!("{mask} ? {then} : {otherwise}"),
            Instruction::And(a, b) => format!("{a} and {b}"),
            Instruction::Freeze(mask) => format!("freeze({mask})"),
            Instruction::Any(mask) => format!("any({mask})"),
            Instruction::FirstOn { value, mask } => format!("first({value}{})", masked(Some(*mask))),
            Instruction::Splat(value) => format!("splat({value})"),
            Instruction::Lane(vector, lane) => format!("{vector}.{lane}"),
            Instruction::WithLane(vector, value, lane) => format!("{vector} with {value} in lane {lane}"),
            Instruction::Shuffle(a, b, picks) => format!("shuffle({a}, {b}, {picks:?})"),
        }
    }

    /// Each given node is spelled as the index of a local that is named after its value.
    fn evaluation(&self, evaluation: &Evaluation) -> String {
        let stand_in = |value: Value| Node::new(value.ty, Op::Index((value.id as i64).into()), []);
        let mut part = tessel_model::Expr::default();
        let mut copies = std::collections::BTreeMap::new();
        for id in evaluation.nodes() {
            let node = &evaluation.expr[id];
            let copy =
                || Node { operands: node.operands.iter().map(|operand| copies[operand]).collect(), ..node.clone() };
            let copy = part.push(evaluation.given(id).map_or_else(copy, stand_in));
            copies.insert(id, copy);
        }
        expr_to_string(&part.rooted_at(copies[&evaluation.root]), &|node| match &node.op {
            Op::Index(id) => format!("%{id}"),
            Op::Input(input) => self.scop[*input].name.clone(),
            _ => String::new(),
        })
    }
}

fn masked(mask: Option<Value>) -> String {
    mask.map_or_else(String::new, |mask| format!(" where {mask}"))
}

fn type_of(value: &Value) -> String {
    let element = match value.ty {
        Type::Int(bits) => format!("i{bits}"),
        Type::F32 => "f32".into(),
        Type::F64 => "f64".into(),
    };
    if value.lanes == 1 { element } else { format!("{element}x{}", value.lanes) }
}
