//! A kernel in Fortran: a module procedure whose counters and subscripts start at 1, with the fastest dimension first.

use super::printer::{Printer, fraction, nested_calls, symbol};
use crate::affine::{Affine, NAMES, SIZES};
use crate::program::{Access, ArrayId, Condition, Expr, Layout, Loop, Operator, Scratch, Statement, Subscript, Type};
use std::ops::Deref;

pub struct Fortran<'a> {
    printer: &'a Printer<'a>,
    /// The loop whose whole range each access spans, as an array section.
    section: Option<&'a Loop>,
}

impl<'a> Deref for Fortran<'a> {
    type Target = Printer<'a>;
    fn deref(&self) -> &Printer<'a> {
        self.printer
    }
}

impl<'a> Fortran<'a> {
    pub fn new(printer: &'a Printer<'a>) -> Self {
        Self { printer, section: None }
    }

    pub fn text(&self) -> String {
        let (name, integer) = (self.program.name(), type_name(self.program.style.size_type));
        let integers = self.integer_parameters().into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
        let arrays: String = self.array_parameters().map(|id| format!(", a{}", id.0)).collect();
        let declarations: String =
            self.array_parameters().chain(self.local_arrays()).map(|id| self.declaration(id)).collect();
        let counters = NAMES[SIZES..].iter().map(|name| format!("    {name} = 1\n"));
        let starts: String = counters.chain(self.local_arrays().map(|id| format!("    a{} = 0\n", id.0))).collect();
        let lines = [
            format!("module {name}_module\n  implicit none\ncontains\n"),
            format!("  subroutine {name}({integers}, alpha{arrays})\n"),
            format!("    {integer}, intent(in) :: {integers}\n    real(8), intent(in) :: alpha\n{declarations}"),
            format!("    {integer} :: {}\n{starts}", NAMES[SIZES..].join(", ")),
            self.block(&self.program.body, 2),
            "  end subroutine\n\n".into(),
            self.entry(&format!("{integers}, alpha{arrays}")),
            "end module\n".into(),
        ];
        lines.concat()
    }

    fn entry(&self, arguments: &str) -> String {
        let (name, integer) = (self.program.name(), type_name(self.program.style.size_type));
        let mut declarations = String::from("    use iso_c_binding\n    real(8), value :: alpha\n");
        declarations += "    integer(8) :: values(0:*)\n    type(c_ptr) :: arrays(0:*)\n";
        let mut bindings = String::new();
        for (parameter, at) in self.integer_parameters() {
            declarations += &format!("    {integer} :: {parameter}\n");
            bindings += &format!("    {parameter} = values({at})\n");
        }
        for id in self.array_parameters() {
            let ((rows, elements), array) = (self.extent_values(id), self.program.array(id));
            let shape = match self.layout(id) {
                _ if array.rank == 0 => Vec::new(),
                Layout::Flat => vec![format!("values({elements})")],
                _ => self.dimensions(id, format!("values({rows})")),
            };
            let (mut attributes, mut extents) = (String::new(), String::new());
            if !shape.is_empty() {
                attributes = format!(", contiguous, dimension({})", vec![":"; shape.len()].join(", "));
                extents = format!(", [integer(8) :: {}]", shape.join(", "));
            }
            declarations += &format!("    {}, pointer{attributes} :: a{}\n", type_name(array.element), id.0);
            bindings += &format!("    call c_f_pointer(arrays({0}), a{0}{extents})\n", id.0);
        }
        format!(
            "  subroutine {name}_entry(values, arrays, alpha) bind(c)\n{declarations}{bindings}    \
             !dir$ noinline\n    call {name}({arguments})\n  end subroutine\n"
        )
    }

    /// The lengths of an array, the fastest first, with the given one for the slowest.
    fn dimensions(&self, id: ArrayId, slowest: String) -> Vec<String> {
        (1..self.program.array(id).rank).rev().map(|dimension| self.length(id, dimension)).chain([slowest]).collect()
    }

    fn declaration(&self, id: ArrayId) -> String {
        let array = self.program.array(id);
        let shape = match self.layout(id) {
            _ if array.rank == 0 => String::new(),
            Layout::Flat => "(*)".into(),
            Layout::Rows => format!("({})", vec![":"; array.rank].join(", ")),
            Layout::Local => format!("({})", self.dimensions(id, self.length(id, 0)).join(", ")),
            _ => format!("({})", self.dimensions(id, "*".into()).join(", ")),
        };
        format!("    {} :: a{}{shape}\n", type_name(array.element), id.0)
    }

