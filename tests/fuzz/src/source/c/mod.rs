//! A kernel in C.

mod body;
mod value;

use super::printer::Printer;
use crate::program::{ArrayId, Layout};
use std::ops::Deref;

pub const PRELUDE: &str = r#"typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef float f32; typedef double f64;
#define MIN(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ < y_ ? x_ : y_; })
#define MAX(a, b) ({ __auto_type x_ = (a); __auto_type y_ = (b); x_ > y_ ? x_ : y_; })
#ifdef __aarch64__
#define JUMP(label) __asm__ goto("b %l0" :::: label)
#else
#define JUMP(label) __asm__ goto("jmp %l0" :::: label)
#endif
"#;

pub struct C<'a>(pub &'a Printer<'a>);

impl<'a> Deref for C<'a> {
    type Target = Printer<'a>;
    fn deref(&self) -> &Printer<'a> {
        self.0
    }
}

impl C<'_> {
    pub fn text(&self) -> String {
        let name = self.program.name();
        let (declarations, arguments): (Vec<_>, Vec<_>) = self.parameters().into_iter().unzip();
        let (mut record, mut parameters, mut arguments) =
            (String::new(), declarations.join(", "), arguments.join(", "));
        if self.program.style.in_struct {
            record = format!("struct {name} {{ {}; }};\n", declarations.join("; "));
            (parameters, arguments) = (format!("struct {name} *x"), format!("&(struct {name}){{{arguments}}}"));
        }
        format!(
            "{record}__attribute__((noinline)) void {name}({parameters}) {{\n{}{}}}\n\n\
             void {name}_entry(const long *values, void **arrays, f64 alpha) {{\n  {name}({arguments});\n}}\n",
            self.locals(),
            self.body()
        )
    }

    /// Each parameter's declaration, and the argument for it.
    fn parameters(&self) -> Vec<(String, String)> {
        let size_type = self.program.style.size_type.name();
        let integers = self.integer_parameters().into_iter();
        let integers = integers.map(|(name, at)| (format!("{size_type} {name}"), format!("values[{at}]")));
        let arrays = self.array_parameters().map(|id| (self.pointer(id), format!("arrays[{}]", id.0)));
        integers.chain([("f64 alpha".into(), "alpha".into())]).chain(arrays).collect()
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
}
