//! A generated program: one kernel and the calls that are made to it.
//!
//! Any value of these types is free of undefined behaviour, so the shrinker may edit freely: arrays are sized from
//! what each call touches, a call whose subscripts or counters leave their range is dropped, and integers wrap.

mod statement;

pub use statement::{Access, Clamp, Condition, Expr, Function, Loop, Operator, Scratch, Segment, Statement, Subscript};

use crate::affine::SIZES;

#[derive(Debug, Clone, PartialEq)]
pub struct Program {
    pub seed: u64,
    pub kind: &'static str,
    pub language: Language,
    pub arrays: Vec<Array>,
    pub body: Vec<Statement>,
    pub style: Style,
    /// Integer inputs lie in `1..=magnitude`, which the kernel's kind knows to be too small to overflow: signed
    /// arithmetic is then written as such. With `None` inputs are arbitrary, and arithmetic goes through unsigned types.
    pub magnitude: Option<i64>,
    pub calls: Vec<Call>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Language {
    C,
    Fortran,
    Rust,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Style {
    pub size_type: Type,
    pub counter_type: Type,
    pub restrict: bool,
    /// Sizes and pointers are fields of a struct, loaded wherever they are used.
    pub in_struct: bool,
    /// The sizes that are written as numbers. They are those of the first call.
    pub constant_sizes: [bool; SIZES],
    pub entry: Entry,
    /// An innermost loop is written with array sections in Fortran, and with iterators in Rust, where it can be.
    pub idiomatic: bool,
}

/// How control reaches each outermost statement of a C kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Straight,
    ComputedGoto,
    AsmGoto,
    /// Through several labels of a `switch`, and by falling through.
    Switch,
    /// Straight, but a `goto` that is never taken leads into the first loop.
    SideDoor,
}

impl Style {
    pub const PLAIN: Self = Self {
        size_type: Type::I32,
        counter_type: Type::I32,
        restrict: false,
        in_struct: false,
        constant_sizes: [false; SIZES],
        entry: Entry::Straight,
        idiomatic: false,
    };

    pub fn is_constant(&self) -> bool {
        self.constant_sizes == [true; SIZES]
    }

