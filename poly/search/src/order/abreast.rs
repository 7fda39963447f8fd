//! Proposes to run the independent iterations of a nest abreast, around its body as the source has it.
//!
//! ```text
//! for line { for x { forward }; for x { backward } }    =>    8 lines abreast { for x { forward }; for x { backward } }
//! ```

use tessel_analysis::profile::{Reference, Stride};
use tessel_analysis::sizes::TYPICAL_BATCH;
use tessel_cost::Shape;
use tessel_model::arith::{Int, main_counter};
use tessel_model::{Result, StatementId};
use tessel_transform::schedule::{Axis, Loop, Row, Threads, Tree, Width};

use super::rows::align;
use super::{Candidate, Group, MARGIN, Search};

/// Jammed rows by vectors.
const BLOCKS: [(i64, i64); 10] = [(8, 3), (6, 4), (8, 2), (4, 3), (6, 2), (4, 2), (2, 4), (2, 2), (8, 1), (4, 1)];
const VECTORS: [i64; 4] = [1, 2, 4, 8];
const SCALARS: [i64; 2] = [2, 4];
/// Packed panels suit any stride, and sizes far above the typical ones. Small sizes get a version of their own.
const PACKED_MARGIN: f64 = 1.6;
/// How many of the blocks with the cheapest step get their whole cost estimated.
const SHORTLIST: usize = 5;

/// A loop of the hottest statement that carries no dependence in the whole nest.
struct Independent {
    counter: usize,
    row: Row,
}

/// Puts a nest's loops abreast in the place of the trees that hold it, wherever that is cheaper.
pub(super) fn improve(search: &Search, group: &Group, mut trees: Vec<Tree>) -> Result<Vec<Tree>> {
    for nest in source_nests(search, group) {
        let is_met = |tree: &Tree| tree.statements().iter().any(|id| nest.contains(id));
        let Some((first, last)) = trees.iter().position(is_met).zip(trees.iter().rposition(is_met)) else { continue };
        let present = Tree::sequence(trees[first..=last].to_vec());
        let part = group.part(nest);
        if present.statements() != part.statements {
            continue;
        }
        // The search has looked inside the outer loops of each part, but not of the whole.
        let whole = match cheapest(search, &part)? {
            None if first < last => Some(search.price(&part, alone(search, &part)?)),
            found => found,
        };
        if let Some(whole) = whole.filter(|whole| beats(search, &part, whole, present)) {
            trees.splice(first..=last, [whole.tree]);
        }
    }
    Ok(trees)
}

fn beats(search: &Search, group: &Group, candidate: &Candidate, present: Tree) -> bool {
    let is_source = matches!(present, Tree::Statements(_));
    // A convolution with one version has no other for the small images of a network's later layers.
    let is_alone = search.options.single_version && search.model.profiles.sizes.list.iter().any(|size| size.is_window);
    let is_packed = present.path(search.model.hottest(&group.statements)).1.is_staged() && !is_alone;
    let cycles = if is_source { search.source_order(group).cycles } else { search.price(group, present).cycles };
    let statements = candidate.tree.statements();
    let goes_abreast = statements.iter().any(|&id| candidate.tree.path(id).0.iter().any(|each| each.width().is_some()));
    goes_abreast && candidate.cycles * if is_packed { PACKED_MARGIN } else { MARGIN } < cycles
}

/// The best order that keeps the source's nests whole. It neither packs nor tiles, and is quick to find.
pub(super) fn alone(search: &Search, group: &Group) -> Result<Tree> {
    let mut trees = Vec::new();
    for nest in source_nests(search, group) {
        let (part, hot) = (group.part(nest.clone()), search.model.hottest(&nest));
        let mut best = search.source_order(&part);
        best.cycles /= MARGIN;
        let whole = cheapest(search, &part)?;
        let kept = match part.free_counters(search.scop, hot)[..] {
            [outer, _, _, ..] if whole.is_none() || nest.len() > 1 => {
                let axes = [Axis::new(&nest.iter().map(|&id| (id, Int::counter(outer))).collect(), 1)];
                Some(search.price(&part, Tree::nest(axes.clone(), alone(search, &part.inside(&axes)?)?)))
            }
            _ => None,
        };
        trees
            .push(whole.into_iter().chain(kept).fold(best, |a, b| if b.cycles * 1.02 < a.cycles { b } else { a }).tree);
    }
    Ok(Tree::sequence(trees))
}

/// The statements of each outermost loop that the group's own loops have not fixed.
fn source_nests(search: &Search, group: &Group) -> Vec<Vec<StatementId>> {
    let outermost = |id: StatementId| group.free_counters(search.scop, id).first().map(|&at| search.scop[id].loops[at]);
    group.statements.chunk_by(|&a, &b| outermost(a) == outermost(b)).map(<[_]>::to_vec).collect()
}

fn cheapest(search: &Search, group: &Group) -> Result<Option<Candidate>> {
    let hot = search.model.hottest(&group.statements);
    // A lone loop is LLVM's to vectorize.
    if search.scop[hot].depth() < 2 {
        return Ok(None);
    }
    let loops = independent_loops(search, group, hot)?;
    let body = search.model.beside(hot, group.statements.clone());
    let step = |tree: &Tree| {
        let shape = Shape::abreast(search.model, &body, &tree.path(hot).0);
        search.model.point(&body, &shape, &search.model.profile(hot).extents)
    };
    let mut trees: Vec<_> = proposals(search, group, hot, &loops).into_iter().map(|tree| (step(&tree), tree)).collect();
    trees.retain(|tree| tree.0.is_finite());
    trees.sort_by(|a, b| a.0.total_cmp(&b.0));
    let priced = trees.into_iter().take(SHORTLIST).map(|(_, tree)| search.price(group, tree));
    Ok(priced.min_by(|a, b| a.cycles.total_cmp(&b.cycles)))
}

