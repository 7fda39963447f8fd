//! The polyhedral model as plain data: integer expressions, statements, their text, and the bridge to isl.

pub mod arith;
pub mod isl;
pub mod source;
pub mod text;

mod error;
mod expr;
mod operation;
mod scop;

pub use error::{Error, Result};
pub use expr::{Access, Expr, FloatTest, IntTest, Node, NodeId, Op, Operator, Type};
pub use operation::{ByteDot, DOT_OF_PAIRS, Operation, is_dot};
pub use scop::{
    Array, ArrayId, Input, InputId, Location, Loop, LoopId, PARAM_LIMIT, Scop, Statement, StatementId, Storage,
};
