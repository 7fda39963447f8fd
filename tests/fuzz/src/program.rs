//! A generated program: one kernel and the calls that are made to it.
//!
//! Any value of these types is free of undefined behaviour, so the shrinker may edit freely: arrays are sized from
//! what each call touches, a call whose subscripts or counters leave their range is dropped, and integers wrap.

use crate::affine::{Affine, SIZES};

#[derive(Debug, Clone, PartialEq)]
pub struct Program {
    pub seed: u64,
    pub kind: &'static str,
    pub arrays: Vec<Array>,
    pub body: Vec<Statement>,
    pub style: Style,
    /// Integer inputs lie in `1..=magnitude`, which the kernel's kind knows to be too small to overflow: signed
    /// arithmetic is then written as such. With `None` inputs are arbitrary, and arithmetic goes through unsigned types.
    pub magnitude: Option<i64>,
    pub calls: Vec<Call>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Style {
    pub size_type: Type,
    pub counter_type: Type,
    pub restrict: bool,
    /// Sizes and pointers are fields of a struct, loaded wherever they are used.
    pub in_struct: bool,
}

impl Style {
    pub const PLAIN: Self = Self { size_type: Type::I32, counter_type: Type::I32, restrict: false, in_struct: false };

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
    /// `T **a`.
    Rows,
    /// A variable of the kernel: a scalar or a small array.
    Local,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ArrayId(pub usize);

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Assign(Access, Expr),
    Loop(Loop),
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// Exchanges the pointers to two arrays that are declared alike.
    Swap(ArrayId, ArrayId),
}

/// Visits `max(lower) <= counter < min(upper)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Loop {
    pub counter: Affine,
    pub lower: Vec<Affine>,
    pub upper: Vec<Affine>,
    /// A positive stride, or -1.
    pub step: i64,
    pub body: Vec<Statement>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    NonNegative(Affine),
    Zero(Affine),
    /// `value % modulus == remainder`.
    Remainder(Affine, i64, i64),
    /// A comparison of data, in the given type.
    Less(Type, Expr, Expr),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Access {
    pub array: ArrayId,
    pub subscripts: Vec<Subscript>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Subscript {
    pub value: Affine,
    pub divisor: i64,
}

/// Evaluated in the type of the cell that it is assigned to.
#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Read(Access),
    Constant(i64),
    /// A coefficient that is known only at run time.
    Alpha,
    Index(Affine),
    Abs(Box<Expr>),
    Sqrt(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// `a < b ? c : d`.
    Select(Box<[Expr; 4]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    And,
    Or,
    Xor,
}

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
    pub fn stored_order(&self, access: &Access) -> Vec<Subscript> {
        let mut subscripts = access.subscripts.clone();
        if self.array(access.array).transposed && subscripts.len() > 1 {
            subscripts.swap(0, access.subscripts.len() - 1);
        }
        subscripts
    }

    /// All statements, each before those inside it.
    pub fn statements(&self) -> Vec<&Statement> {
        fn collect<'a>(block: &'a [Statement], all: &mut Vec<&'a Statement>) {
            for statement in block {
                all.push(statement);
                match statement {
                    Statement::Loop(nest) => collect(&nest.body, all),
                    Statement::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(|b| collect(b, all)),
                    Statement::Assign(..) | Statement::Swap(..) => {}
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
                    Statement::Assign(..) | Statement::Swap(..) => false,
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

    pub fn is_used(&self, id: ArrayId) -> bool {
        self.is_written(id) || self.statements().iter().flat_map(|s| s.accesses()).any(|access| access.array == id)
    }
}

impl Statement {
    /// Its own accesses, without those of the statements inside it.
    pub fn accesses(&self) -> Vec<&Access> {
        match self {
            Self::Assign(target, value) => [vec![target], value.reads()].concat(),
            Self::If(Condition::Less(_, a, b), ..) => [a.reads(), b.reads()].concat(),
            _ => Vec::new(),
        }
    }
}

impl Expr {
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Abs(a) | Self::Sqrt(a) => vec![a],
            Self::Binary(_, a, b) => vec![a, b],
            Self::Select(all) => all.iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Abs(a) | Self::Sqrt(a) => vec![a],
            Self::Binary(_, a, b) => vec![a, b],
            Self::Select(all) => all.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    pub fn reads(&self) -> Vec<&Access> {
        match self {
            Self::Read(access) => vec![access],
            _ => self.operands().into_iter().flat_map(Self::reads).collect(),
        }
    }

    pub fn reads_mut(&mut self) -> Vec<&mut Access> {
        match self {
            Self::Read(access) => vec![access],
            _ => self.operands_mut().into_iter().flat_map(Self::reads_mut).collect(),
        }
    }
}
