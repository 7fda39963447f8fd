//! Finds rows along which no live dependence points backward, by matching counters and shifting them.

use std::cmp::Reverse;

use tessel_model::arith::{Int, Var};
use tessel_model::{Result, StatementId};
use tessel_transform::schedule::{Axis, Row};

use super::{Group, Search};

/// A larger shift only works because some loop is short.
const LONGEST_SHIFT: i64 = 32;
/// Two statements that write one array are best matched by the cell that they write, and by their reduction loops.
const OWNER_WEIGHT: i64 = 16;
/// Agreement with the hottest statement counts for more than with any other.
const HOT_WEIGHT: i64 = 8;
/// The most matches that one search tries.
const TRIES: usize = 120;

/// The loops of a group's hottest statement, each extended to the whole group where that is possible.
#[derive(Clone)]
pub(super) struct Band {
    pub hot: StatementId,
    pub loops: Vec<BandLoop>,
}

#[derive(Clone)]
pub(super) struct BandLoop {
    pub counter: usize,
    /// Unless it is permutable, this places only the statements that the source loop encloses.
    pub row: Row,
    pub permutable: bool,
}

impl Band {
    pub fn of(search: &Search, group: &Group, hot: StatementId, free: &[usize]) -> Result<Self> {
        let loops = free.iter().map(|&counter| {
            let aligned = align(search, group, hot, counter, None)?;
            let enclosed = group.statements.iter().filter(|&&id| search.scop.common_depth(id, hot) > counter);
            let natural = || enclosed.map(|&id| (id, Int::counter(counter))).collect();
            Ok(BandLoop { counter, permutable: aligned.is_some(), row: aligned.unwrap_or_else(natural) })
        });
        Ok(Self { hot, loops: loops.collect::<Result<_>>()? })
    }

    /// The band with its first loop that carries a dependence moved ahead of the parallel loops around it, if any are.
    pub fn with_carrier_first(&self, group: &Group) -> Result<Option<Self>> {
        for (at, each) in self.loops.iter().enumerate() {
            let axis = Axis::new(&each.row, 1);
            let is_parallel = each.permutable
                && group.live.iter().try_fold(true, |all, dependence| {
                    Ok::<_, tessel_model::Error>(all && axis.is_level(dependence)?)
                })?;
            if !is_parallel {
                let mut band = self.clone();
                band.loops[..=at].rotate_right(1);
                return Ok((at > 0).then_some(band));
            }
        }
        Ok(None)
    }

    pub fn is_permutable(&self) -> bool {
        self.loops.iter().all(|each| each.permutable)
    }
}

/// A permutable row that is `counter` in the hot statement, plus `slant` in every statement.
pub(super) fn align(
    search: &Search,
    group: &Group,
    hot: StatementId,
    counter: usize,
    slant: Option<&Row>,
) -> Result<Option<Row>> {
    let mut order = group.statements.clone();
    order.sort_by_key(|&id| (id != hot, search.bonds[id.0] != search.bonds[hot.0], Reverse(search.scop[id].depth())));
    let mut matcher = Matcher { search, group, order, slant, chosen: Vec::new(), edges: Vec::new(), tries: 0 };
    let Some(shifts) = matcher.place(Int::counter(counter))? else { return Ok(None) };
    let rows = (0..shifts.len()).map(|at| (matcher.order[at], matcher.row(at) + (shifts[at] - shifts[0])));
    Ok(Some(rows.collect()))
}

/// `row + factor * other`.
pub(super) fn skewed(row: &Row, factor: i64, other: &Row) -> Row {
    row.iter().map(|(id, value)| (*id, value.clone() + other[id].clone() * factor)).collect()
}

struct Matcher<'a> {
    search: &'a Search<'a>,
    group: &'a Group,
    order: Vec<StatementId>,
    slant: Option<&'a Row>,
    /// For the first statements of `order`.
    chosen: Vec<Int>,
    /// `(a, b, gap)`: the shift of `b` is at least that of `a` plus `gap`.
    edges: Vec<(usize, usize, i64)>,
    tries: usize,
}

