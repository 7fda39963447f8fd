//! A kernel in safe Rust: ranges, and slices with all their bounds checks. Integers wrap, as in any release build.

use super::printer::{Printer, fraction, grouped, nested_calls, symbol};
use crate::affine::{Affine, NAMES, SIZES};
use crate::program::{
    Access, ArrayId, Condition, Expr, Function, Layout, Loop, Operator, Scratch, Statement, Subscript, Type,
};
use std::ops::Deref;

pub const PRELUDE: &str = "#![allow(warnings, arithmetic_overflow, overflowing_literals, unconditional_panic)]
use std::slice::from_raw_parts_mut;
fn min<T: PartialOrd>(a: T, b: T) -> T { if a < b { a } else { b } }
fn max<T: PartialOrd>(a: T, b: T) -> T { if a > b { a } else { b } }
";

/// In one loop.
const MOST_ITERATORS: usize = 2;

pub struct Rust<'a> {
    printer: &'a Printer<'a>,
    /// The cells that iterators hand to the loop's body, as `x0`, `x1` and so on.
    items: Vec<Access>,
}

impl<'a> Deref for Rust<'a> {
    type Target = Printer<'a>;
    fn deref(&self) -> &Printer<'a> {
        self.printer
    }
}

impl<'a> Rust<'a> {
    pub fn new(printer: &'a Printer<'a>) -> Self {
        Self { printer, items: Vec::new() }
    }

    pub fn text(&self) -> String {
        let (name, integer) = (self.program.name(), self.integer());
        let (mut parameters, mut arguments, mut bindings) = (Vec::new(), Vec::new(), String::new());
        for (parameter, at) in self.integer_parameters() {
            parameters.push(format!("{parameter}: {integer}"));
            bindings += &format!("    let {parameter} = *values.add({at}) as {integer};\n");
            arguments.push(parameter);
        }
        for id in self.array_parameters() {
            let is_written = self.program.is_written(id);
            parameters.push(format!(
                "mut a{}: &'a {}[{}]",
                id.0,
                if is_written { "mut " } else { "" },
                self.row_type(id)
            ));
            arguments.push(self.slice(id));
        }
        let counters = NAMES[SIZES..].iter().map(|name| format!("    let {name}: {integer} = 0;\n"));
        let locals: String = counters.chain(self.local_arrays().map(|id| self.local(id))).collect();
        let (parameters, arguments, body) =
            (parameters.join(", "), arguments.join(", "), self.block(&self.program.body, 1));
        format!(
            "#[unsafe(no_mangle)]\n#[inline(never)]\npub fn {name}<'a>(alpha: f64, {parameters}) {{\n{locals}{body}}}\n\n\
             #[unsafe(no_mangle)]\n\
             pub unsafe extern \"C\" fn {name}_entry(values: *const usize, arrays: *const *mut u8, alpha: f64) {{\n\
             {bindings}    {name}(alpha, {arguments});\n}}\n"
        )
    }

    /// The type of sizes and counters.
    fn integer(&self) -> String {
        match self.program.style.size_type {
            Type::U64 => "usize".into(),
            other => other.name(),
        }
    }

    /// What a parameter is a slice of.
    fn row_type(&self, id: ArrayId) -> String {
        let element = self.program.array(id).element.name();
        match self.layout(id) {
            Layout::Fixed => self.nested_array(id, 1, element),
            Layout::Rows => format!("&'a mut [{element}]"),
            _ => element,
        }
    }

    /// `[[innermost; 40]; 30]`, from a dimension on.
    fn nested_array(&self, id: ArrayId, first: usize, innermost: String) -> String {
        let dimensions = (first..self.program.array(id).rank).rev();
        dimensions.fold(innermost, |inner, dimension| format!("[{inner}; {}]", self.length(id, dimension)))
    }

    fn slice(&self, id: ArrayId) -> String {
        let (rows, elements) = self.extent_values(id);
        let of = |item: String, length| {
            format!("from_raw_parts_mut(*arrays.add({}) as *mut {item}, *values.add({length}))", id.0)
        };
        let flat = of(self.program.array(id).element.name(), elements);
        match self.layout(id) {
            Layout::Fixed => of(self.row_type(id), rows),
            Layout::Rows => format!("&mut {flat}.chunks_mut({} as usize).collect::<Vec<_>>()", self.length(id, 1)),
            _ => flat,
        }
    }

