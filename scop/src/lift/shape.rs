//! Delinearization: strides and subscripts from offsets in bytes.
//!
//! Any split of an offset gives the right address. The choice only decides whether the guard's test that subscripts
//! stay in their rows can pass, so guesses about typical sizes are safe here.

use tessel_model::arith::{Atom, Cond, Int, Var};

use super::extent::Space;
use super::{Lift, Lifter};
use crate::bindings::Definition;
use crate::coefficients::{times, weight};
use crate::polynomial::{self, degree, divide, gcd, primitive, varies};

/// A constant stride is a row's if it is this many times the next stride, or half as many where all accesses use it.
const ROW_RATIO: i64 = 16;
const SHORT_ROW_RATIO: i64 = 3;
const TYPICAL_SIZE: i64 = 1000;

pub struct Shape {
    /// In bytes, outermost first. The last is the element's size.
    pub strides: Vec<Int>,
    /// For each access.
    pub subscripts: Vec<Vec<Int>>,
    /// Under this, different subscripts name different cells. It is only worked out for a written array.
    pub in_rows: Cond,
}

pub enum Misfit {
    /// The access with this index is no whole number of elements from the base, or is not affine.
    Unaligned(usize),
    NotAffine(usize),
    Large(usize),
    /// The access with this index covers many rows with its last subscript.
    Flat(usize),
}

/// The strides that the counters' coefficients suggest, outermost first.
pub fn candidates(offsets: &[Int], size: i64, hints: &[Int]) -> Vec<Int> {
    // Each distinct coefficient, as a number and a primitive polynomial, and whether the source spells it.
    let mut seen: Vec<(i64, Int, bool)> = Vec::new();
    for (atom, coefficient) in offsets.iter().filter_map(polynomial::split).flat_map(|parts| parts.varying) {
        if !matches!(atom, Atom::Var(_))
            && coefficient.as_constant().is_some_and(|bytes| bytes.abs() < ROW_RATIO * size)
        {
            continue;
        }
        let hinted = hinted(&coefficient, size, hints);
        let (factor, shape) = primitive(hinted.as_ref().unwrap_or(&coefficient));
        match seen.iter_mut().find(|known| known.1 == shape && (known.0 == factor.abs() || degree(&shape) > 0)) {
            Some(known) => known.0 = gcd(known.0, factor),
            None => seen.push((factor.abs(), shape, hinted.is_some())),
        }
    }
    // A walk down a diagonal has a coefficient a little over the stride, so the smaller of two is the likelier.
    seen.sort_by_key(|(factor, shape, hinted)| {
        (degree(shape), !hinted, shape.terms().count(), shape.constant().abs(), *factor)
    });
    let mut strides = vec![Int::from(size)];
    for stride in seen.into_iter().map(|(factor, shape, _)| shape * factor) {
        let is_new = match stride.as_constant() {
            Some(bytes) => {
                bytes > size
                    && strides.iter().all(|known| bytes.max(known.constant()) >= 2 * bytes.min(known.constant()))
            }
            None => degree(&strides.iter().rev().fold(stride.clone(), |rest, known| reduce(&rest, known))) > 0,
        };
        if is_new {
            strides.push(stride);
        }
    }
    strides.sort_by_key(|stride| std::cmp::Reverse((degree(stride), stride.as_constant())));
    strides
}

/// The stride that the source spells and that is within a few elements of a coefficient, or else divides it.
fn hinted(coefficient: &Int, size: i64, hints: &[Int]) -> Option<Int> {
    let (factor, shape) = primitive(coefficient);
    let coefficient = shape * factor.abs();
    let distance = |stride: &Int| {
        let is_row = stride.as_constant().is_none_or(|bytes| bytes >= ROW_RATIO * size);
        (coefficient.clone() - stride)
            .as_constant()
            .map(i64::abs)
            .filter(|&bytes| bytes <= if is_row { 4 * size } else { 0 })
    };
    let strides =
        hints.iter().filter(|hint| weight(hint) < 1 << 40).flat_map(|hint| [hint.clone(), hint.clone() * size]);
    let nearest =
        strides.clone().filter_map(|stride| Some((distance(&stride)?, stride))).min().map(|nearest| nearest.1);
    let divides =
        |bytes: &i64| *bytes >= ROW_RATIO * size && coefficient.as_constant().is_some_and(|whole| whole % bytes == 0);
    nearest.or_else(|| strides.filter_map(|stride| stride.as_constant()).filter(divides).max().map(Int::from))
}

