//! A program in the making, and the random choices that all kinds share.

use crate::affine::{Affine, SIZES};
use crate::kinds::Kind;
use crate::program::{Array, ArrayId, Language, Layout, Program, Style, Type};
use fastrand::Rng;

pub struct Writer {
    pub rng: Rng,
    pub program: Program,
    /// The type and the layout of most arrays.
    pub element: Type,
    pub layout: Layout,
    /// The sizes that are short in real programs, such as the radius of a window.
    pub short_sizes: [bool; SIZES],
    /// Two arrays that calls should often give the same address.
    pub likely_overlap: Option<(ArrayId, ArrayId)>,
}

impl Writer {
    /// Writes a kernel of the kind. It has no calls yet.
    pub fn kernel(seed: u64, kind: Kind, language: Language, rng: Rng) -> Self {
        let (arrays, body, calls) = Default::default();
        let program =
            Program { seed, kind: kind.name, language, arrays, body, style: Style::PLAIN, magnitude: None, calls };
        let mut writer = Self {
            rng,
            program,
            element: Type::F64,
            layout: Layout::Flat,
            short_sizes: [false; SIZES],
            likely_overlap: None,
        };
        writer.element = writer.any_type();
        writer.layout = writer.any_layout();
        writer.program.style = writer.style();
        writer.program.body = (kind.write)(&mut writer);
        writer
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn shuffled<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<_> = items.into_iter().collect();
        self.rng.shuffle(&mut items);
        items
    }

    pub fn array(&mut self, rank: usize) -> ArrayId {
        let element = if self.chance(6) { self.any_type() } else { self.element };
        let layout = if self.chance(15) { self.any_layout() } else { self.layout };
        let transposed = self.chance(25);
        self.declare(Array { transposed, ..Array::new(element, rank, layout) })
    }

    /// A matrix with a large diagonal.
    pub fn dominant(&mut self) -> ArrayId {
        let id = self.array(2);
        self.program.arrays[id.0].dominant = true;
        id
    }

    pub fn local(&mut self, rank: usize) -> ArrayId {
        self.declare(Array::new(self.element, rank, Layout::Local))
    }

    pub fn declare(&mut self, array: Array) -> ArrayId {
        self.program.arrays.push(Array { element: self.available(array.element), ..array });
        ArrayId(self.program.arrays.len() - 1)
    }

    /// Makes the arrays that follow hold floating-point numbers.
    pub fn use_floats(&mut self) {
        if !self.element.is_float() {
            self.element = self.pick(&[Type::F32, Type::F64]);
        }
    }

    pub fn shorten(&mut self, size: Affine) {
        self.short_sizes[size.variable()] = true;
    }

    /// A few iterations: a literal, or the size, which calls then keep short.
    pub fn few(&mut self, size: Affine) -> Affine {
        if self.chance(50) {
            return self.pick(&[2, 3, 3, 3, 4, 5, 7, 8]).into();
        }
        self.shorten(size);
        size
    }

    /// Sometimes promises that integer inputs of at most `magnitude` cannot make the kernel overflow.
    pub fn bounded_by(&mut self, magnitude: i64) {
        let is_uniform = self.program.arrays.iter().all(|array| array.element == self.element);
        if is_uniform && matches!(self.element, Type::I32 | Type::I64) && self.chance(70) {
            self.program.magnitude = Some(magnitude);
        }
    }

    /// Fortran has no unsigned types.
    fn available(&self, ty: Type) -> Type {
        match (self.program.language, ty) {
            (Language::Fortran, Type::U8) => Type::I8,
            (Language::Fortran, Type::U16) => Type::I16,
            (Language::Fortran, Type::U32) => Type::I32,
            (Language::Fortran, Type::U64) => Type::I64,
            _ => ty,
        }
    }

    fn any_type(&mut self) -> Type {
        use Type::*;
        let ty =
            self.pick(&[F64, F64, F64, F64, F64, F32, F32, F32, I32, I32, I32, U32, U32, I64, U64, I16, U16, I8, U8]);
        self.available(ty)
    }

    fn any_layout(&mut self) -> Layout {
        use Layout::*;
        self.pick(&[Flat, Flat, Dense, Dense, Dense, Variable, Variable, Fixed, Fixed, Rows])
    }

    fn style(&mut self) -> Style {
        use Type::*;
        let size_type = match self.program.language {
            Language::C => self.pick(&[I32, I32, I32, I32, I32, I64, I64, U32, U64, U64]),
            Language::Fortran => self.pick(&[I32, I32, I32, I64]),
            Language::Rust => self.pick(&[U64, U64, U64, U64, U64, U64, I32, I64, U32]),
        };
        let style = Style { size_type, counter_type: size_type, ..Style::PLAIN };
        if self.program.language != Language::C {
            return Style { idiomatic: self.chance(35), ..style };
        }
        let counter_type = if self.chance(15) { self.pick(&[I32, I64, U32, U64, I16, U16, U8]) } else { size_type };
        Style { counter_type, restrict: self.chance(15), in_struct: self.chance(10), ..style }
    }
}