impl Matcher<'_> {
    fn row(&self, at: usize) -> Int {
        self.chosen[at].clone() + self.slant.map_or(Int::default(), |slant| slant[&self.order[at]].clone())
    }

    /// Gives the next statement this row and searches on. On success, gives each statement's shift.
    fn place(&mut self, choice: Int) -> Result<Option<Vec<i64>>> {
        self.tries += 1;
        let known_edges = self.edges.len();
        self.chosen.push(choice);
        if self.constrain()?
            && let Some(shifts) = self.shifts()
        {
            if self.chosen.len() == self.order.len() {
                return Ok(Some(shifts));
            }
            for next in self.choices() {
                if self.tries < TRIES
                    && let Some(shifts) = self.place(next)?
                {
                    return Ok(Some(shifts));
                }
            }
        }
        self.chosen.pop();
        self.edges.truncate(known_edges);
        Ok(None)
    }

    /// Adds the edges of the statement placed last, unless no shift can mend one of its dependences.
    fn constrain(&mut self) -> Result<bool> {
        let last = self.chosen.len() - 1;
        let position = |id| self.order[..=last].iter().position(|&other| other == id);
        for dependence in &self.group.live {
            let Some((from, to)) = position(dependence.source).zip(position(dependence.sink)) else { continue };
            if from == last || to == last {
                match dependence.least(&self.row(from), &self.row(to))? {
                    Some(least) if least >= -LONGEST_SHIFT => self.edges.push((from, to, -least)),
                    _ => return Ok(false),
                }
            }
        }
        if let Some(partner) = self.partner(last) {
            self.edges.extend([(partner, last, 0), (last, partner, 0)]);
        }
        Ok(true)
    }

    /// An earlier statement that this one must stay beside.
    fn partner(&self, at: usize) -> Option<usize> {
        let bond = |at: usize| self.search.bonds[self.order[at].0];
        (0..at).find(|&other| bond(other) == bond(at))
    }

    /// The least shifts that satisfy the edges, by Bellman and Ford.
    fn shifts(&self) -> Option<Vec<i64>> {
        let mut shifts = vec![0; self.chosen.len()];
        for _ in 0..=shifts.len() {
            let before = shifts.clone();
            self.edges.iter().for_each(|&(from, to, gap)| shifts[to] = shifts[to].max(shifts[from] + gap));
            if shifts == before {
                return Some(shifts);
            }
        }
        None
    }

    /// The next statement's counters, those first that walk an array as the placed rows do; then a fixed position.
    fn choices(&self) -> Vec<Int> {
        let at = self.chosen.len();
        if let Some(partner) = self.partner(at) {
            return vec![self.chosen[partner].clone()];
        }
        let (scop, id) = (self.search.scop, self.order[at]);
        let mut ranked: Vec<_> = (0..scop[id].depth())
            .map(|counter| {
                let affinity: i64 = (0..at)
                    .map(|placed| self.affinity(placed, counter) * if placed == 0 { HOT_WEIGHT } else { 1 })
                    .sum();
                let same_loop =
                    self.chosen[0] == Int::counter(counter) && scop.common_depth(id, self.order[0]) > counter;
                (Reverse((affinity.abs(), same_loop)), Int::counter(counter) * if affinity < 0 { -1 } else { 1 })
            })
            .collect();
        ranked.sort();
        ranked.into_iter().map(|(_, choice)| choice).chain([0.into()]).collect()
    }

    /// How often a counter of the next statement indexes the dimension that a placed statement's row does.
    /// Larger arrays count for more, and opposite directions count against.
    fn affinity(&self, placed: usize, counter: usize) -> i64 {
        let Some(theirs) = tessel_model::arith::main_counter(&self.chosen[placed]) else { return 0 };
        let sign = self.chosen[placed].coefficient(Var::Counter(theirs));
        let references = |id| &self.search.model.profile(id).references;
        let pairs = references(self.order[placed])
            .iter()
            .flat_map(|a| references(self.order[self.chosen.len()]).iter().map(move |b| (a, b)));
        let shared = pairs.filter(|(a, b)| a.access.array == b.access.array);
        shared
            .map(|(a, b)| {
                let agreement: i64 =
                    a.coefficients.iter().zip(&b.coefficients).map(|(a, b)| (a[theirs] * b[counter]).signum()).sum();
                if a.writes && b.writes && !a.moves_with(theirs) && !b.moves_with(counter) {
                    return OWNER_WEIGHT * 4;
                }
                agreement
                    * sign
                    * (a.coefficients.len() as i64).pow(2)
                    * if a.writes && b.writes { OWNER_WEIGHT } else { 1 }
            })
            .sum()
    }
}