    pub fn is_signed(&self) -> bool {
        self.size_type.is_signed() && self.counter_type.is_signed()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Call {
    pub sizes: [i64; SIZES],
    /// Added to the length of rows. A negative value makes the rows of flat arrays and tables overlap.
    pub padding: i64,
    pub overlap: Option<Overlap>,
    pub seed: u32,
    pub data: Data,
    /// The optional arrays are null pointers. The call is skipped if the plain build follows one.
    pub omits_optional: bool,
    /// How many bytes after the start of a cache line each array starts. With `None` it touches an unmapped page.
    pub misalignment: Option<i64>,
}

/// What the arrays hold at first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Data {
    /// Numbers of both signs, and a few zeros.
    Signed,
    /// Positive numbers, on which most kernels raise no floating-point exception.
    Positive,
    /// Positive numbers, but conditions on them hold in about this percentage of the tests.
    Taken(u8),
}

impl Call {
    /// The value of [`Expr::Alpha`], which also serves as a cut-off.
    pub fn alpha(&self) -> f64 {
        if let Data::Taken(percent) = self.data { f64::from(percent) / 100.0 } else { 1.3 }
    }
}

/// `second` starts `distance` elements after `first`, an earlier array of the same type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Overlap {
    pub first: ArrayId,
    pub second: ArrayId,
    pub distance: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Type {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn bytes(self) -> i64 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Array {
    pub element: Type,
    pub rank: usize,
    pub layout: Layout,
    /// Its first and last subscripts change places.
    pub transposed: bool,
    /// It starts with a large diagonal.
    pub dominant: bool,
    /// The kernel uses it only if a flag or a count says so.
    pub optional: bool,
}

impl Array {
    pub fn new(element: Type, rank: usize, layout: Layout) -> Self {
        Self { element, rank, layout, transposed: false, dominant: false, optional: false }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// `a[i * a_1 + j]`, with a parameter for each leading dimension.
    Flat,
    /// `a[i * n + j]`, where one of the sizes is long enough.
    Dense,
    /// `T a[][a_1]`.
    Variable,
    /// `T a[][40]`.
    Fixed,
    /// `T **a`. In Rust a slice of slices, and in Fortran an array of assumed shape.
    Rows,
    /// A variable of the kernel: a scalar or a small array.
    Local,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ArrayId(pub usize);

impl Program {
    pub fn name(&self) -> String {
        format!("k{}_{}", self.seed, self.kind)
    }

    pub fn array(&self, id: ArrayId) -> &Array {
        &self.arrays[id.0]
    }

    pub fn array_ids(&self) -> impl Iterator<Item = ArrayId> + use<> {
        (0..self.arrays.len()).map(ArrayId)
    }

    /// The subscripts of an access, the slowest dimension first.
    pub fn stored_order(&self, access: &Access) -> impl DoubleEndedIterator<Item = Subscript> {
        let (rank, transposed) = (access.subscripts.len(), self.array(access.array).transposed);
        let is_end = move |at| at == 0 || at == rank - 1;
        (0..rank).map(move |at| access.subscripts[if transposed && is_end(at) { rank - 1 - at } else { at }])
    }

    /// All statements, each before those inside it.
    pub fn statements(&self) -> Vec<&Statement> {
        fn collect<'a>(block: &'a [Statement], all: &mut Vec<&'a Statement>) {
            for statement in block {
                all.push(statement);
                match statement {
                    Statement::Loop(nest) => collect(&nest.body, all),
                    Statement::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(|b| collect(b, all)),
                    Statement::Assign(..) | Statement::Swap(..) | Statement::Break => {}
                }
            }
        }
        let mut all = Vec::new();
        collect(&self.body, &mut all);
        all
    }

    /// Puts `replacement` in the place of the statement at `position` in [`Self::statements`].
    pub fn replace(&mut self, position: usize, replacement: Vec<Statement>) {
        fn search(block: &mut Vec<Statement>, skip: &mut usize, replacement: &[Statement]) -> bool {
            for at in 0..block.len() {
                if *skip == 0 {
                    block.splice(at..=at, replacement.iter().cloned());
                    return true;
                }
                *skip -= 1;
                let found = match &mut block[at] {
                    Statement::Loop(nest) => search(&mut nest.body, skip, replacement),
                    Statement::If(_, a, b) => search(a, skip, replacement) || search(b, skip, replacement),
                    Statement::Assign(..) | Statement::Swap(..) | Statement::Break => false,
                };
                if found {
                    return true;
                }
            }
            false
        }
        search(&mut self.body, &mut { position }, &replacement);
    }

    /// The pairs of arrays whose pointers are exchanged.
    pub fn swaps(&self) -> Vec<(ArrayId, ArrayId)> {
        let swap = |statement: &Statement| if let Statement::Swap(a, b) = statement { Some((*a, *b)) } else { None };
        self.statements().into_iter().filter_map(swap).collect()
    }

    pub fn is_written(&self, id: ArrayId) -> bool {
        self.statements().into_iter().any(|statement| match statement {
            Statement::Assign(target, _) => target.array == id,
            Statement::Swap(a, b) => *a == id || *b == id,
            _ => false,
        })
    }

    /// The places of the sizes that bound a loop.
    pub fn used_sizes(&self) -> impl Iterator<Item = usize> {
        let bounds = |statement: &Statement| match statement {
            Statement::Loop(nest) => [&nest.lower[..], &nest.upper, nest.stride.as_slice()].concat(),
            _ => Vec::new(),
        };
        let bounds: Vec<_> = self.statements().into_iter().flat_map(bounds).collect();
        (0..SIZES).filter(move |&at| bounds.iter().any(|bound| bound.coefficients[at] != 0))
    }

    /// Whether a condition reads the array.
    pub fn is_tested(&self, id: ArrayId) -> bool {
        let conditions = self.statements().into_iter().filter(|statement| matches!(statement, Statement::If(..)));
        conditions.flat_map(Statement::accesses).any(|access| access.array == id)
    }

    pub fn is_used(&self, id: ArrayId) -> bool {
        let reads = |statement: &&Statement| {
            statement.accesses().iter().any(|access| access.array == id) || statement.tables().contains(&id)
        };
        self.is_written(id) || self.statements().iter().any(reads)
    }
}
