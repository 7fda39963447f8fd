//! The run-time sizes of a model: the independent expressions that decide how long its loops are.
//!
//! For `for i in lo..=hi, for j in 0..i, for k in 0..n` they are `hi - lo + 1` and `n`.

use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Access, NodeId, Scop, Statement, Storage};

use crate::trips::{Bounds, has_counters};

/// The trip count assumed for a run-time bound, by the rank of the largest array that the counter indexes.
const TYPICAL_EXTENT: [i64; 5] = [50, 4000, 1500, 200, 48];
/// The same for the outermost loop of a contraction of many dimensions, which is a batch as often as not.
pub const TYPICAL_BATCH: i64 = 4;
/// The same for a grid of one dimension that a time loop sweeps.
const TYPICAL_LINE: i64 = 2_000_000;
/// The same for a window that slides along another loop, in arrays of one dimension and of more.
const TYPICAL_WINDOW: [i64; 2] = [128, 9];
/// The same for a loop whose two bounds move with an outer counter.
const TYPICAL_BAND: i64 = 36;
/// The same for a list of indices that picks rows, as a row of a sparse matrix does, and for the rows that it picks.
const TYPICAL_PICKS: [i64; 2] = [24, 64];

#[derive(Debug, Clone)]
pub struct Size {
    /// Linear in the parameters.
    pub value: Int,
    pub typical: i64,
    /// It is the side of a window that slides over an image.
    pub is_window: bool,
    /// The most that the model's context allows.
    pub most: i64,
    /// The parameter that gives it a value. No earlier size has it.
    pivot: usize,
}

#[derive(Debug, Clone)]
pub struct Sizes {
    pub list: Vec<Size>,
    params: usize,
    /// The parameters that are in no size, and at which a subscript is clamped or a window cut: the sides of an image
    /// that is read. Each comes with the step by which the loops walk that image.
    limits: Vec<(usize, i64)>,
}

/// The width of one loop, as a size.
struct Candidate {
    value: Int,
    typical: i64,
    /// Where this is the side of an image that a window slides over, the side of that window.
    window: Option<Int>,
    /// The best come first: true trip counts, in few parameters, of loops over arrays of many dimensions.
    order: (bool, usize, std::cmp::Reverse<usize>),
}

impl Sizes {
    /// `bounds` has the polyhedra of each statement.
    pub(crate) fn of(scop: &Scop, bounds: &[Vec<Bounds>]) -> Self {
        let ranks = ranks(scop);
        let mut candidates = Vec::new();
        for (statement, polyhedra) in scop.statements.iter().zip(bounds) {
            for counter in 0..statement.depth() {
                let guess = guess(scop, statement, counter, &ranks);
                candidates.extend(polyhedra.iter().flat_map(|bounds| of_loop(bounds, counter, guess)));
            }
        }
        candidates.sort_by_key(|candidate| (candidate.window.is_some(), candidate.order));
        let mut list: Vec<Size> = Vec::new();
        let mut sides = Vec::new();
        for Candidate { value, window, .. } in &candidates {
            if list.iter().any(|size| Some(&size.value) == window.as_ref() && TYPICAL_WINDOW.contains(&size.typical)) {
                sides.push(value);
                continue;
            }
            let is_free = |&index: &usize| {
                value.uses(Var::Param(index)) && list.iter().all(|size| !size.value.uses(Var::Param(index)))
            };
            let free = (0..scop.params.len()).filter(is_free);
            if let Some(pivot) = free.max_by_key(|&index| value.coefficient(Var::Param(index)) > 0) {
                let alike =
                    candidates.iter().filter(|other| other.value.without_constant() == value.without_constant());
                let typical = alike.min_by_key(|other| other.order.2).map_or(1, |other| other.typical);
                let most = upper_limit(value, &scop.context);
                let is_window = typical == TYPICAL_WINDOW[1];
                list.push(Size { typical: typical.min(most), is_window, most, value: value.clone(), pivot });
            }
        }
        let is_limit = |&index: &usize| {
            let clamps = |(atom, _): (&Atom, i64)| {
                let value = Int::from(atom.clone());
                matches!(atom, Atom::Min(_)) && has_counters(&value) && value.uses(Var::Param(index))
            };
            let accesses = scop.statements.iter().flat_map(Statement::accesses);
            list.iter().all(|size| !size.value.uses(Var::Param(index)))
                && (sides.iter().any(|side| side.coefficient(Var::Param(index)) > 0)
                    || accesses.flat_map(|access| &access.subscripts).flat_map(Int::terms).any(clamps))
        };
        let limits = (0..scop.params.len()).filter(is_limit).map(|index| (index, step_towards(scop, index))).collect();
        Self { limits, list, params: scop.params.len() }
    }

