//! Programs as one source file.
//!
//! Each kernel `NAME` comes with `NAME_entry(values, arrays, alpha)`, which has C's calling convention in all
//! languages. Comments after it describe its calls, in the form that `driver/calls.c` reads.

mod c;
mod fortran;
mod printer;
mod rust;

use crate::layout::Placement;
use crate::program::{ArrayId, Call, Data, Language, Layout, Program};
use anyhow::{Context, Result};
use printer::Printer;
use std::path::Path;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    pub language: Language,
    pub text: String,
}

impl Source {
    /// Programs of one language.
    pub fn of(programs: &[Program]) -> Self {
        let language = programs[0].language;
        let mut text = String::from(match language {
            Language::C => c::PRELUDE,
            Language::Fortran => "",
            Language::Rust => rust::PRELUDE,
        });
        for program in programs {
            assert_eq!(program.language, language);
            let printer = Printer::new(program);
            let kernel = match language {
                Language::C => c::C(&printer).text(),
                Language::Fortran => fortran::Fortran::new(&printer).text(),
                Language::Rust => rust::Rust::new(&printer).text(),
            };
            text += &format!("\n{kernel}\n{}", printer.description());
        }
        Self { language, text }
    }

    pub fn read(file: &Path) -> Result<Self> {
        let is_its = |language: &Language| file.extension().is_some_and(|found| found == language.extension());
        let language = [Language::C, Language::Fortran, Language::Rust].into_iter().find(is_its);
        let language = language.with_context(|| format!("{} is not C, Fortran or Rust", file.display()))?;
        let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Self { language, text })
    }

    /// The names of the kernels, in their order.
    pub fn kernels(&self) -> Vec<&str> {
        self.text.lines().filter_map(described_kernel).collect()
    }

    /// The kernel that holds a line. Its description follows it.
    pub fn kernel_at(&self, line: u32) -> Option<&str> {
        self.text.lines().skip(line as usize).find_map(described_kernel)
    }

    /// The same, after a line of comment.
    pub fn headed(&self, comment: impl std::fmt::Display) -> Self {
        Self { text: format!("{} {comment}\n{}", self.language.comment(), self.text), ..*self }
    }
}

fn described_kernel(line: &str) -> Option<&str> {
    line.split_once("@program ")?.1.split(' ').next()
}

/// For each call, the value of each of the kernel's integer parameters.
pub fn integer_arguments(program: &Program) -> Vec<Vec<(String, i64)>> {
    let printer = Printer::new(program);
    let named = |(call, extents): &(Call, Vec<Vec<i64>>)| {
        let values = printer.values(call, &printer.shapes.place(program, call, extents));
        printer.integer_parameters().into_iter().map(|(name, at)| (name, values[at])).collect()
    };
    printer.shapes.calls.iter().map(named).collect()
}

impl Language {
    pub fn extension(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Fortran => "f90",
            Self::Rust => "rs",
        }
    }

    pub fn comment(self) -> &'static str {
        if self == Self::Fortran { "!" } else { "//" }
    }
}

impl Printer<'_> {
    fn description(&self) -> String {
        let (program, comment) = (self.program, self.program.language.comment());
        let (magnitude, arrays) = (program.magnitude.unwrap_or(0), program.arrays.len());
        let mut text = format!("{comment} @program {} {magnitude} {arrays}\n", program.name());
        for (call, extents) in &self.shapes.calls {
            text += &format!("{comment} @call {}\n", self.call(call, extents));
        }
        text
    }

    /// The fields of the driver's `struct call`.
    fn call(&self, call: &Call, extents: &[Vec<i64>]) -> String {
        let placements = self.shapes.place(self.program, call, extents);
        let values = self.values(call, &placements);
        let head = [call.seed.into(), (call.data == Data::Signed).into(), call.misalignment.unwrap_or(-1)];
        let mut text = format!("{} {}  {} {}", spaced(&head), call.alpha(), values.len(), spaced(&values));
        for id in self.program.array_ids() {
            text += &format!("  {}", spaced(&self.array_fields(call, id, &placements[id.0])));
        }
        text
    }

    fn values(&self, call: &Call, placements: &[Placement]) -> Vec<i64> {
        let lengths = self.length_arguments().into_iter().map(|(id, dimension)| placements[id.0].lengths[dimension]);
        let extents = placements.iter().flat_map(|placement| [placement.rows, placement.buffer_length]);
        call.sizes.into_iter().chain(lengths).chain(extents).collect()
    }

    /// The fields of the driver's `struct array`.
    fn array_fields(&self, call: &Call, id: ArrayId, placement: &Placement) -> [i64; 12] {
        let (array, is_c) = (self.program.array(id), self.program.language == Language::C);
        let nonzero_percent = match call.data {
            Data::Taken(percent) if self.program.is_tested(id) => percent.into(),
            _ => 100,
        };
        [
            array.element.bytes(),
            array.element.is_float().into(),
            self.program.is_written(id).into(),
            placement.buffer.0 as i64,
            placement.offset,
            placement.buffer_length,
            placement.rows,
            placement.lengths.get(1).copied().unwrap_or(0),
            (is_c && self.layout(id) == Layout::Rows).into(),
            (array.dominant && array.element.is_float()).into(),
            (is_c && array.optional && call.omits_optional).into(),
            nonzero_percent,
        ]
    }
}

fn spaced(numbers: &[i64]) -> String {
    numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(" ")
}