/// What is left of a coefficient after taking away a constant multiple of a parametric stride.
fn reduce(coefficient: &Int, stride: &Int) -> Int {
    let (quotient, remainder) = divide(coefficient, stride);
    if degree(stride) > 0 && quotient.as_constant().is_some() { remainder } else { coefficient.clone() }
}

impl Lifter<'_> {
    /// Tries the candidate `strides`. With `may_flatten`, a constant one whose rows an access overruns is given up;
    /// else that is a misfit.
    pub(super) fn shape(
        &mut self,
        uses: &[(Int, &Space)],
        mut strides: Vec<Int>,
        written: bool,
        may_flatten: bool,
    ) -> Lift<Result<Shape, Misfit>> {
        loop {
            let mut subscripts = Vec::new();
            for (at, (offset, space)) in uses.iter().enumerate() {
                match self.subscripts(offset, &strides, space, at) {
                    Ok(found) => subscripts.push(found),
                    Err(misfit) => return Ok(Err(misfit)),
                }
            }
            let mut shape = Shape { strides, subscripts, in_rows: Cond::TRUE };
            let widths = self.widths(&shape, uses, written)?;
            // No span overflows from here on.
            let heaviest = |all: &[Int]| Int::from(all.iter().map(weight).sum::<i128>().min(i64::MAX.into()) as i64);
            times(&heaviest(&shape.strides), &heaviest(&widths))?;
            let Some((dimension, is_overrun)) = self.doubtful_stride(&shape, &widths) else {
                if written
                    && !may_flatten
                    && let Some(at) = self.flat_sweep(&shape, uses)?
                {
                    return Ok(Err(Misfit::Flat(at)));
                }
                shape.in_rows = if written { in_rows(&shape.strides, &widths) } else { Cond::TRUE };
                return Ok(Ok(shape));
            };
            let is_flat = |subscripts: &Vec<Int>| {
                !varies(&subscripts[dimension]) && subscripts[dimension + 1..].iter().any(varies)
            };
            let is_row = shape.strides[dimension]
                .as_constant()
                .is_none_or(|bytes| bytes >= ROW_RATIO * shape.strides[dimension + 1].constant());
            match shape.subscripts.iter().position(is_flat) {
                Some(at) if is_overrun && is_row && (!may_flatten || degree(&shape.strides[dimension]) > 0) => {
                    return Ok(Err(Misfit::Flat(at)));
                }
                None if degree(&shape.strides[dimension]) > 0 => return Ok(Err(Misfit::Flat(0))),
                _ => strides = [&shape.strides[..dimension], &shape.strides[dimension + 1..]].concat(),
            }
        }
    }

    fn subscripts(&mut self, offset: &Int, strides: &[Int], space: &Space, at: usize) -> Result<Vec<Int>, Misfit> {
        polynomial::split(offset).ok_or(Misfit::NotAffine(at))?;
        let (size, rows) = strides.split_last().expect("an array has an element");
        let (mut subscripts, mut rest) = (Vec::new(), offset.clone());
        for stride in rows {
            let (mut quotient, _) = divide(&rest, stride);
            // A counter times a parameter belongs to another stride.
            let is_foreign = |atom: &_, _| polynomial::factors(atom).len() > 1 && varies(&Clone::clone(atom).into());
            quotient = quotient.clone() - polynomial::terms_where(&quotient, is_foreign);
            rest = rest - times(&quotient, stride).or(Err(Misfit::Large(at)))?;
            let carry = self.carry(&rest, stride, space);
            rest = rest - times(stride, &carry.into()).or(Err(Misfit::Large(at)))?;
            subscripts.push(quotient + carry);
        }
        subscripts.push(polynomial::divide_exactly(&rest, size).ok_or(Misfit::Unaligned(at))?);
        subscripts.iter().map(|subscript| self.symbols.affine(subscript).ok_or(Misfit::NotAffine(at))).collect()
    }

    /// The rows to move from `rest` to the subscript of `stride`, so that an early iteration is within its row.
    fn carry(&self, rest: &Int, stride: &Int, space: &Space) -> i64 {
        if let Some(bytes) = stride.as_constant() {
            // Every size is taken to fill an eighth of the row, in steps of the largest stride within it.
            let step = rest.terms().map(|term| term.1.abs()).fold(8, i64::max);
            let size = (bytes / 8 / step).clamp(1, TYPICAL_SIZE);
            let is_size = |var| self.memo.lasts.values().flatten().any(|last| last.value.coefficient(var) > 0);
            return self.sample(rest, space, &|var| if is_size(var) { size } else { 0 }).div_euclid(bytes);
        }
        let with_others =
            |others| self.sample(rest, space, &|var| if stride.uses(var) { TYPICAL_SIZE } else { others });
        let bytes = self.sample(stride, space, &|_| TYPICAL_SIZE).max(1);
        let late = self.sample_counters(rest, space, &|var| if stride.uses(var) { TYPICAL_SIZE } else { 0 });
        late.max(with_others(TYPICAL_SIZE)).div_euclid(bytes).min(0)
    }

    /// The value an eighth of the way through each loop.
    pub(super) fn sample(&self, value: &Int, space: &Space, param: &dyn Fn(Var) -> i64) -> i64 {
        let counters = self.early_counters(space, param);
        self.sample_at(value, &counters, param)
    }

    /// The same, in loops of typical length whatever the parameters in `value` are.
    fn sample_counters(&self, value: &Int, space: &Space, param: &dyn Fn(Var) -> i64) -> i64 {
        self.sample_at(value, &self.early_counters(space, &|_| TYPICAL_SIZE), param)
    }

    fn early_counters(&self, space: &Space, param: &dyn Fn(Var) -> i64) -> Vec<i64> {
        let mut counters = Vec::new();
        for last in &space.lasts {
            counters.push(
                self.sample_at(last, &counters, param).clamp(0, 8 * TYPICAL_SIZE).unsigned_abs().div_ceil(8) as i64
            );
        }
        counters
    }

    fn sample_at(&self, value: &Int, counters: &[i64], param: &dyn Fn(Var) -> i64) -> i64 {
        estimate(value, &|var| match var {
            Var::Counter(depth) => counters[depth],
            Var::Param(index) => match &self.symbols.params[index] {
                Definition::Computed(inner) if degree(inner) > 1 => self.sample_at(inner, counters, param),
                _ => param(var),
            },
            Var::Local(_) => 0,
        })
    }

    /// For each dimension, its greatest subscript less its least, where the choice of strides or the guard needs that.
    fn widths(&mut self, shape: &Shape, uses: &[(Int, &Space)], written: bool) -> Lift<Vec<Int>> {
        let is_short = |pair: &[Int]| pair[0].as_constant().is_some_and(|bytes| bytes < ROW_RATIO * pair[1].constant());
        let is_needed = written || shape.strides.windows(2).any(is_short);
        let may_swap = shape.strides.get(1).is_some_and(|second| may_swap(&shape.strides[0], second));
        let mut widths = Vec::new();
        for dimension in 0..shape.strides.len() {
            let (mut lows, mut highs) = (vec![], vec![]);
            for (subscripts, (_, space)) in
                shape.subscripts.iter().zip(uses).filter(|_| is_needed && (dimension > 0 || may_swap))
            {
                lows.push(-self.extents.at_most(&-subscripts[dimension].clone(), space)?);
                highs.push(self.extents.at_most(&subscripts[dimension], space)?);
            }
            widths.push(if lows.is_empty() { Int::default() } else { Int::maximum(highs) - Int::minimum(lows) });
        }
        Ok(widths)
    }

    /// The innermost stride that is no row's, and whether its rows are certainly overrun.
    fn doubtful_stride(&self, shape: &Shape, widths: &[Int]) -> Option<(usize, bool)> {
        (0..shape.strides.len() - 1).rev().find_map(|dimension| {
            let (stride, inner) = (&shape.strides[dimension], &shape.strides[dimension + 1]);
            let span = span(&shape.strides[dimension + 1..], &widths[dimension + 1..]);
            let Some(bytes) = stride.as_constant() else {
                let is_longer = |width: &Int| self.degree_of(width) + degree(inner) > degree(stride);
                let is_overrun = is_longer(&widths[dimension + 1]) || span.at_most(stride) == Cond::FALSE;
                return (is_overrun && !may_swap(stride, inner)).then_some((dimension, true));
            };
            let is_everywhere = shape.subscripts.iter().all(|subscripts| varies(&subscripts[dimension]));
            let ratio = if is_everywhere { SHORT_ROW_RATIO } else { ROW_RATIO };
            match span.as_constant() {
                Some(span) => (span > bytes).then_some((dimension, true)),
                None => (bytes < ratio * inner.constant()).then_some((dimension, false)),
            }
        })
    }

    /// A single loop along the first row whose length has nothing to do with the rows'. It probably covers them all.
    fn flat_sweep(&mut self, shape: &Shape, uses: &[(Int, &Space)]) -> Lift<Option<usize>> {
        let is_flat = |at: &usize| {
            uses[*at].1.lasts.len() == 1 && shape.subscripts[*at].iter().rev().skip(1).all(|row| !varies(row))
        };
        let (flat, shaped): (Vec<_>, Vec<_>) = (0..uses.len()).partition(is_flat);
        if flat.is_empty() || shaped.is_empty() {
            return Ok(None);
        }
        let mut end = |at: usize| self.extents.greatest(shape.subscripts[at].last().expect("a subscript"), uses[at].1);
        let mut known = shaped.into_iter().map(&mut end).collect::<Result<Vec<_>, _>>()?;
        known.extend_from_slice(&shape.strides);
        for at in flat {
            if end(at)?.mentions(&|var| !known.iter().any(|length| length.uses(var))) {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// The degree of the products that a width's parameters stand for.
    fn degree_of(&self, width: &Int) -> usize {
        let mut most = 0;
        width.visit_vars(&mut |var| most = most.max(degree(&self.symbols.expanded(&var.into()))));
        most
    }
}

/// The value of an expression, or the nearest that fits 64 bits.
pub fn estimate(value: &Int, known: &dyn Fn(Var) -> i64) -> i64 {
    let terms = value.terms().map(|(atom, factor)| estimate_atom(atom, known).saturating_mul(factor));
    terms.fold(value.constant(), i64::saturating_add)
}

fn estimate_atom(atom: &Atom, known: &dyn Fn(Var) -> i64) -> i64 {
    fn holds(cond: &Cond, known: &dyn Fn(Var) -> i64) -> bool {
        cond.map(&|value| estimate(value, known).into()) == Cond::TRUE
    }
    match atom {
        Atom::Var(var) => known(*var),
        Atom::Floor(inner, divisor) => estimate(inner, known).div_euclid(*divisor),
        Atom::Min(parts) => parts.iter().map(|part| estimate(part, known)).fold(i64::MAX, i64::min),
        Atom::Max(parts) => parts.iter().map(|part| estimate(part, known)).fold(i64::MIN, i64::max),
        Atom::Select(parts) => estimate(if holds(&parts.0, known) { &parts.1 } else { &parts.2 }, known),
        Atom::Product(parts) => parts.iter().map(|part| estimate_atom(part, known)).fold(1, i64::saturating_mul),
    }
}

/// The bytes that the cells of these dimensions cover.
fn span(strides: &[Int], widths: &[Int]) -> Int {
    strides.iter().zip(widths).map(|(stride, width)| stride.clone() * width).sum::<Int>() + &strides[strides.len() - 1]
}

/// Whether nothing tells which of two strides is the larger.
fn may_swap(a: &Int, b: &Int) -> bool {
    degree(b) > 0 && degree(a) == degree(b)
}

/// Each stride is at least the span of the dimensions within it, in some order of the strides that may swap.
fn in_rows(strides: &[Int], widths: &[Int]) -> Cond {
    if strides.len() == 1 {
        return Cond::TRUE;
    }
    let outermost = (0..strides.len())
        .filter(|&at| at == 0 || (at < 3 && may_swap(&strides[0], &strides[at]) && widths[0] != Int::default()));
    Cond::any(outermost.map(|at| {
        let without = |all: &[Int]| [&all[..at], &all[at + 1..]].concat();
        let (inner, inner_widths) = (without(strides), without(widths));
        polynomial::non_negative(strides[at].clone() - span(&inner, &inner_widths)) & in_rows(&inner, &inner_widths)
    }))
}