    pub fn typical(&self) -> Vec<i64> {
        self.list.iter().map(|size| size.typical).collect()
    }

    /// Parameters that give each size its value, or the least above it. No loop passes a limit, and the others are 0.
    pub fn params(&self, values: &[i64]) -> Vec<i64> {
        let mut params = vec![0; self.params];
        for (size, &value) in self.list.iter().zip(values) {
            let (lack, factor) = (value - size.at(&params), size.value.coefficient(Var::Param(size.pivot)));
            params[size.pivot] = (lack + factor.abs() - 1).div_euclid(factor.abs()) * factor.signum();
        }
        let largest = params.iter().copied().max().unwrap_or(0);
        self.limits.iter().for_each(|&(index, step)| params[index] = largest.saturating_mul(step));
        params
    }
}

impl Size {
    pub fn at(&self, params: &[i64]) -> i64 {
        self.value.eval(&|var| if let Var::Param(index) = var { params[index] } else { 0 })
    }
}

/// The largest factor of a counter in the constraints that have a parameter.
fn step_towards(scop: &Scop, index: usize) -> i64 {
    let parts = scop.statements.iter().flat_map(|statement| statement.domain.clone().into_conjuncts());
    let constraints = parts.filter_map(|part| part.inequalities()).flatten();
    let step = |constraint: Int| {
        let factors = constraint.terms().filter(|term| matches!(term.0, Atom::Var(Var::Counter(_))));
        factors.map(|(_, factor)| factor.abs()).max()
    };
    constraints.filter(|constraint| constraint.uses(Var::Param(index))).filter_map(step).max().unwrap_or(1)
}

/// For each loop, the most moving subscripts in an array that its counter indexes.
fn ranks(scop: &Scop) -> Vec<usize> {
    let mut ranks = vec![0; scop.loops.len()];
    for statement in &scop.statements {
        for access in statement.accesses().filter(|access| scop[access.array].storage != Storage::Temporary) {
            for (_, id) in statement.loops.iter().enumerate().filter(|&(counter, _)| moves(access, counter)) {
                ranks[id.0] = ranks[id.0].max(rank(access).min(TYPICAL_EXTENT.len() - 1));
            }
        }
    }
    ranks
}

fn rank(access: &Access) -> usize {
    access.subscripts.iter().filter(|value| has_counters(value)).count()
}

fn moves(access: &Access, counter: usize) -> bool {
    access.subscripts.iter().any(|value| value.uses(Var::Counter(counter)))
}

