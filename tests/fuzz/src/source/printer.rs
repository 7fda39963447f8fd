//! What the three languages write alike: the list of parameters, integer expressions and subscripts.

use crate::affine::{Affine, NAMES, SIZES};
use crate::layout::{Length, Shapes};
use crate::program::{Access, ArrayId, Clamp, Language, Layout, Loop, Operator, Program, Segment, Subscript, Type};

pub struct Printer<'a> {
    pub program: &'a Program,
    pub shapes: Shapes,
    /// What goes before the name of a parameter.
    pub prefix: &'static str,
    /// The text of each size and counter.
    names: Vec<String>,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program) -> Self {
        let prefix = if program.style.in_struct { "x->" } else { "" };
        let name = |(at, name): (usize, &&str)| match (program.style.constant_sizes.get(at), program.calls.first()) {
            (Some(true), Some(call)) => call.sizes[at].to_string(),
            (Some(_), _) => format!("{prefix}{name}"),
            (None, _) => name.to_string(),
        };
        Self { program, shapes: Shapes::of(program), prefix, names: NAMES.iter().enumerate().map(name).collect() }
    }

    /// The name of each, and its place among a call's values. Those are the sizes, the lengths that are arguments,
    /// and then each array's number of rows and of elements.
    pub fn integer_parameters(&self) -> Vec<(String, usize)> {
        let sizes = NAMES[..SIZES].iter().map(|name| name.to_string());
        let lengths = self.length_arguments().into_iter().map(|(id, dimension)| length_name(id, dimension));
        sizes.chain(lengths).zip(0..).collect()
    }

    /// The places of an array's number of rows and of elements among a call's values.
    pub fn extent_values(&self, id: ArrayId) -> (usize, usize) {
        let first = self.integer_parameters().len() + 2 * id.0;
        (first, first + 1)
    }

    /// The dimensions whose lengths are arguments.
    pub fn length_arguments(&self) -> Vec<(ArrayId, usize)> {
        let needs_lengths = |&id: &ArrayId| self.layout(id) != Layout::Rows || self.program.language != Language::C;
        let dimensions = |id| (1..self.program.array(id).rank).map(move |dimension| (id, dimension));
        let is_argument =
            |&(id, dimension): &(ArrayId, usize)| self.shapes.lengths[id.0][dimension] == Length::Argument;
        self.array_parameters().filter(needs_lengths).flat_map(dimensions).filter(is_argument).collect()
    }

    pub fn array_parameters(&self) -> impl Iterator<Item = ArrayId> {
        self.program.array_ids().filter(|&id| self.program.is_used(id) && self.layout(id) != Layout::Local)
    }

    pub fn local_arrays(&self) -> impl Iterator<Item = ArrayId> {
        self.program.array_ids().filter(|&id| self.program.is_used(id) && self.layout(id) == Layout::Local)
    }

    /// How an array is written. Neither a struct nor Rust can hold a variable-length array, and only matrices have
    /// tables of rows.
    pub fn layout(&self, id: ArrayId) -> Layout {
        let (array, language) = (self.program.array(id), self.program.language);
        match array.layout {
            Layout::Local => Layout::Local,
            _ if array.rank == 0 => Layout::Flat,
            Layout::Variable if self.program.style.in_struct || language == Language::Rust => Layout::Flat,
            Layout::Rows if array.rank != 2 && language != Language::Fortran => Layout::Flat,
            layout => layout,
        }
    }

    pub fn length(&self, id: ArrayId, dimension: usize) -> String {
        match self.shapes.lengths[id.0][dimension] {
            Length::Argument => format!("{}{}", self.prefix, length_name(id, dimension)),
            Length::Known(length) => self.affine(length),
        }
    }

    pub fn affine(&self, value: Affine) -> String {
        value.text(&self.names)
    }

    /// `difference RELATION 0`, with nothing subtracted on either side.
    pub fn compare(&self, difference: Affine, relation: &str) -> String {
        let (left, right) = difference.sides();
        format!("{} {relation} {}", self.affine(left), self.affine(right))
    }

    /// The subscripts of an access, the slowest dimension first.
    pub fn subscripts(&self, access: &Access) -> impl Iterator<Item = String> {
        self.program.stored_order(access).map(|subscript| self.subscript(subscript))
    }

    pub fn subscript(&self, subscript: Subscript) -> String {
        let mut text = self.affine(subscript.value);
        if subscript.divisor != 1.into() {
            text = format!("{} / {}", grouped(text), grouped(self.affine(subscript.divisor)));
        }
        let mut text = match subscript.modulus.map(|modulus| self.affine(modulus)) {
            Some(modulus) if self.program.language == Language::Fortran => format!("mod({text}, {modulus})"),
            Some(modulus) => format!("{} % {}", grouped(text), grouped(modulus)),
            None => text,
        };
        if let Some(Clamp { margin, length }) = subscript.clamp {
            let (min, max) = if self.program.language == Language::C { ("MIN", "MAX") } else { ("min", "max") };
            text = format!("{min}({max}({text}, {margin}) - {margin}, {})", self.affine(length - 1));
        }
        subscript.table.map_or(text.clone(), |table| self.byte(table, &text))
    }

    /// The byte at a place in a table, from 0 to 255 and in the type of the sizes.
    fn byte(&self, table: ArrayId, at: &str) -> String {
        let (name, integer) = (format!("{}a{}", self.prefix, table.0), self.program.style.size_type);
        match self.program.language {
            Language::C => format!("({}){name}[{at}]", integer.name()),
            Language::Fortran => format!("iand(int({name}({at} + 1), {0}), 255_{0})", integer.bytes()),
            Language::Rust if integer == Type::U64 => format!("({name}[({at}) as usize] as usize)"),
            Language::Rust => format!("({name}[({at}) as usize] as {})", integer.name()),
        }
    }

    /// The bounds of a loop whose start is not affine. `text` writes an affine value in terms of the counters.
    pub fn irregular_bounds(&self, nest: &Loop, text: impl Fn(Affine) -> String) -> Option<(String, String)> {
        if let Some(Segment { table, at }) = nest.segment {
            return Some((self.byte(table, &text(at)), self.byte(table, &text(at + 1))));
        }
        let (phase, step) = (text(nest.phase?), nest.step);
        let offset = match self.program.language {
            Language::Fortran => format!("mod({phase}, {step})"),
            Language::C | Language::Rust => format!("({phase}) % {step}"),
        };
        Some((format!("{} + {offset}", text(nest.lower[0])), text(nest.upper[0])))
    }

    /// How far a loop that counts upward goes in each iteration.
    pub fn step(&self, nest: &Loop) -> String {
        self.affine(nest.stride.unwrap_or(nest.step.into()))
    }

    pub fn flat_subscript(&self, access: &Access) -> String {
        self.flatten(access.array, self.subscripts(access))
    }

    /// `(i * a_1 + j) * a_2 + k` of `i`, `j` and `k`.
    pub fn flatten(&self, id: ArrayId, mut subscripts: impl Iterator<Item = String>) -> String {
        let first = subscripts.next().unwrap_or("0".into());
        subscripts.zip(1..).fold(first, |outer, (inner, dimension)| {
            format!("{} * {} + {}", grouped(outer), grouped(self.length(id, dimension)), grouped(inner))
        })
    }
}

fn length_name(id: ArrayId, dimension: usize) -> String {
    format!("a{}_{dimension}", id.0)
}

pub fn grouped(text: String) -> String {
    if text.contains(' ') { format!("({text})") } else { text }
}

/// `f(f(a, b), c)`.
pub fn nested_calls(function: &str, operands: impl Iterator<Item = String>) -> String {
    operands.reduce(|a, b| format!("{function}({a}, {b})")).expect("at least one operand")
}

/// The digits of a floating-point constant.
pub fn fraction(constant: i64) -> String {
    format!("{:?}", (constant * 12) as f64 / 100.0)
}

/// An infix operator. Floats have no bits to combine, and are added instead.
pub fn symbol(operator: Operator, ty: Type) -> &'static str {
    match operator {
        Operator::And | Operator::Or | Operator::Xor if ty.is_float() => "+",
        Operator::Add => "+",
        Operator::Sub => "-",
        Operator::Mul => "*",
        Operator::Div => "/",
        Operator::And => "&",
        Operator::Or => "|",
        Operator::Xor => "^",
        Operator::Min | Operator::Max => unreachable!("{operator:?} is written as a call"),
    }
}
