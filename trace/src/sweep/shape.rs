//! Delinearization: the extents and the subscripts behind the flat offsets into one array.
//!
//! The dimensions are taken off from the innermost. An extent `E` splits each offset into `E * outer + inner`, and is
//! right if isl proves that `0 <= inner < E` in every run. The strides suggest which extents to try.

use num_integer::Integer;
use tessel_model::arith::{Atom, Int, Var};
use tessel_model::isl;

use super::nest::{Nest, Traced};
use super::{Result, least_at};

/// The most extents that are tried for one dimension.
const MOST_CANDIDATES: usize = 32;

/// An access, and its cell as a polynomial.
#[derive(Clone)]
pub struct Flat<'a> {
    pub cell: Int,
    pub access: &'a Traced,
}

pub struct Shape {
    /// Outermost first.
    pub extents: Vec<Int>,
    /// Those of each access.
    pub subscripts: Vec<Vec<Int>>,
}

pub fn delinearize(nest: &Nest, mut flats: Vec<Flat>) -> Result<Option<Shape>> {
    let mut shape = Shape { extents: Vec::new(), subscripts: vec![Vec::new(); flats.len()] };
    if flats.iter().all(|flat| flat.cell == Int::default()) {
        return Ok(Some(shape));
    }
    'dimensions: loop {
        for extent in candidates(nest, &flats) {
            if let Some(Rows { outer, inner }) = cut_into_rows(nest, &flats, &extent)? {
                shape.push_outer(extent, inner);
                flats = outer;
                continue 'dimensions;
            }
        }
        break;
    }
    if !flats.iter().all(|flat| flat.cell.is_linear()) {
        return Ok(None);
    }
    let negated: Vec<_> = flats.iter().map(|flat| Flat { cell: -flat.cell.clone(), ..*flat }).collect();
    let Some((least, negated_greatest)) = least(nest, &flats)?.zip(least(nest, &negated)?) else { return Ok(None) };
    shape.push_outer(-negated_greatest - &least + 1, flats.into_iter().map(|flat| flat.cell - &least).collect());
    Ok(Some(shape))
}

impl Shape {
    fn push_outer(&mut self, extent: Int, subscripts: Vec<Int>) {
        self.extents.insert(0, extent);
        self.subscripts.iter_mut().zip(subscripts).for_each(|(all, subscript)| all.insert(0, subscript));
    }
}

/// The stride of each of `depth` counters, and the rest. All are polynomials in the sizes.
pub fn split(value: &Int, depth: usize) -> (Vec<Int>, Int) {
    let at_unit = |unit: usize| {
        value.substitute(&|var| if let Var::Counter(at) = var { Some(i64::from(at == unit).into()) } else { None })
    };
    let rest = at_unit(depth);
    ((0..depth).map(|unit| at_unit(unit) - &rest).collect(), rest)
}

/// The strides themselves come first. A diagonal's stride is one off, and a step through the rows multiplies it.
fn candidates(nest: &Nest, flats: &[Flat]) -> Vec<Int> {
    let last = nest.last_run();
    let size = |value: &Int| value.eval(&|var| if let Var::Param(index) = var { last[index] } else { 0 });
    let strides = flats.iter().flat_map(|flat| split(&flat.cell, flat.access.loops.len()).0);
    let mut strides: Vec<_> = strides.map(|stride| if size(&stride) < 0 { -stride } else { stride }).collect();
    strides.sort_by_key(size);
    let is_parametric = strides.iter().any(|stride| stride.as_constant().is_none());
    let reduced = |stride: &Int| {
        let common = stride.terms().fold(stride.constant(), |common, term| common.gcd(&term.1));
        stride.clone().floor_div(common.max(1))
    };
    let near = strides.iter().flat_map(|stride| [stride.clone() - 1, stride.clone() + 1, reduced(stride)]);
    let fallbacks =
        near.chain(nest.bounds.iter().cloned()).filter(|extent| is_parametric && extent.as_constant().is_none());
    let is_extent = |extent: &Int| {
        extent.is_linear() && extent.constant() > 1 && !extent.mentions(&|var| matches!(var, Var::Counter(_)))
    };
    let mut distinct = Vec::new();
    for extent in strides.iter().cloned().chain(fallbacks).filter(is_extent) {
        if !distinct.contains(&extent) && distinct.len() < MOST_CANDIDATES {
            distinct.push(extent);
        }
    }
    distinct
}