fn independent_loops(search: &Search, group: &Group, hot: StatementId) -> Result<Vec<Independent>> {
    let (mut loops, write) = (Vec::new(), search.model.profile(hot).write());
    for counter in group.free_counters(search.scop, hot).into_iter().filter(|&counter| write.moves_with(counter)) {
        let row = match group.statements.iter().all(|&id| search.scop.common_depth(id, hot) > counter) {
            true => Some(group.statements.iter().map(|&id| (id, Int::counter(counter))).collect()),
            false => align(search, group, hot, counter, None)?,
        };
        let is_new = |row: &Row| {
            let is_own = |(id, value): (&StatementId, &Int)| {
                let is_free = |own: usize| group.free_counters(search.scop, *id).contains(&own);
                let is_taken = |own| loops.iter().any(|each: &Independent| main_counter(&each.row[id]) == Some(own));
                main_counter(value).is_some_and(|own| is_free(own) && !is_taken(own))
            };
            row.iter().all(is_own)
        };
        let Some(row) = row.filter(is_new) else { continue };
        let axis = Axis::new(&row, 1);
        if group.live.iter().try_fold(true, |all, each| Ok::<_, tessel_model::Error>(all && axis.is_level(each)?))? {
            loops.push(Independent { counter, row });
        }
    }
    Ok(loops)
}

fn proposals(search: &Search, group: &Group, hot: StatementId, loops: &[Independent]) -> Vec<Tree> {
    let (profile, force) = (search.model.profile(hot), search.options.force);
    let is_busy = |id: &&StatementId| 16.0 * search.model.profile(**id).instances >= profile.instances;
    let lanes = search.model.lanes(&group.statements.iter().filter(is_busy).copied().collect::<Vec<_>>());
    // A batch may well be one.
    let is_long = |&at: &usize| {
        let counter = loops[at].counter;
        force || profile.extents[counter] > if profile.is_guess[counter] { TYPICAL_BATCH as f64 } else { 1.0 }
    };
    // Jammed copies have no masks, so each must run the same loops. Beside vectors, a border may clip the
    // innermost of them.
    let is_straight = |jam: usize, vector: Option<usize>| {
        group.statements.iter().all(|&id| {
            let own = |at: usize| main_counter(&loops[at].row[&id]).expect("an independent loop moves");
            let is_outside = |counter| (0..loops.len()).any(|at| Some(at) != vector && own(at) == counter);
            let mut inside = group.free_counters(search.scop, id).into_iter().filter(|&counter| !is_outside(counter));
            let profile = search.model.profile(id);
            let is_nearest =
                vector.is_some() && (jam + 1..loops.len()).all(|at| Some(at) == vector || profile.is_constant[own(at)]);
            let is_window = |counter: usize| {
                is_nearest
                    && vector.map(own) != Some(counter)
                    && !profile.is_slanted[counter]
                    && !profile.slides[counter]
            };
            inside.all(|counter| profile.slants[own(jam)][counter] == 0 || is_window(counter))
        })
    };
    // Lanes that each have an operand of their own pack it, and so go around the loops that share it.
    let shares_lanes = |other: usize, along: usize| {
        let is_packed = |each: &&Reference| !each.writes && each.strides[loops[along].counter] == Stride::Far;
        let mut packed = profile.references.iter().filter(is_packed).peekable();
        packed.peek().is_some() && packed.all(|each| !each.moves_with(loops[other].counter))
    };
    let tree = |block: &[(usize, i64, usize)]| {
        let around = |body, &(at, count, lanes): &(usize, i64, usize)| {
            let threads = Threads::Abreast(Width { points: count * lanes as i64, lanes });
            Tree::Loop(Loop { axis: Axis::new(&loops[at].row, 1), threads, body: Box::new(body) })
        };
        let others = (0..loops.len()).filter(|at| block.iter().all(|axis| axis.0 != *at));
        let (between, outer): (Vec<_>, Vec<_>) = others.partition(|&at| block[0].2 > 1 && shares_lanes(at, block[0].0));
        let axes = |all: Vec<usize>| all.into_iter().map(|at| Axis::new(&loops[at].row, 1)).collect::<Vec<_>>();
        let inner = block[1..].iter().rfold(Tree::Statements(group.statements.clone()), around);
        Tree::nest(axes(outer), around(Tree::nest(axes(between), inner), &block[0]))
    };
    let long: Vec<_> = (0..loops.len()).filter(is_long).collect();
    let mut trees = Vec::new();
    for &at in &long {
        if is_straight(at, None) && profile.extents.len() > loops.len() {
            trees.extend(SCALARS.map(|count| tree(&[(at, count, 1)])));
        }
        if lanes == 1 {
            continue;
        }
        trees.extend(VECTORS.map(|count| tree(&[(at, count, lanes)])));
        for &jam in long.iter().filter(|&&jam| jam != at && is_straight(jam, Some(at))) {
            let fits = |&(rows, vectors): &(i64, i64)| rows * vectors < search.model.target.vector_registers as i64;
            for (rows, vectors) in BLOCKS.into_iter().filter(fits) {
                let (rows, columns) = ((jam, rows, 1), (at, vectors, lanes));
                trees.extend([tree(&[rows, columns]), tree(&[columns, rows])]);
            }
        }
    }
    trees
}