    fn local(&self, id: ArrayId) -> String {
        let zero = format!("0{}", self.program.array(id).element.name());
        format!("    let mut a{} = {};\n", id.0, self.nested_array(id, 0, zero))
    }

    fn block(&self, block: &[Statement], depth: usize) -> String {
        let indent = "    ".repeat(depth);
        let braced = |block: &[Statement]| format!("{{\n{}{indent}}}", self.block(block, depth + 1));
        let statement = |statement: &Statement| match statement {
            Statement::Assign(target, value) => {
                format!("{} = {};", self.access(target), self.value(value, self.program.array(target.array).element))
            }
            Statement::Loop(nest) => self.for_loop(nest, depth),
            Statement::If(condition, then, otherwise) => {
                let otherwise =
                    if otherwise.is_empty() { String::new() } else { format!(" else {}", braced(otherwise)) };
                format!("if {} {}{otherwise}", self.condition(condition), braced(then))
            }
            Statement::Break => "break;".into(),
            Statement::Swap(a, b) => format!("std::mem::swap(&mut a{}, &mut a{});", a.0, b.0),
        };
        block.iter().map(|each| format!("{indent}{}\n", statement(each))).collect()
    }

    fn for_loop(&self, nest: &Loop, depth: usize) -> String {
        let (indent, items) = ("    ".repeat(depth), self.iterable_reads(nest));
        let (mut pattern, mut iterator) = (self.affine(nest.counter), self.range(nest));
        for (at, item) in items.iter().enumerate() {
            (pattern, iterator) =
                (format!("({pattern}, &x{at})"), format!("({iterator}).zip({})", self.walk(item, nest)));
        }
        // Where the loop is empty, a walk may start beyond its slice.
        let test = if items.is_empty() { String::new() } else { format!("if !({}).is_empty() {{ ", self.range(nest)) };
        let end = if items.is_empty() { "" } else { " }" };
        let birth = nest.scratch.map_or(String::new(), |Scratch { array, length, .. }| {
            let element = self.program.array(array).element.name();
            format!("{indent}    let mut a{} = vec![0{element}; {}];\n", array.0, self.index(self.affine(length)))
        });
        let body = Rust { printer: self.printer, items }.block(&nest.body, depth + 1);
        format!("{test}for {pattern} in {iterator} {{\n{birth}{body}{indent}}}{end}")
    }

    /// The reads of an innermost loop that walk forward through a slice which the kernel does not write.
    fn iterable_reads(&self, nest: &Loop) -> Vec<Access> {
        let is_straight = nest.body.iter().all(|statement| matches!(statement, Statement::Assign(..)));
        let walks = |access: &&Access| {
            let slopes = || access.subscripts.iter().map(|subscript| subscript.value.slope(nest.counter));
            let is_flat = matches!(self.layout(access.array), Layout::Flat | Layout::Dense);
            let goes_forward = slopes().all(|slope| slope >= 0) && slopes().any(|slope| slope > 0);
            is_flat
                && goes_forward
                && access.subscripts.iter().all(Subscript::is_affine)
                && !self.program.is_written(access.array)
        };
        if !(self.program.style.idiomatic && is_straight && nest.is_plain() && nest.lower.len() == 1) {
            return Vec::new();
        }
        nest.body.iter().flat_map(Statement::accesses).filter(walks).take(MOST_ITERATORS).cloned().collect()
    }

    /// An iterator over the cells that an access reads in a loop.
    fn walk(&self, access: &Access, nest: &Loop) -> String {
        let flattened = |part: &dyn Fn(Affine) -> Affine| {
            let subscripts = self.program.stored_order(access).map(|subscript| self.affine(part(subscript.value)));
            self.index(self.flatten(access.array, subscripts))
        };
        let slopes: Vec<_> =
            self.program.stored_order(access).map(|subscript| subscript.value.slope(nest.counter)).collect();
        let cells =
            format!("a{}[{}..].iter()", access.array.0, flattened(&|value| value.with(nest.counter, nest.lower[0])));
        if slopes.last() == Some(&1) && slopes.iter().sum::<i64>() == 1 {
            return cells;
        }
        format!("{cells}.step_by({})", flattened(&|value| value.slope(nest.counter).into()))
    }