struct Rows<'a> {
    /// The row of each access, and its column.
    outer: Vec<Flat<'a>>,
    inner: Vec<Int>,
}

fn cut_into_rows<'a>(nest: &Nest, flats: &[Flat<'a>], extent: &Int) -> Result<Option<Rows<'a>>> {
    let (mut rows, mut columns, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for flat in flats {
        let (row, cell) = divide(flat, extent);
        let column = Flat { cell, ..*flat };
        if !column.cell.is_linear() {
            return Ok(None);
        }
        let Some(start) = least(nest, std::slice::from_ref(&column))? else { return Ok(None) };
        rows.push(row);
        columns.push(column.cell);
        starts.push(start);
    }
    let moves = |value: &Int| value.mentions(&|var| matches!(var, Var::Counter(_)));
    if !rows.iter().any(moves) || extent.as_constant().is_some() && !columns.iter().any(moves) {
        return Ok(None);
    }
    // The offsets count from some cell in the middle of a row. Some access starts in the first column that is used.
    let last = nest.last_run();
    let size = |value: &Int| value.eval(&|var| if let Var::Param(index) = var { last[index] } else { 0 });
    let mut origins = starts.clone();
    origins.sort();
    origins.dedup();
    'origins: for origin in origins {
        let mut cut = Rows { outer: Vec::new(), inner: Vec::new() };
        for (at, flat) in flats.iter().enumerate() {
            let carried = (size(&starts[at]) - size(&origin)).div_euclid(size(extent).max(1));
            let column = columns[at].clone() - &origin - extent.clone() * carried;
            let is_inside = column.clone().within(0, extent.clone() - 1);
            if !isl::implies(&(flat.access.domain.clone() & nest.runs()), &is_inside)? {
                continue 'origins;
            }
            cut.outer.push(Flat { cell: rows[at].clone() + carried, ..*flat });
            cut.inner.push(column);
        }
        return Ok(Some(cut));
    }
    Ok(None)
}

/// A quotient and a remainder, in which the counters have the smallest strides that they can have.
fn divide(flat: &Flat, extent: &Int) -> (Int, Int) {
    let (strides, rest) = split(&flat.cell, flat.access.loops.len());
    let in_loops = strides.iter().enumerate().map(|(depth, stride)| quotient(stride, extent) * Int::counter(depth));
    let row = in_loops.sum::<Int>() + quotient(&rest, extent);
    (row.clone(), flat.cell.clone() - row * extent)
}

/// Long division of a polynomial in the sizes, by the leading term of an affine divisor.
fn quotient(dividend: &Int, divisor: &Int) -> Int {
    let Some((leading, factor)) = divisor.terms().last() else {
        let divisor = divisor.constant();
        let whole = dividend.terms().filter(|term| term.1 % divisor == 0);
        let nearest = (dividend.constant() + divisor / 2).div_euclid(divisor);
        return whole.map(|(atom, factor)| Int::from(atom.clone()) * (factor / divisor)).sum::<Int>() + nearest;
    };
    let part_of = |(atom, multiple): (&Atom, i64)| {
        let mut others = if let Atom::Product(factors) = atom { factors.clone() } else { vec![atom.clone()] };
        others.remove(others.iter().position(|other| other == leading).filter(|_| multiple % factor == 0)?);
        Some(others.into_iter().fold(Int::from(multiple / factor), |product, next| product * next))
    };
    let (mut quotient, mut left) = (Int::default(), dividend.clone());
    while let Some(part) = { left.terms().find_map(part_of) } {
        left = left - part.clone() * divisor;
        quotient = quotient + part;
    }
    quotient
}

/// The least of some linear cells as an affine function of the sizes, fitted to the last runs of the sweep.
fn least(nest: &Nest, flats: &[Flat]) -> Result<Option<Int>> {
    let least_in = |run: &[i64]| -> Result<Option<i64>> {
        let each = flats.iter().map(|flat| least_at(&flat.cell, &flat.access.domain, run));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().min())
    };
    let last = nest.last_run();
    let Some(at_last) = least_in(&last)? else { return Ok(None) };
    let mut fit = Int::from(at_last);
    for index in 0..last.len() {
        let mut earlier = last.clone();
        earlier[index] -= 1;
        let slope = at_last - least_in(&earlier)?.unwrap_or(at_last);
        fit = fit + (Int::param(index) - last[index]) * slope;
    }
    Ok(Some(fit))
}