    fn block(&self, block: &[Statement], depth: usize) -> String {
        let indent = "  ".repeat(depth);
        let inner = |block: &[Statement]| self.block(block, depth + 1);
        let statement = |statement: &Statement| match statement {
            Statement::Assign(target, value) => {
                let value = self.value(value, self.program.array(target.array).element);
                format!("{indent}{} = {value}\n", self.access(target))
            }
            Statement::Loop(nest) => match self.array_assignment(nest) {
                Some(assignment) => format!("{indent}{assignment}\n"),
                None => {
                    let (birth, death) = nest.scratch.map(|scratch| self.scratch(scratch, &indent)).unwrap_or_default();
                    format!("{indent}do {}\n{birth}{}{death}{indent}end do\n", self.header(nest), inner(&nest.body))
                }
            },
            Statement::If(condition, then, otherwise) => {
                let otherwise =
                    if otherwise.is_empty() { String::new() } else { format!("{indent}else\n{}", inner(otherwise)) };
                format!("{indent}if ({}) then\n{}{otherwise}{indent}end if\n", self.condition(condition), inner(then))
            }
            Statement::Break => format!("{indent}exit\n"),
            Statement::Swap(..) => unreachable!("no kind exchanges arrays in Fortran"),
        };
        block.iter().map(statement).collect()
    }

    /// The lines that begin and end an iteration with an array of its own.
    fn scratch(&self, Scratch { array, length, is_on_heap }: Scratch, indent: &str) -> (String, String) {
        let (name, element, length) =
            (format!("a{}", array.0), type_name(self.program.array(array).element), self.affine(length));
        let declaration = if is_on_heap {
            format!("{element}, allocatable :: {name}(:); allocate({name}({length}))")
        } else {
            format!("{element} :: {name}({length})")
        };
        (format!("{indent}  block; {declaration}; {name} = 0\n"), format!("{indent}  end block\n"))
    }

    /// A loop around one assignment, in array syntax. That reads all before it writes, so the results may be others than
    /// the loop's, but it touches the same cells.
    fn array_assignment(&self, nest: &Loop) -> Option<String> {
        let [statement @ Statement::Assign(target, value)] = &nest.body[..] else { return None };
        let moving = |access: &Access| access.subscripts.iter().filter(|s| s.value.slope(nest.counter) != 0).count();
        let is_section = |access: &&Access| {
            moving(access) == 1
                && self.layout(access.array) != Layout::Flat
                && access.subscripts.iter().all(Subscript::is_affine)
        };
        let has_one_range = nest.is_plain() && nest.lower.len() == 1 && nest.upper.len() == 1;
        let conforms = statement.accesses().iter().all(|access| moving(access) == 0 || is_section(access));
        if !(self.program.style.idiomatic && has_one_range && conforms) || value.has_index() {
            return None;
        }
        let (whole, ty) =
            (Fortran { printer: self.printer, section: Some(nest) }, self.program.array(target.array).element);
        let value = match value {
            _ if is_section(&target) => whole.value(value, ty),
            Expr::Binary(operator, old, term) if old.reads() == [target] && term.reads().iter().any(is_section) => {
                let reduction = match operator {
                    Operator::Add | Operator::Sub => "sum",
                    Operator::Min => "minval",
                    Operator::Max => "maxval",
                    _ => return None,
                };
                binary(*operator, &self.value(old, ty), &format!("{reduction}({})", whole.value(term, ty)), ty)
            }
            _ => return None,
        };
        // With no iteration, the loop would not touch the cells that stay the same.
        let is_not_empty = self.compare(from_one(nest.upper[0] - nest.lower[0]), ">");
        let is_variable = |access: &Access| access.subscripts.is_empty() && self.layout(access.array) == Layout::Local;
        let stays = statement.accesses().iter().any(|access| moving(access) == 0 && !is_variable(access));
        let test = if stays { format!("if ({is_not_empty}) ") } else { String::new() };
        Some(format!("{test}{} = {value}", whole.access(target)))
    }

    fn header(&self, nest: &Loop) -> String {
        let counter = self.affine(nest.counter);
        if let Some((lower, upper)) = self.irregular_bounds(nest, |value| self.index(value)) {
            return format!("{counter} = {lower} + 1, {upper}, {}", nest.step);
        }
        let mut first = nested_calls("max", nest.lower.iter().map(|&bound| self.index(bound + 1)));
        let last = nested_calls("min", nest.upper.iter().map(|&bound| self.index(bound)));
        if let Some(factor) = nest.remainder_of {
            first = format!("{last} + 1 - mod({last} + 1 - ({first}), {factor})");
        }
        match nest.step {
            1 if nest.stride.is_none() => format!("{counter} = {first}, {last}"),
            -1 => format!("{counter} = {last}, {first}, -1"),
            _ => format!("{counter} = {first}, {last}, {}", self.step(nest)),
        }
    }

