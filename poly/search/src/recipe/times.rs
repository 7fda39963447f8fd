//! The loops that run instances in the lexicographic order of given times.

use std::collections::BTreeMap;

use tessel_model::arith::{Atom, Int};
use tessel_model::{Scop, StatementId};
use tessel_transform::schedule::{Axis, Row};

use super::nest::{self, Label, Nest, Node};

/// A function of the model's counters for each dimension of each statement's time. A shorter one continues with zeros.
pub type Times = BTreeMap<StatementId, Vec<Int>>;

/// What a dimension such as `floor(i/32)` becomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tiles {
    /// A loop over its values, which no register tile can work inside.
    Quotients,
    /// A strip of 32 values of `i`. Strips start where their loop does, not at multiples of their size.
    Strips,
    /// The same, and a wavefront of tiles, `floor(i/32) + floor(j/32)` around `floor(j/32)`, runs row by row.
    StripsInRows,
}

/// The loop over dimension `d` of time is named `c<d>`, and after any counter that it follows exactly.
pub fn nodes(scop: &Scop, times: &Times, tiles: Tiles) -> Vec<Node> {
    let with = |tiles| Builder { scop, times, tiles }.nodes(scop.statement_ids().collect(), 0);
    let nodes = with(tiles);
    // A remainder, or a sum of quotients, counts on the tiles starting at multiples.
    if nest::headers(&nodes).iter().flat_map(|header| header.axis.row.values()).all(|value| !has_quotient(value)) {
        return nodes;
    }
    with(Tiles::Quotients)
}

fn has_quotient(value: &Int) -> bool {
    value.terms().any(|(atom, _)| matches!(atom, Atom::Floor(..)))
}

struct Builder<'a> {
    scop: &'a Scop,
    times: &'a Times,
    tiles: Tiles,
}

impl Builder<'_> {
    /// Orders `statements` by the dimensions of time from `dim` on.
    fn nodes(&self, statements: Vec<StatementId>, dim: usize) -> Vec<Node> {
        if statements.iter().all(|id| self.times[id].len() <= dim) {
            return vec![Node::Statements(statements)];
        }
        let row = self.row(&statements, dim);
        if row.values().all(|value| value.as_constant().is_some()) {
            let mut parts = BTreeMap::<i64, Vec<StatementId>>::new();
            row.iter().for_each(|(&id, value)| parts.entry(value.constant()).or_default().push(id));
            return parts.into_values().flat_map(|part| self.nodes(part, dim + 1)).collect();
        }
        let strip = match self.tiles {
            Tiles::Quotients => None,
            Tiles::Strips => strip(&row),
            Tiles::StripsInRows => strip(&row).or_else(|| self.row_of_wavefront(&statements, dim)),
        };
        let (is_tile, axis) = (strip.is_some(), strip.unwrap_or(Axis { row, size: 1 }));
        let mut labels = vec![Label { counter: format!("c{dim}"), location: Default::default(), source: None }];
        for (&id, value) in &axis.row {
            let loops = self.scop[id].loops.iter().enumerate();
            let followed = loops.filter(|&(depth, &id)| *value == nest::own_row(&self.scop[id], depth));
            let new: Vec<_> =
                followed.map(|(_, &id)| Label::of(self.scop, id)).filter(|new| !labels.contains(new)).collect();
            labels.extend(new);
        }
        let mut nest = Nest::new(labels, axis, self.nodes(statements, dim + 1));
        nest.header.is_tile = is_tile;
        vec![Node::Loop(nest)]
    }

    fn row(&self, statements: &[StatementId], dim: usize) -> Row {
        statements.iter().map(|&id| (id, self.times[&id].get(dim).cloned().unwrap_or_default())).collect()
    }

    /// The strip that is left of a dimension without the strip that follows it.
    fn row_of_wavefront(&self, statements: &[StatementId], dim: usize) -> Option<Axis> {
        let (sum, next) = (self.row(statements, dim), self.row(statements, dim + 1));
        strip(&next).and(strip(&sum.into_iter().map(|(id, value)| (id, value - &next[&id])).collect()))
    }
}

/// `floor(value/size)` for each statement, as the axis of those values. A statement with no quotient lies at the start
/// of its tile.
fn strip(row: &Row) -> Option<Axis> {
    let fractions: Vec<_> = row.values().map(fraction).collect::<Option<_>>()?;
    let size = fractions.iter().map(|fraction| fraction.1).max().filter(|&size| size > 1)?;
    let scaled = |(numerator, divisor): (Int, i64)| (size % divisor == 0).then(|| numerator * (size / divisor));
    let values = fractions.into_iter().map(scaled).collect::<Option<Vec<_>>>()?;
    Some(Axis { row: row.keys().copied().zip(values).collect(), size })
}

/// A linear numerator and a divisor whose quotient is `value`.
fn fraction(value: &Int) -> Option<(Int, i64)> {
    let mut others = value.terms().filter(|(atom, _)| !matches!(atom, Atom::Var(_)));
    match (others.next(), others.next()) {
        (None, _) => Some((value.clone(), 1)),
        (Some((atom @ Atom::Floor(inner, divisor), sign @ (1 | -1))), None) => {
            let (inner, inner_divisor) = fraction(inner)?;
            let (divisor, rest) = (divisor.checked_mul(inner_divisor)?, value.clone() - Int::from(atom.clone()) * sign);
            let numerator = if sign > 0 { inner } else { -inner + (divisor - 1) };
            Some((numerator + rest * divisor, divisor))
        }
        _ => None,
    }
}