/// The typical trip count of a loop, and how much that guess counts against others for the same size.
fn guess(scop: &Scop, statement: &Statement, counter: usize, ranks: &[usize]) -> (i64, usize) {
    let own = ranks[statement.loops[counter].0];
    let slides = |value: &Int| {
        let mut outputs = (0..statement.depth()).filter(|&other| moves(&statement.write, other));
        value.uses(Var::Counter(counter)) && outputs.any(|other| value.uses(Var::Counter(other)))
    };
    let window = statement.reads().find(|read| read.subscripts.iter().any(slides));
    if let Some(source) = window.filter(|_| !moves(&statement.write, counter)) {
        return (TYPICAL_WINDOW[usize::from(rank(source) > 1)], own);
    }
    let nodes = || (0..statement.value.nodes().len()).map(NodeId);
    let sums_rows = statement.depth() == 2 && !moves(&statement.write, 0);
    if sums_rows && nodes().any(|node| statement.value.gathers_along(node, Var::Counter(1))) {
        return (TYPICAL_PICKS[counter], own + 2);
    }
    let is_scattered = |value: &Int| {
        value.coefficient(Var::Counter(counter)) == 1 && (0..counter).any(|outer| value.uses(Var::Counter(outer)))
    };
    if statement.write.subscripts.iter().any(is_scattered)
        && statement.reads().any(|read| *read == statement.write)
        && statement.depth() > 2 * rank(&statement.write) - 1
    {
        return (TYPICAL_WINDOW[usize::from(rank(&statement.write) > 1)], own + 2);
    }
    if is_side_of_square(statement, counter) {
        return (TYPICAL_WINDOW[1], own + 2);
    }
    let in_nest = || scop.statements.iter().filter(|other| other.loops.first() == statement.loops.first());
    // A batch indexes an operand together with another loop over the result. Filters have an operand to themselves.
    let is_batched = |each: &Statement| {
        let is_in_window = |other: usize| {
            let is_offset = |value: &Int| (0..other).any(|outer| value.uses(Var::Counter(outer)));
            each.write.subscripts.iter().any(|value| value.uses(Var::Counter(other)) && is_offset(value))
        };
        let is_output = |&other: &usize| moves(&each.write, other) && !is_in_window(other);
        let has_another = |read: &Access| (1..each.depth()).filter(is_output).any(|other| moves(read, other));
        let is_whole = |value: &Int| value.terms().count() == 1 || !value.uses(Var::Counter(0));
        let mut operands =
            each.reads().filter(|read| scop[read.array].storage != Storage::Temporary && **read != each.write);
        operands.any(|read| moves(read, 0) && has_another(read) && read.subscripts.iter().all(is_whole))
    };
    let is_contraction =
        |each: &Statement| moves(&each.write, 0) && each.depth() > rank(&each.write).max(3) && is_batched(each);
    if counter == 0 && own > 2 && in_nest().any(is_contraction) {
        return (TYPICAL_BATCH, own);
    }
    // Each member of a batch of products is a matrix like any other.
    if own == 3 && statement.depth() <= 4 && in_nest().any(is_contraction) {
        return (TYPICAL_EXTENT[2], own + 1);
    }
    let is_swept = statement.depth() == 2 && counter == 1 && ranks[statement.loops[0].0] == 0;
    let is_line = is_swept && own == 1 && ranks.iter().all(|&rank| rank < 2);
    (if is_line { TYPICAL_LINE } else { TYPICAL_EXTENT[own] }, own + 1)
}

/// Whether a loop is one of the two innermost of a deep nest that share a size which no other loop has.
fn is_side_of_square(statement: &Statement, counter: usize) -> bool {
    let bounds = statement.domain.clone().into_conjuncts();
    let sizes = |at: usize| {
        let mut sizes = std::collections::BTreeSet::new();
        let own = bounds.iter().filter(|bound| bound.mentions(&|var| var == Var::Counter(at)));
        own.for_each(|bound| bound.visit_vars(&mut |var| sizes.extend((var != Var::Counter(at)).then_some(var))));
        sizes
    };
    let Some(first) = statement.depth().checked_sub(2).filter(|&first| first >= 3 && counter >= first) else {
        return false;
    };
    sizes(first).len() == 1
        && sizes(first) == sizes(first + 1)
        && (0..first).all(|at| sizes(at).is_disjoint(&sizes(first)))
}

fn of_loop(bounds: &Bounds, counter: usize, (typical, weight): (i64, usize)) -> Vec<Candidate> {
    let mut widths: Vec<_> = bounds.widths(counter).collect();
    let standing = |width: &crate::trips::Width| (width.is_implied, has_counters(&width.value));
    let best = widths.iter().map(standing).min();
    widths.retain(|width| Some(standing(width)) == best);
    let own = widths.iter().find(|width| !width.slides && TYPICAL_WINDOW.contains(&typical));
    let window = own.map(|width| width.value.clone());
    let mut candidates = Vec::new();
    for width in widths {
        let is_slanted = has_counters(&width.value);
        let typical = if width.slides && !is_slanted { typical.min(TYPICAL_BAND) } else { typical };
        let value = width.value.substitute(&|var| matches!(var, Var::Counter(_)).then(|| 0.into()));
        // Inside a division or an extreme, each parameter is a size of its own.
        let mut params = Vec::new();
        value.visit_vars(&mut |var| params.push(Int::from(var)));
        let values = if value.is_linear() { vec![value] } else { params };
        candidates.extend(values.into_iter().map(|value| Candidate {
            order: (is_slanted, value.terms().count(), std::cmp::Reverse(weight)),
            window: window.clone().filter(|_| width.slides),
            value,
            typical,
        }));
    }
    candidates
}

fn upper_limit(value: &Int, context: &Cond) -> i64 {
    let is_one_param = matches!(value.terms().collect::<Vec<_>>()[..], [(Atom::Var(_), 1)]);
    let constraints = context.clone().into_conjuncts().into_iter().filter_map(|part| part.inequalities()).flatten();
    let limits = constraints.filter(|_| is_one_param).filter_map(|constraint| (constraint + value).as_constant());
    limits.min().unwrap_or(i64::MAX).max(1)
}
