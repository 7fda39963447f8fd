//! What one call touches, found by walking its loops.

use crate::affine::{Affine, Point, SIZES};
use crate::program::{Access, ArrayId, Condition, Expr, Loop, Program, Scratch, Statement};

/// The walk skips most iterations, and gives up after visiting this many.
const BUDGET: i64 = 1_000_000;

/// For each array and dimension, one more than the largest subscript.
/// `None` if that takes too long to find, or a subscript or counter leaves its range.
pub fn footprint(program: &Program, sizes: &[i64; SIZES]) -> Option<Vec<Vec<i64>>> {
    let extents = program.arrays.iter().map(|array| vec![0; array.rank]).collect();
    let mut walk = Walk { program, point: origin(sizes), budget: BUDGET, extents };
    walk.block(&program.body)?;
    let mut extents = walk.extents;
    for (a, b) in program.swaps() {
        let both = extents[a.0].iter().zip(&extents[b.0]).map(|(x, y)| *x.max(y));
        extents[a.0] = both.collect();
        extents[b.0] = extents[a.0].clone();
    }
    Some(extents)
}

/// The sizes, with all counters at zero.
pub fn origin(sizes: &[i64; SIZES]) -> Point {
    std::array::from_fn(|at| sizes.get(at).copied().unwrap_or(0))
}

/// Roughly how many assignments a block runs, taking the middle iteration of each loop for all of them.
pub fn estimated_work(block: &[Statement], mut point: Point) -> i64 {
    let work = |statement: &Statement| match statement {
        Statement::Loop(nest) => {
            let (lower, upper) = bounds(nest, &point);
            point[nest.counter.variable()] = (lower + upper) / 2;
            ((upper - lower) / step(nest, &point).max(1)).max(1) * estimated_work(&nest.body, point)
        }
        _ => 1,
    };
    block.iter().map(work).sum()
}

fn bounds(nest: &Loop, point: &Point) -> (i64, i64) {
    let lower = nest.lower.iter().fold(i64::MIN, |lower, bound| lower.max(bound.at(point)));
    let upper = nest.upper.iter().fold(i64::MAX, |upper, bound| upper.min(bound.at(point)));
    let lower = lower + nest.phase.map_or(0, |phase| phase.at(point) % nest.step);
    (nest.remainder_of.map_or(lower, |factor| upper - (upper - lower) % factor), upper)
}

/// The distance between iterations.
fn step(nest: &Loop, point: &Point) -> i64 {
    nest.stride.map_or(nest.step.abs(), |stride| stride.at(point))
}

struct Walk<'a> {
    program: &'a Program,
    point: Point,
    budget: i64,
    extents: Vec<Vec<i64>>,
}

impl Walk<'_> {
    fn block(&mut self, block: &[Statement]) -> Option<()> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        match statement {
            Statement::Loop(nest) => self.iterate(nest),
            Statement::If(condition, then, otherwise) => match self.holds(condition) {
                Some(holds) => self.block(if holds { then } else { otherwise }),
                None => {
                    statement.accesses().into_iter().try_for_each(|access| self.touch(access))?;
                    self.block(then).and(self.block(otherwise))
                }
            },
            Statement::Assign(target, value) => self.touch(target).and(self.evaluate(value)),
            Statement::Swap(..) | Statement::Break => Some(()),
        }
    }

    /// `None` where it depends on data.
    fn holds(&self, condition: &Condition) -> Option<bool> {
        match condition {
            Condition::NonNegative(value) => Some(value.at(&self.point) >= 0),
            Condition::Zero(value) => Some(value.at(&self.point) == 0),
            Condition::Remainder(value, modulus, remainder) => Some(value.at(&self.point) % modulus == *remainder),
            Condition::Less(..) | Condition::NonZero(..) => None,
        }
    }

    fn iterate(&mut self, nest: &Loop) -> Option<()> {
        let (lower, upper) = bounds(nest, &self.point);
        let (style, step) = (self.program.style, step(nest, &self.point));
        // The least value that its header computes.
        let start = if nest.step > 0 && nest.phase.is_none() { lower } else { lower.min(upper) };
        let is_negative = |value: Affine| value.at(&self.point) < 0;
        let too_wide = style.counter_type.bytes() == 1 && lower.max(upper) + step > u8::MAX.into();
        if step < 1 || too_wide || (start < 0 && !style.is_signed()) || nest.phase.is_some_and(is_negative) {
            return None;
        }
        let trips = (upper - lower + step - 1).max(0) / step;
        nest.count.iter().try_for_each(|count| self.touch(count))?;
        if let Some(segment) = nest.segment {
            let at = segment.at.at(&self.point);
            self.look_up(segment.table, at).and(self.look_up(segment.table, at + 1))?;
        }
        let skip = if has_extremes_at_ends(&nest.body, nest.counter.variable()) { (trips - 1).max(1) } else { 1 };
        self.budget -= trips / skip;
        if self.budget < 0 {
            return None;
        }
        for trip in (0..trips).step_by(skip as usize) {
            self.point[nest.counter.variable()] = lower + trip * step;
            self.block(&nest.body)?;
        }
        let fits = |scratch: Scratch| self.extents[scratch.array.0][0].max(1) <= scratch.length.at(&self.point);
        (trips == 0 || nest.scratch.is_none_or(fits)).then_some(())
    }

    fn evaluate(&mut self, value: &Expr) -> Option<()> {
        match value {
            Expr::Read(access) => self.touch(access),
            _ => value.operands().into_iter().try_for_each(|operand| self.evaluate(operand)),
        }
    }

    fn touch(&mut self, access: &Access) -> Option<()> {
        for (dimension, subscript) in self.program.stored_order(access).enumerate() {
            let (value, divisor) = (subscript.value.at(&self.point), subscript.divisor.at(&self.point));
            // A clamped subscript, like a wrapped one, may take its whole length.
            let modulus =
                subscript.clamp.map(|clamp| clamp.length).or(subscript.modulus).map(|modulus| modulus.at(&self.point));
            if value < 0 || divisor < 1 || modulus.is_some_and(|modulus| modulus < 1) {
                return None;
            }
            let mut length = modulus.unwrap_or(value / divisor + 1);
            if let Some(table) = subscript.table {
                self.look_up(table, length - 1)?;
                length = 1 << u8::BITS;
            }
            let extent = &mut self.extents[access.array.0][dimension];
            *extent = length.max(*extent);
        }
        Some(())
    }

    fn look_up(&mut self, table: ArrayId, at: i64) -> Option<()> {
        let extent = &mut self.extents[table.0][0];
        (at >= 0).then(|| *extent = (at + 1).max(*extent))
    }
}

/// Subscripts are monotonic or take their whole modulus, so this holds wherever the counter decides nothing about what runs.
fn has_extremes_at_ends(body: &[Statement], counter: usize) -> bool {
    let is_free = |value: &Affine| value.coefficients[counter] == 0;
    body.iter().all(|statement| match statement {
        Statement::Loop(nest) => {
            nest.lower.iter().chain(&nest.upper).chain(&nest.phase).all(is_free)
                && has_extremes_at_ends(&nest.body, counter)
        }
        Statement::If(Condition::Less(..) | Condition::NonZero(..), then, otherwise) => {
            has_extremes_at_ends(then, counter) && has_extremes_at_ends(otherwise, counter)
        }
        Statement::If(..) => false,
        Statement::Assign(..) | Statement::Swap(..) | Statement::Break => true,
    })
}
