//! Statements as C.

use super::Printer;
use crate::affine::{Affine, COUNTERS};
use crate::program::{Access, ArrayId, Condition, Layout, Loop, Statement, Subscript};

impl Printer<'_> {
    pub(super) fn locals(&self) -> String {
        let counters: Vec<_> = (0..COUNTERS).map(|at| format!("{} = 0", Affine::counter(at).text(""))).collect();
        let mut text = format!("  {} {};\n", self.program.style.counter_type.name(), counters.join(", "));
        for id in self.used_arrays().filter(|&id| self.layout(id) == Layout::Local) {
            let element = self.program.array(id).element.name();
            text += &format!("  {element} a{}{} = {{0}};\n", id.0, self.brackets(id, 0));
        }
        text
    }

    pub(super) fn block(&self, block: &[Statement], depth: usize) -> String {
        let line = |statement| format!("{}{}\n", "  ".repeat(depth), self.statement(statement, depth));
        block.iter().map(line).collect()
    }

    fn statement(&self, statement: &Statement, depth: usize) -> String {
        let braced = |block| format!("{{\n{}{}}}", self.block(block, depth + 1), "  ".repeat(depth));
        match statement {
            Statement::Assign(target, value) => {
                format!("{} = {};", self.access(target), self.value(value, self.program.array(target.array).element))
            }
            Statement::Loop(nest) => format!("for ({}) {}", self.header(nest), braced(&nest.body)),
            Statement::If(condition, then, otherwise) if otherwise.is_empty() => {
                format!("if ({}) {}", self.condition(condition), braced(then))
            }
            Statement::If(condition, then, otherwise) => {
                format!("if ({}) {} else {}", self.condition(condition), braced(then), braced(otherwise))
            }
            Statement::Swap(a, b) => {
                let (a, b) = (self.array_name(*a), self.array_name(*b));
                format!("{{ void *old = {a}; {a} = {b}; {b} = old; }}")
            }
        }
    }

    fn header(&self, nest: &Loop) -> String {
        let counter = self.affine(nest.counter);
        let (lower, is_signed) = (self.extreme("MAX", &nest.lower), self.program.style.is_signed());
        let upper = self.extreme("MIN", &nest.upper);
        match nest.step {
            -1 if is_signed => format!("{counter} = {upper} - 1; {counter} >= {lower}; {counter}--"),
            -1 => format!("{counter} = {upper}; {counter}-- > {lower};"),
            step if is_signed => format!("{counter} = {lower}; {counter} < {upper}; {counter} += {step}"),
            step => {
                let tests: Vec<_> = nest.upper.iter().map(|&upper| self.compare(nest.counter - upper, "<")).collect();
                format!("{counter} = {lower}; {}; {counter} += {step}", tests.join(" && "))
            }
        }
    }

    fn extreme(&self, name: &str, bounds: &[Affine]) -> String {
        // One of several bounds may be negative, which only a signed type can tell.
        let widen = bounds.len() > 1 && !self.program.style.is_signed();
        let text = |bound: &Affine| match bound.sides() {
            (plus, minus) if widen => format!("(i64)({}) - (i64)({})", self.affine(plus), self.affine(minus)),
            _ => self.affine(*bound),
        };
        bounds.iter().map(text).reduce(|a, b| format!("{name}({a}, {b})")).expect("a loop has bounds")
    }

    /// `difference RELATION 0`, with nothing subtracted on either side.
    fn compare(&self, difference: Affine, relation: &str) -> String {
        let (left, right) = difference.sides();
        format!("{} {relation} {}", self.affine(left), self.affine(right))
    }

    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::NonNegative(value) => self.compare(*value, ">="),
            Condition::Zero(value) => self.compare(*value, "=="),
            Condition::Remainder(value, modulus, rest) => format!("({}) % {modulus} == {rest}", self.affine(*value)),
            Condition::Less(ty, a, b) => format!("{} < {}", self.value(a, *ty), self.value(b, *ty)),
        }
    }

    fn array_name(&self, id: ArrayId) -> String {
        format!("{}a{}", if self.layout(id) == Layout::Local { "" } else { self.prefix() }, id.0)
    }

    pub(super) fn access(&self, access: &Access) -> String {
        let (id, name) = (access.array, self.array_name(access.array));
        let subscripts = self.program.stored_order(access).into_iter().map(|subscript| self.subscript(subscript));
        if !matches!(self.layout(id), Layout::Flat | Layout::Dense) {
            return subscripts.fold(name, |text, subscript| format!("{text}[{subscript}]"));
        }
        let flatten = |(_, outer): (usize, String), (dimension, inner): (usize, String)| {
            (dimension, format!("{} * {} + {}", grouped(outer), grouped(self.length(id, dimension)), grouped(inner)))
        };
        format!("{name}[{}]", subscripts.enumerate().reduce(flatten).map_or("0".into(), |(_, text)| text))
    }

    fn subscript(&self, subscript: Subscript) -> String {
        let value = self.affine(subscript.value);
        if subscript.divisor == 1 { value } else { format!("{} / {}", grouped(value), subscript.divisor) }
    }
}

fn grouped(text: String) -> String {
    if text.contains(' ') { format!("({text})") } else { text }
}
