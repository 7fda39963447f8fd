//! Statements as C.

use super::C;
use crate::affine::{Affine, NAMES, SIZES};
use crate::program::{Access, ArrayId, Condition, Entry, Layout, Loop, Scratch, Statement};
use crate::source::printer::nested_calls;

impl C<'_> {
    pub(super) fn locals(&self) -> String {
        let counters: Vec<_> = NAMES[SIZES..].iter().map(|name| format!("{name} = 0")).collect();
        let mut text = format!("  {} {};\n", self.program.style.counter_type.name(), counters.join(", "));
        for id in self.local_arrays() {
            let element = self.program.array(id).element.name();
            text += &format!("  {element} a{}{} = {{0}};\n", id.0, self.brackets(id, 0));
        }
        text
    }

    /// The outermost statements, and the jumps between them. `route` is always 1, which the compiler cannot know.
    pub(super) fn body(&self) -> String {
        let statements: Vec<_> = self.program.body.chunks(1).map(|statement| self.block(statement, 1)).collect();
        let each = |head: &dyn Fn(usize) -> String| -> String {
            (1..).zip(&statements).map(|(number, text)| head(number) + text).collect()
        };
        let text = match self.program.style.entry {
            Entry::Straight => return statements.concat(),
            Entry::ComputedGoto => {
                let labels: String = (1..=statements.len()).map(|number| format!(", &&nest{number}")).collect();
                let jump = |number| format!("  goto *labels[route * {number}];\nnest{number}:\n");
                format!("  static void *const labels[] = {{&&end{labels}}};\n{}end:;\n", each(&jump))
            }
            Entry::AsmGoto => each(&|number| format!("  JUMP(nest{number});\n  route = 2;\nnest{number}:\n")),
            Entry::Switch => {
                let cases = |number| format!("  case {number}: case -{number}:\n");
                format!("  switch (route) {{\n{}  }}\n", each(&cases))
            }
            Entry::SideDoor => match statements.concat().split_once("{\n") {
                Some((before, after)) => format!("  if (route == 2) goto inside;\n{before}{{\ninside:;\n{after}"),
                None => statements.concat(),
            },
        };
        format!("  volatile int route = 1;\n{text}")
    }

    fn block(&self, block: &[Statement], depth: usize) -> String {
        let line = |statement| format!("{}{}\n", "  ".repeat(depth), self.statement(statement, depth));
        block.iter().map(line).collect()
    }

    fn statement(&self, statement: &Statement, depth: usize) -> String {
        let braced = |block| format!("{{\n{}{}}}", self.block(block, depth + 1), "  ".repeat(depth));
        match statement {
            Statement::Assign(target, value) => {
                format!("{} = {};", self.access(target), self.value(value, self.program.array(target.array).element))
            }
            Statement::Loop(nest) => {
                let (header, body, indent) = (self.header(nest), self.block(&nest.body, depth + 1), "  ".repeat(depth));
                let (birth, death) = nest.scratch.map(|scratch| self.scratch(scratch, &indent)).unwrap_or_default();
                format!("for ({header}) {{\n{birth}{body}{death}{indent}}}")
            }
            Statement::If(condition, then, otherwise) if otherwise.is_empty() => {
                format!("if ({}) {}", self.condition(condition), braced(then))
            }
            Statement::If(condition, then, otherwise) => {
                format!("if ({}) {} else {}", self.condition(condition), braced(then), braced(otherwise))
            }
            Statement::Break => "break;".into(),
            Statement::Swap(a, b) => {
                let (a, b) = (self.array_name(*a), self.array_name(*b));
                format!("{{ void *old = {a}; {a} = {b}; {b} = old; }}")
            }
        }
    }

    /// The lines that begin and end an iteration with an array of its own.
    fn scratch(&self, Scratch { array, length, is_on_heap }: Scratch, indent: &str) -> (String, String) {
        let (name, element, length) =
            (self.array_name(array), self.program.array(array).element.name(), self.affine(length));
        if is_on_heap {
            let birth = format!("{element} *{name} = __builtin_calloc({length}, sizeof({element}));");
            return (format!("{indent}  {birth}\n"), format!("{indent}  __builtin_free({name});\n"));
        }
        let clear = format!("for (i64 cell = 0; cell < {length}; cell++) {name}[cell] = 0;");
        (format!("{indent}  {element} {name}[{length}];\n{indent}  {clear}\n"), String::new())
    }

    fn header(&self, nest: &Loop) -> String {
        let (counter, is_signed) = (self.affine(nest.counter), self.program.style.is_signed());
        if let Some((lower, upper)) = self.irregular_bounds(nest, |value| self.affine(value)) {
            return format!("{counter} = {lower}; {counter} < {upper}; {counter} += {}", nest.step);
        }
        // Only a signed type can tell which of several bounds is the least, or what lies between two.
        let widen = |bounds: &[Affine]| !is_signed && (bounds.len() > 1 || nest.remainder_of.is_some());
        let mut lower = self.extreme("MAX", &nest.lower, widen(&nest.lower));
        let upper = self.extreme("MIN", &nest.upper, widen(&nest.upper));
        if let Some(factor) = nest.remainder_of {
            lower = format!("{upper} - ({upper} - ({lower})) % {factor}");
        }
        let mut tests = match nest.step {
            -1 if is_signed => return format!("{counter} = {upper} - 1; {counter} >= {lower}; {counter}--"),
            -1 => return format!("{counter} = {upper}; {counter}-- > {lower};"),
            _ if is_signed => vec![format!("{counter} < {upper}")],
            _ => nest.upper.iter().map(|&upper| self.compare(nest.counter - upper, "<")).collect(),
        };
        tests.extend(nest.count.iter().map(|count| format!("(i32){counter} < {}", self.access(count))));
        format!("{counter} = {lower}; {}; {counter} += {}", tests.join(" && "), self.step(nest))
    }

    fn extreme(&self, name: &str, bounds: &[Affine], widen: bool) -> String {
        let text = |bound: &Affine| match bound.sides() {
            (plus, minus) if widen => format!("(i64)({}) - (i64)({})", self.affine(plus), self.affine(minus)),
            _ => self.affine(*bound),
        };
        nested_calls(name, bounds.iter().map(text))
    }

    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::NonNegative(value) => self.compare(*value, ">="),
            Condition::Zero(value) => self.compare(*value, "=="),
            Condition::Remainder(value, modulus, rest) => format!("({}) % {modulus} == {rest}", self.affine(*value)),
            Condition::Less(ty, a, b) => format!("{} < {}", self.value(a, *ty), self.value(b, *ty)),
            Condition::NonZero(ty, a) => format!("{} != 0", self.value(a, *ty)),
        }
    }

    fn array_name(&self, id: ArrayId) -> String {
        format!("{}a{}", if self.layout(id) == Layout::Local { "" } else { self.prefix }, id.0)
    }

    pub(super) fn access(&self, access: &Access) -> String {
        let (id, name) = (access.array, self.array_name(access.array));
        match self.layout(id) {
            Layout::Flat | Layout::Dense => format!("{name}[{}]", self.flat_subscript(access)),
            _ => self.subscripts(access).fold(name, |text, subscript| format!("{text}[{subscript}]")),
        }
    }
}
