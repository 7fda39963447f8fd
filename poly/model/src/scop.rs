//! The declarative model of a static control part. It is plain data.
//!
//! A statement is a domain, one write and an expression. The model assumes that the guard has passed:
//! no two arrays share a cell unless neither is written, different subscripts name different cells,
//! and [`Scop::context`] holds.

use crate::arith::{Cond, Int, Var};
use crate::{Access, Expr, Node, Op, Type};

/// No parameter or constant in a domain or a subscript is larger than this in magnitude, so that
/// generated bounds fit 64 bits. The guard tests it; the context does not repeat it.
pub const PARAM_LIMIT: i64 = 1 << 40;

macro_rules! index {
    ($name:ident, $item:ident, $field:ident) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);

        impl std::ops::Index<$name> for Scop {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$field[id.0]
            }
        }

        impl std::ops::IndexMut<$name> for Scop {
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self.$field[id.0]
            }
        }
    };
}

index!(ArrayId, Array, arrays);
index!(InputId, Input, inputs);
index!(LoopId, Loop, loops);
index!(StatementId, Statement, statements);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scop {
    /// The names of the integer parameters, `Var::Param`.
    pub params: Vec<String>,
    /// What the guard has established about the parameters. Keep it one small polyhedron.
    pub context: Cond,
    pub inputs: Vec<Input>,
    pub arrays: Vec<Array>,
    pub loops: Vec<Loop>,
    /// In program order. The statements of one loop are adjacent.
    pub statements: Vec<Statement>,
}

/// A value from outside that only expressions use, such as `alpha`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    pub ty: Type,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Array {
    pub name: String,
    pub element: Type,
    pub storage: Storage,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Storage {
    /// A cell lies at `base + sum(strides[d] * subscripts[d])`. Strides are in bytes, outermost first,
    /// and polynomials in the parameters. A value used after the nest is such an array with no dimension.
    Memory { strides: Vec<Int>, align: u32 },
    /// The first subscript picks a pointer, stored at `base + strides[0] * subscripts[0]`, that the nest
    /// does not change. The others index from that pointer, as in `Memory`.
    Rows { strides: Vec<Int>, align: u32 },
    /// Dead before and after the nest. The plan chooses where it lives.
    Temporary,
}

/// A place in the source. Line 0 means that there is no debug information.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loop {
    /// The counter's name, unique among the loops around any one statement.
    pub name: String,
    pub location: Location,
    /// The value of the source's counter, in the counters of this loop and of those around it, if it is known.
    pub source_value: Option<Int>,
    /// The data may end it: from some iteration on, a flag keeps its statements from doing anything.
    pub ends_early: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement {
    /// The enclosing loops, outermost first. `Var::Counter(d)` counts `loops[d]`, always upward.
    pub loops: Vec<LoopId>,
    /// The counter values at which it runs; bounded for any parameters.
    pub domain: Cond,
    pub write: Access,
    pub value: Expr,
    /// A data-dependent condition of type `Int(1)`. Where it is false, `value` is not evaluated and nothing is written.
    pub predicate: Option<Expr>,
    /// The instances of all such statements keep their order: their calls can set different `errno` values.
    pub ordered: bool,
    pub location: Location,
    /// The index of the lifted statement that this one stems from, for its debug location.
    pub origin: usize,
}

impl Scop {
    pub fn statement_ids(&self) -> impl Iterator<Item = StatementId> + use<> {
        (0..self.statements.len()).map(StatementId)
    }

    pub fn array_ids(&self) -> impl Iterator<Item = ArrayId> + use<> {
        (0..self.arrays.len()).map(ArrayId)
    }

    pub fn is_written(&self, array: ArrayId) -> bool {
        self.statements.iter().any(|statement| statement.write.array == array)
    }

    /// The number of loops around both statements.
    pub fn common_depth(&self, a: StatementId, b: StatementId) -> usize {
        self[a].loops.iter().zip(&self[b].loops).take_while(|(a, b)| a == b).count()
    }

    /// The original schedule: instances run in the lexicographic order of `[position, i0, position, i1, .., position]`.
    pub fn original_time(&self, id: StatementId) -> Vec<Int> {
        let mut time = Vec::new();
        for depth in 0..self[id].depth() {
            let first = self.statement_ids().find(|&other| self.common_depth(other, id) > depth).unwrap_or(id);
            time.extend([Int::from(first.0 as i64), Int::counter(depth)]);
        }
        time.push((id.0 as i64).into());
        time
    }

    /// The user's name for a variable in a statement.
    pub fn name(&self, statement: &Statement, var: Var) -> String {
        match var {
            Var::Counter(depth) => self[statement.loops[depth]].name.clone(),
            Var::Param(index) => self.params[index].clone(),
            Var::Local(_) => var.to_string(),
        }
    }
}

impl Statement {
    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    /// The predicate, if there is one, then the value.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.predicate.iter().chain([&self.value])
    }

    pub fn reads(&self) -> impl Iterator<Item = &Access> {
        self.expressions().flat_map(Expr::reads)
    }

    /// The reads, then the write.
    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.reads().chain([&self.write])
    }

    /// The accesses that every instance makes, whatever its predicate says.
    pub fn certain_accesses(&self) -> Vec<&Access> {
        self.predicate.as_ref().map_or_else(|| self.accesses().collect(), |predicate| predicate.reads().collect())
    }

    /// The same statement on other cells.
    pub fn map_accesses(&self, change: &dyn Fn(&Access) -> Access) -> Self {
        let map = |expr: &Expr| {
            expr.rewrite(|copy, _, node| match &node.op {
                Op::Read(access) => Some(copy.push(Node::new(node.ty, Op::Read(change(access)), []))),
                _ => None,
            })
        };
        Self {
            write: change(&self.write),
            value: map(&self.value),
            predicate: self.predicate.as_ref().map(map),
            ..self.clone()
        }
    }

    /// The same statement in other variables.
    pub fn substitute(&self, with: crate::arith::Substitution) -> Self {
        Self {
            loops: self.loops.clone(),
            domain: self.domain.substitute(with),
            write: self.write.substitute(with),
            value: self.value.substitute(with),
            predicate: self.predicate.as_ref().map(|predicate| predicate.substitute(with)),
            ..*self
        }
    }
}