    fn index(&self, text: String) -> String {
        if self.program.style.size_type == Type::U64 { text } else { format!("{} as usize", grouped(text)) }
    }

    fn range(&self, nest: &Loop) -> String {
        let integer = self.integer();
        let difference = |a: String, b: String| {
            if self.program.style.is_signed() {
                format!("({a} - {})", grouped(b))
            } else {
                format!("{integer}::saturating_sub({a}, {b})")
            }
        };
        let bound = |bound: &Affine| match bound.sides() {
            (plus, minus) if minus == 0.into() => self.affine(plus),
            (plus, minus) => difference(self.affine(plus), self.affine(minus)),
        };
        let mut lower = nested_calls(&format!("{integer}::max"), nest.lower.iter().map(bound));
        let upper = nested_calls(&format!("{integer}::min"), nest.upper.iter().map(bound));
        if let Some(factor) = nest.remainder_of {
            lower = format!("{upper} - {} % {factor}", difference(upper.clone(), lower));
        }
        let (lower, upper) = self.irregular_bounds(nest, |value| self.affine(value)).unwrap_or((lower, upper));
        // The sum gives a range of two numbers its type.
        let range = format!("0{integer} + {lower}..{upper}");
        match nest.step {
            1 if nest.stride.is_none() => range,
            -1 => format!("({range}).rev()"),
            _ => format!("({range}).step_by({})", self.index(self.step(nest))),
        }
    }

    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::NonNegative(value) => self.compare(*value, ">="),
            Condition::Zero(value) => self.compare(*value, "=="),
            Condition::Remainder(value, modulus, rest) => format!("({}) % {modulus} == {rest}", self.affine(*value)),
            Condition::Less(ty, a, b) => format!("{} < {}", self.value(a, *ty), self.value(b, *ty)),
            Condition::NonZero(ty, a) => format!("{} != 0{}", self.value(a, *ty), ty.name()),
        }
    }

    fn access(&self, access: &Access) -> String {
        if let Some(at) = self.items.iter().position(|item| item == access) {
            return format!("x{at}");
        }
        let index = |text: String| format!("[{}]", self.index(text));
        let subscripts: String = match self.layout(access.array) {
            Layout::Flat | Layout::Dense => index(self.flat_subscript(access)),
            _ => self.subscripts(access).map(index).collect(),
        };
        format!("a{}{subscripts}", access.array.0)
    }

    fn value(&self, value: &Expr, ty: Type) -> String {
        let (name, of) = (ty.name(), |operand| self.value(operand, ty));
        match value {
            Expr::Read(access) if self.program.array(access.array).element == ty => self.access(access),
            Expr::Read(access) => format!("({} as {name})", self.access(access)),
            Expr::Constant(n) if ty.is_float() => format!("{}{name}", fraction(*n)),
            Expr::Constant(n) => format!("{n}{name}"),
            Expr::Alpha if ty.is_float() => format!("(alpha as {name})"),
            Expr::Alpha => format!("((alpha * 2.5) as {name})"),
            Expr::Index(index) => format!("({} as {name})", grouped(self.affine(*index))),
            Expr::Abs(a) if ty.is_float() || ty.is_signed() => format!("{name}::abs({})", of(a)),
            Expr::Abs(a) => of(a),
            Expr::Call(Function::Log, a) if ty.is_float() => format!("{name}::ln({})", of(a)),
            Expr::Call(function, a) if ty.is_float() => format!("{name}::{}({})", function.name(), of(a)),
            Expr::Call(_, a) => format!("({} >> 1)", of(a)),
            Expr::Binary(Operator::Min, a, b) => format!("min({}, {})", of(a), of(b)),
            Expr::Binary(Operator::Max, a, b) => format!("max({}, {})", of(a), of(b)),
            Expr::Binary(Operator::Div, a, b) if !ty.is_float() => format!("({} / (({} & 7) + 1))", of(a), of(b)),
            Expr::Binary(operator, a, b) => format!("({} {} {})", of(a), symbol(*operator, ty), of(b)),
            Expr::Select(all) => {
                format!("(if {} < {} {{ {} }} else {{ {} }})", of(&all[0]), of(&all[1]), of(&all[2]), of(&all[3]))
            }
        }
    }
}
