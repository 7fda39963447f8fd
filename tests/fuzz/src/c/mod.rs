//! A program as C text, in the form that `driver/driver.h` describes.

mod body;
mod value;

use crate::affine::{Affine, SIZES};
use crate::layout::{Length, Placement, Shapes};
use crate::program::{ArrayId, Call, Layout, Program};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// Of the kernel.
    pub name: String,
    pub text: String,
}

pub fn source(program: &Program) -> Source {
    let printer = Printer { program, shapes: Shapes::of(program) };
    let parameters = printer.parameters();
    let (kernel, description) = (printer.kernel(&parameters), printer.description(&parameters));
    Source {
        name: program.name(),
        text: format!("#include \"driver.h\"\n\n{kernel}\n#ifdef REFERENCE\n{description}#endif\n"),
    }
}

struct Printer<'a> {
    program: &'a Program,
    shapes: Shapes,
}

/// A parameter's declaration, and the argument that the driver passes for it.
struct Parameter {
    declaration: String,
    argument: String,
}

impl Printer<'_> {
    fn kernel(&self, parameters: &[Parameter]) -> String {
        let name = self.program.name();
        let declarations: Vec<_> = parameters.iter().map(|parameter| parameter.declaration.as_str()).collect();
        let head = if self.program.style.in_struct {
            format!("struct {name} {{ {}; }};\nvoid KERNEL({name})(struct {name} *x)", declarations.join("; "))
        } else {
            format!("void KERNEL({name})({})", declarations.join(", "))
        };
        format!("{head} {{\n{}{}}}\n", self.locals(), self.block(&self.program.body, 1))
    }

    fn parameters(&self) -> Vec<Parameter> {
        let size_type = self.program.style.size_type.name();
        let lengths = self.length_arguments().into_iter().map(|(id, dimension)| length_name(id, dimension));
        let integers = (0..SIZES).map(|size| Affine::size(size).text("")).chain(lengths).enumerate();
        let integers = integers.map(|(at, name)| (format!("{size_type} {name}"), format!("values[{at}]")));
        let arrays = self.used_arrays().filter(|&id| self.program.array(id).layout != Layout::Local);
        let arrays = arrays.map(|id| (self.pointer(id), format!("arrays[{}]", id.0)));
        let all = integers.chain([("f64 alpha".into(), "1.3".into())]).chain(arrays);
        all.map(|(declaration, argument)| Parameter { declaration, argument }).collect()
    }

    fn used_arrays(&self) -> impl Iterator<Item = ArrayId> {
        self.program.array_ids().filter(|&id| self.program.is_used(id))
    }

    /// The dimensions whose lengths are arguments.
    fn length_arguments(&self) -> Vec<(ArrayId, usize)> {
        let arrays = self.used_arrays().filter(|&id| self.layout(id) != Layout::Rows);
        let dimensions = arrays.flat_map(|id| (1..self.program.array(id).rank).map(move |dimension| (id, dimension)));
        dimensions.filter(|&(id, dimension)| self.shapes.lengths[id.0][dimension] == Length::Argument).collect()
    }

    /// How an array is written. A struct cannot hold a variable-length array, and only matrices have row tables.
    fn layout(&self, id: ArrayId) -> Layout {
        let array = self.program.array(id);
        match array.layout {
            Layout::Variable if self.program.style.in_struct => Layout::Flat,
            Layout::Rows if array.rank != 2 => Layout::Flat,
            Layout::Variable | Layout::Fixed if array.rank == 0 => Layout::Flat,
            layout => layout,
        }
    }

    fn pointer(&self, id: ArrayId) -> String {
        let element = self.program.array(id).element.name();
        let name = format!("*{}a{}", if self.program.style.restrict { "restrict " } else { "" }, id.0);
        match self.layout(id) {
            Layout::Rows => format!("{element} *{name}"),
            Layout::Variable | Layout::Fixed => format!("{element} ({name}){}", self.brackets(id, 1)),
            _ => format!("{element} {name}"),
        }
    }

    fn brackets(&self, id: ArrayId, first: usize) -> String {
        (first..self.program.array(id).rank).map(|dimension| format!("[{}]", self.length(id, dimension))).collect()
    }

    fn length(&self, id: ArrayId, dimension: usize) -> String {
        match self.shapes.lengths[id.0][dimension] {
            Length::Argument => format!("{}{}", self.prefix(), length_name(id, dimension)),
            Length::Known(length) => self.affine(length),
        }
    }

    /// What goes before the name of a parameter.
    fn prefix(&self) -> &'static str {
        if self.program.style.in_struct { "x->" } else { "" }
    }

    fn affine(&self, value: Affine) -> String {
        value.text(self.prefix())
    }

    fn description(&self, parameters: &[Parameter]) -> String {
        let name = self.program.name();
        let arguments: Vec<_> = parameters.iter().map(|parameter| parameter.argument.as_str()).collect();
        let mut arguments = arguments.join(", ");
        if self.program.style.in_struct {
            arguments = format!("&(struct {name}){{{arguments}}}");
        }
        let calls: String = self.shapes.calls.iter().map(|(call, extents)| self.call(call, extents)).collect();
        let (magnitude, arrays) = (self.program.magnitude.unwrap_or(0), self.program.arrays.len());
        format!(
            "__typeof__({name}_reference) {name};\n\
             static void {name}_invoke(int is_reference, const long *values, void **arrays) {{\n  \
               (is_reference ? {name}_reference : {name})({arguments});\n}}\n\
             static const struct call {name}_calls[] = {{\n{calls}}};\n\
             __attribute__((constructor)) static void {name}_add(void) {{\n  \
               add_program((struct program){{\"{name}\", {name}_invoke, {magnitude}, {arrays}, {}, {name}_calls}});\n}}\n",
            self.shapes.calls.len()
        )
    }

    fn call(&self, call: &Call, extents: &[Vec<i64>]) -> String {
        let placements = self.shapes.place(self.program, call, extents);
        let lengths = self.length_arguments().into_iter().map(|(id, dimension)| placements[id.0].lengths[dimension]);
        let arrays = self.program.array_ids().map(|id| self.placement(id, &placements[id.0]));
        let values = call.sizes.into_iter().chain(lengths).map(|value| value.to_string());
        format!("  {{{}, {}, {}}},\n", call.seed, braces(values), braces(arrays))
    }

    fn placement(&self, id: ArrayId, placement: &Placement) -> String {
        let array = self.program.array(id);
        let fields = [
            array.element.bytes(),
            array.element.is_float().into(),
            self.program.is_written(id).into(),
            placement.buffer.0 as i64,
            placement.offset,
            placement.buffer_length,
            placement.rows,
            placement.lengths.get(1).copied().unwrap_or(0),
            (self.layout(id) == Layout::Rows).into(),
            (array.dominant && array.element.is_float()).into(),
        ];
        braces(fields.iter().map(i64::to_string))
    }
}

fn length_name(id: ArrayId, dimension: usize) -> String {
    format!("a{}_{dimension}", id.0)
}

fn braces(items: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", items.collect::<Vec<_>>().join(", "))
}
