//! The ports that an operation takes, and its latency.

use tessel_model::{Expr, Node, Op, Operation, Type, is_dot};

use crate::Target;

/// The instructions that a division by a constant becomes, beside one product.
const DIVISION_STEPS: f64 = 3.0;
/// For taking an operand out of a lane and putting the result back.
const LANE_MOVES: f64 = 2.0;
/// A function of a vector library takes this much longer than the scalar one.
const VECTOR_CALL: f64 = 1.5;
/// The lanes for which the price of one of Tessel's routines was measured.
const ROUTINE_LANES: usize = 8;

/// Passes through the ports of a core.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Work {
    pub multiplies: f64,
    pub adds: f64,
    /// Other operations on floats and vectors.
    pub others: f64,
    /// Operations on scalar integers, which have ports of their own.
    pub integers: f64,
    /// Cycles in the divider, and in calls.
    pub divider: f64,
    pub calls: f64,
}

impl Work {
    pub fn add(&mut self, other: Work, copies: f64) {
        self.multiplies += other.multiplies * copies;
        self.adds += other.adds * copies;
        self.others += other.others * copies;
        self.integers += other.integers * copies;
        self.divider += other.divider * copies;
        self.calls += other.calls * copies;
    }

    pub fn instructions(&self) -> f64 {
        self.multiplies + self.adds + self.others + self.integers
    }
}

impl Target {
    /// One instruction for a node, on this many lanes.
    pub(crate) fn work(&self, expr: &Expr, node: &Node, lanes: usize) -> Work {
        let (core, none, each_lane) = (&self.core, Work::default(), lanes as f64);
        let operand = node.operands.first().map_or(node.ty, |&first| expr[first].ty);
        let quote = || {
            let mut quotes = self.quotes.iter().filter(|_| lanes > 1);
            quotes.find(|quote| (quote.ty, quote.operand) == (node.ty, operand) && quote.op == node.op)
        };
        // What costs an instruction for each lane is done lane by lane, so fewer lanes cost less.
        let quoted = |usual: f64| {
            quote().map_or(usual, |quote| {
                let is_by_lane = quote.cost > 2.0 * quote.lanes as f64;
                quote.cost * if is_by_lane { each_lane / quote.lanes as f64 } else { 1.0 }
            })
        };
        let simple = |count: f64| match lanes == 1 && !node.ty.is_float() && !operand.is_float() {
            true => Work { integers: count, ..none },
            false => Work { others: count, ..none },
        };
        let divider = |cycles: [f64; 2]| {
            let passes = (lanes * node.ty.bytes()).div_ceil(core.divider_bytes) as f64;
            Work { multiplies: 1.0, divider: cycles[usize::from(node.ty == Type::F64)] * passes, ..none }
        };
        match node.operation() {
            Operation::Leaf => none,
            Operation::Gather => simple(each_lane + LANE_MOVES * (each_lane - 1.0)),
            // A scalar is extended as it is loaded, and cut by using less of its register.
            Operation::Bits | Operation::Extend if lanes == 1 && !node.ty.is_float() => none,
            Operation::Bits | Operation::Extend | Operation::Integer => simple(quoted(1.0)),
            Operation::Select | Operation::RareCall | Operation::FloatCompare => simple(quoted(1.0)),
            Operation::Convert => Work { adds: quoted(1.0), ..none },
            Operation::IntMultiply if matches!(&node.op, Op::Intrinsic(name) if is_dot(name)) && lanes > 1 => {
                Work { multiplies: 1.0, ..none }
            }
            Operation::IntMultiply if lanes == 1 => Work { multiplies: 2.0, ..none },
            Operation::IntMultiply => match node.ty.bytes() {
                4 => Work { multiplies: core.int_multiply_passes, ..none },
                2 => Work { multiplies: 1.0, ..none },
                _ => Work { multiplies: 2.0, others: quoted(6.0) - 2.0_f64.min(quoted(6.0)), ..none },
            },
            Operation::IntDivide if expr.divides_by_constant(node) => {
                let products = if lanes > 1 && node.ty.bytes() == 8 { each_lane } else { 1.0 };
                Work { multiplies: 2.0 * products, ..simple(DIVISION_STEPS * products) }
            }
            Operation::IntDivide => {
                Work { divider: core.int_divide * each_lane, ..simple(1.0 + LANE_MOVES * (each_lane - 1.0)) }
            }
            Operation::FloatAdd => Work { adds: 1.0, ..none },
            Operation::FloatMultiply => Work { multiplies: 1.0, ..none },
            Operation::MultiplyAdd => Work { multiplies: 1.0, adds: f64::from(!self.fused_multiply_add), ..none },
            // Under -ffast-math LLVM mostly multiplies by a reciprocal.
            Operation::FloatDivide if node.reassoc => Work { multiplies: 2.0, ..none },
            Operation::FloatDivide => divider(core.divide),
            Operation::SquareRoot => divider(core.square_root),
            Operation::Library => match quote() {
                Some(quote) => {
                    let calls = quote.cost * (each_lane / quote.lanes as f64).ceil();
                    Work { calls: core.library_call * VECTOR_CALL * calls, others: 1.0, ..none }
                }
                None => {
                    Work { calls: core.library_call * each_lane, others: LANE_MOVES * (each_lane - 1.0) + 1.0, ..none }
                }
            },
        }
    }

    /// The same in Tessel's own vector code, which has routines for some functions on four or more floats.
    pub(crate) fn widened_work(&self, expr: &Expr, node: &Node, lanes: usize) -> Work {
        match self.routines.iter().find(|(op, _)| *op == node.op && node.ty == Type::F32 && lanes >= 4) {
            Some((_, price)) => {
                // A part of a vector takes as long as a whole one, and narrow vectors take more steps.
                let share = (price * lanes.max(ROUTINE_LANES) as f64).min(lanes as f64);
                Work { calls: self.core.library_call * share, others: 1.0, ..Work::default() }
            }
            None => self.work(expr, node, lanes),
        }
    }

    /// From the operand at a position to the result.
    pub(crate) fn latency(&self, node: &Node, position: usize) -> f64 {
        let core = &self.core;
        match node.operation() {
            Operation::Leaf | Operation::RareCall => 0.0,
            Operation::Bits | Operation::Extend if !node.ty.is_float() => 0.0,
            Operation::Bits | Operation::Extend | Operation::Integer | Operation::Select => 1.0,
            Operation::FloatCompare => 2.0,
            Operation::Gather => 5.0,
            Operation::FloatAdd | Operation::Convert => core.add_latency,
            Operation::FloatMultiply | Operation::IntMultiply => core.multiply_latency,
            Operation::MultiplyAdd if self.fused_multiply_add => core.multiply_add_latency,
            Operation::MultiplyAdd if position == 2 => core.add_latency,
            Operation::MultiplyAdd => core.multiply_latency + core.add_latency,
            Operation::FloatDivide | Operation::IntDivide => core.divide_latency,
            Operation::SquareRoot => 1.5 * core.divide_latency,
            Operation::Library => 2.0 * core.library_call,
        }
    }
}