    fn index(&self, value: Affine) -> String {
        self.affine(from_one(value))
    }

    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::NonNegative(value) => self.compare(from_one(*value), ">="),
            Condition::Zero(value) => self.compare(from_one(*value), "=="),
            Condition::Remainder(value, modulus, rest) => format!("mod({}, {modulus}) == {rest}", self.index(*value)),
            Condition::Less(ty, a, b) => format!("{} < {}", self.value(a, *ty), self.value(b, *ty)),
            Condition::NonZero(ty, a) => format!("{} /= 0", self.value(a, *ty)),
        }
    }

    fn access(&self, access: &Access) -> String {
        let (id, subscripts) = (access.array, self.program.stored_order(access));
        let from_zero =
            |subscript: Subscript| self.subscript(Subscript { value: from_one(subscript.value), ..subscript });
        let from_one = |subscript: Subscript| match self.section {
            Some(nest) if subscript.value.slope(nest.counter) != 0 => {
                let end = |counter| self.index(subscript.value.with(nest.counter, counter) + 1);
                format!("{}:{}:{}", end(nest.lower[0]), end(nest.upper[0] - 1), subscript.value.slope(nest.counter))
            }
            _ if subscript.is_affine() => self.index(subscript.value + 1),
            _ => from_zero(subscript) + " + 1",
        };
        match self.layout(id) {
            _ if access.subscripts.is_empty() => format!("a{}", id.0),
            Layout::Flat => format!("a{}({} + 1)", id.0, self.flatten(id, subscripts.map(from_zero))),
            _ => format!("a{}({})", id.0, subscripts.rev().map(from_one).collect::<Vec<_>>().join(", ")),
        }
    }

    /// Integers wrap, as they do in flang outside subscripts and bounds.
    fn value(&self, value: &Expr, ty: Type) -> String {
        let (kind, of) = (ty.bytes(), |operand| self.value(operand, ty));
        let convert = |text: String| format!("{}({text}, {kind})", if ty.is_float() { "real" } else { "int" });
        match value {
            Expr::Read(access) => match self.program.array(access.array).element {
                element if element == ty => self.access(access),
                element if element.is_float() && !ty.is_float() => {
                    format!("merge(1_{kind}, 0_{kind}, {} > 0)", self.access(access))
                }
                _ => convert(self.access(access)),
            },
            Expr::Constant(n) if ty.is_float() => format!("{}_{kind}", fraction(*n)),
            Expr::Constant(n) => format!("{n}_{kind}"),
            Expr::Alpha => convert(if ty.is_float() { "alpha" } else { "alpha * 2.5" }.into()),
            Expr::Index(index) => convert(self.index(*index)),
            Expr::Abs(a) => format!("abs({})", of(a)),
            Expr::Call(function, a) if ty.is_float() => format!("{}({})", function.name(), of(a)),
            Expr::Call(_, a) => format!("shifta({}, 1)", of(a)),
            Expr::Binary(operator, a, b) => binary(*operator, &of(a), &of(b), ty),
            Expr::Select(all) => format!("merge({}, {}, {} < {})", of(&all[2]), of(&all[3]), of(&all[0]), of(&all[1])),
        }
    }
}

fn binary(operator: Operator, a: &str, b: &str, ty: Type) -> String {
    let function = match (operator, ty.is_float()) {
        (Operator::Min, _) => "min",
        (Operator::Max, _) => "max",
        (Operator::And, false) => "iand",
        (Operator::Or, false) => "ior",
        (Operator::Xor, false) => "ieor",
        (Operator::Div, false) => return format!("({a} / (iand({b}, 7_{0}) + 1_{0}))", ty.bytes()),
        _ => return format!("({a} {} {b})", symbol(operator, ty)),
    };
    format!("{function}({a}, {b})")
}

/// The same value, in terms of counters that are all one greater.
fn from_one(value: Affine) -> Affine {
    value - value.coefficients[SIZES..].iter().sum::<i64>()
}

fn type_name(ty: Type) -> String {
    format!("{}({})", if ty.is_float() { "real" } else { "integer" }, ty.bytes())
}
