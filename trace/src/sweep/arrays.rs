//! Which accesses share an array: those whose addresses interleave in some run.

use num_integer::Integer;
use tessel_model::arith::Int;

use super::nest::{Nest, Traced};
use super::shape::{self, Flat};
use super::{Error, Result, least_at};

/// No cell is taken to be wider.
const WIDEST: i64 = 8;

pub struct Recovered {
    /// The size of a cell.
    pub bytes: i64,
    /// The address of its first cell in the first run.
    pub start: i128,
    /// Outermost first.
    pub extents: Vec<Int>,
    /// The index of each of its accesses in the nest, with the subscripts.
    pub accesses: Vec<(usize, Vec<Int>)>,
}

/// In the order of their first accesses.
pub fn recover(nest: &Nest) -> Result<Vec<Recovered>> {
    let mut groups: Vec<Vec<usize>> = (0..nest.accesses.len()).map(|index| vec![index]).collect();
    for run in [vec![0; nest.sweep.len()], nest.last_run()] {
        let spans = nest.accesses.iter().map(|access| span(access, &run)).collect::<Result<Vec<_>>>()?;
        let overlap = |a: usize, b: usize| spans[a].zip(spans[b]).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1);
        for group in std::mem::take(&mut groups) {
            let meets = |other: &mut Vec<usize>| other.iter().any(|&a| group.iter().any(|&b| overlap(a, b)));
            let mut joined: Vec<_> = groups.extract_if(.., meets).flatten().collect();
            joined.extend(group);
            joined.sort();
            groups.push(joined);
        }
    }
    groups.sort();
    groups.iter().map(|group| array(nest, group)).collect()
}

/// Its least and its greatest address in one run.
fn span(access: &Traced, run: &[i64]) -> Result<Option<(i128, i128)>> {
    let least = least_at(&access.offset, &access.domain, run)?;
    let negated = least_at(&-access.offset.clone(), &access.domain, run)?;
    Ok(least
        .zip(negated)
        .map(|(least, negated)| (access.start + i128::from(least), access.start - i128::from(negated))))
}

fn array(nest: &Nest, group: &[usize]) -> Result<Recovered> {
    let first = &nest.accesses[group[0]];
    let no_shape = || Error::NoShape(first.text.clone());
    // The array may lie elsewhere in each run.
    let drift = shape::split(&first.offset, first.loops.len()).1;
    let from_first = |index: &usize| {
        let access = &nest.accesses[*index];
        let distance = i32::try_from(access.start - first.start).map_err(|_| no_shape())?;
        Ok(access.offset.clone() + i64::from(distance) - &drift)
    };
    let offsets = group.iter().map(from_first).collect::<Result<Vec<Int>>>()?;
    let factors = offsets.iter().flat_map(|offset| offset.terms().map(|term| term.1).chain([offset.constant()]));
    let bytes = factors.fold(WIDEST, |common, factor| common.gcd(&factor));
    let flat = |(&index, offset): (&usize, Int)| Flat { cell: offset.floor_div(bytes), access: &nest.accesses[index] };
    let shape = shape::delinearize(nest, group.iter().zip(offsets).map(flat).collect())?.ok_or_else(no_shape)?;

    let at_zero = |value: &Int| i128::from(value.constant());
    let position = shape.subscripts[0].iter().zip(&shape.extents);
    let cells_before = position.fold(0, |cells, (subscript, extent)| cells * at_zero(extent) + at_zero(subscript));
    Ok(Recovered {
        bytes,
        start: first.start - cells_before * i128::from(bytes),
        extents: shape.extents,
        accesses: group.iter().copied().zip(shape.subscripts).collect(),
    })
}
