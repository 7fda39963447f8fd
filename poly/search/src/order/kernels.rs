//! Proposes innermost code for a group: which loops stay rolled, which fill the lanes, which are jammed.

use tessel_analysis::profile::{Reference, Stride};
use tessel_analysis::sizes::TYPICAL_BATCH;
use tessel_cost::Shape;
use tessel_model::arith::{Cond, Var};
use tessel_model::{Result, StatementId};
use tessel_transform::schedule::{Axis, Kernel, Row, Staging, Tree, Vector};

use super::rows::{Band, align, skewed};
use super::{Candidate, Group, Search, tiling};
use crate::gain::PACKED_FAVOUR;

/// Rows by vectors. The cost model picks the largest whose accumulators and operands fit the registers.
const REGISTER_TILES: [(i64, i64); 12] =
    [(8, 3), (6, 4), (8, 2), (6, 2), (5, 2), (4, 2), (3, 2), (8, 1), (6, 1), (4, 1), (2, 2), (2, 1)];
/// How many of the shapes with the cheapest step get their cache behaviour estimated.
const SHORTLIST: usize = 14;
/// The steps by which each row of a wavefront trails the row above, beyond what its dependences need.
const WAVEFRONT_LAG: i64 = 1;

/// The statements of a group, by their part in a kernel.
struct Roles {
    body: Vec<StatementId>,
    twins: Vec<StatementId>,
    others: Vec<StatementId>,
}

/// A choice of loops, as indices into the band.
#[derive(Clone)]
struct Mapping {
    inner: Vec<usize>,
    jam: Option<usize>,
    vector: Option<usize>,
}

struct Proposer<'a> {
    search: &'a Search<'a>,
    group: &'a Group,
    band: &'a Band,
    roles: Roles,
    references: Vec<&'a Reference>,
    lanes: usize,
}

pub(super) fn propose(search: &Search, group: &Group, band: &Band) -> Result<Vec<Candidate>> {
    let roles = roles(search, group, band.hot);
    let references =
        roles.body.iter().flat_map(|&id| &search.model.profile(id).references).filter(|each| !each.per_point);
    let proposer = Proposer {
        search,
        group,
        band,
        references: references.collect(),
        lanes: search.model.lanes(&roles.body),
        roles,
    };
    let mut kernels: Vec<_> = proposer.mappings().iter().flat_map(|mapping| proposer.sized(mapping)).collect();
    if band.loops.len() == 2 {
        kernels.extend(proposer.wavefront(0, 1)?.into_iter().chain(proposer.wavefront(1, 0)?));
    }
    kernels.sort_by(|a, b| a.0.total_cmp(&b.0));
    kernels.truncate(SHORTLIST);
    let tiled = kernels.into_iter().flat_map(|(_, kernel)| tiling::around(search, group, band, kernel));
    let priced = |tree: Tree| {
        let favour = if tiling::is_staged(&tree) { PACKED_FAVOUR } else { 1.0 };
        let Candidate { tree, cycles } = search.price(group, tree);
        Candidate { tree, cycles: cycles / favour }
    };
    Ok(tiled.chain(tiling::permutations(search, group, band)).map(priced).collect())
}

fn roles(search: &Search, group: &Group, hot: StatementId) -> Roles {
    let scop = search.scop;
    let same_set = |a: &Cond, b: &Cond| {
        let (a, b) = (a.clone().into_conjuncts(), b.clone().into_conjuncts());
        a.len() == b.len() && a.iter().all(|part| b.contains(part))
    };
    let beside = |&id: &StatementId| {
        scop[id].loops == scop[hot].loops
            && (search.bonds[id.0] == search.bonds[hot.0] || same_set(&scop[id].domain, &scop[hot].domain))
    };
    let (body, rest): (Vec<_>, Vec<_>) = group.statements.iter().copied().partition(beside);
    let operators = |id: StatementId| {
        let inner = scop[id].value.nodes().iter().filter(|node| !node.operands.is_empty());
        inner.map(|node| &node.op).collect::<Vec<_>>()
    };
    // A statement with fewer loops is a twin only if it keeps the reduction loop.
    let reduces = |id: StatementId| search.model.profile(id).write().strides.last() == Some(&Stride::Zero);
    let resembles = |&id: &StatementId| {
        body.len() == 1
            && scop[id].write.array == scop[hot].write.array
            && operators(id) == operators(hot)
            && reduces(id)
            && reduces(hot)
    };
    let (twins, others) = rest.into_iter().partition(resembles);
    Roles { body, twins, others }
}

impl Proposer<'_> {
    fn counter(&self, index: usize) -> usize {
        self.band.loops[index].counter
    }

    fn writes(&self) -> impl Iterator<Item = &Reference> {
        self.references.iter().copied().filter(|each| each.writes)
    }

    fn is_reduction_loop(&self, index: usize) -> bool {
        !self.writes().any(|write| write.moves_with(self.counter(index)))
    }

    fn is_contiguous(&self, index: usize) -> bool {
        self.references.iter().any(|each| each.strides[self.counter(index)] == Stride::Unit)
    }

    fn mappings(&self) -> Vec<Mapping> {
        let all = 0..self.band.loops.len();
        let permutable = |&index: &usize| self.band.loops[index].permutable;
        let reduction: Vec<_> = all.clone().filter(|&index| self.is_reduction_loop(index)).collect();
        let last = all.len() - 1;
        let lone =
            all.clone().filter(|&index| index == last || self.is_contiguous(index) || reduction.last() == Some(&index));
        let inners = lone.map(|index| vec![index]).chain((reduction.len() > 1).then(|| reduction.clone()));
        let mut mappings = Vec::new();
        for inner in inners {
            // A sum that keeps its order takes the lanes one by one, which pays only beside other work.
            let spreads = |&index: &usize| {
                let is_summed = |write: &Reference| {
                    let is_search = self.search.scop[self.band.hot].test_for_update().is_some();
                    write.reads && (self.roles.body.len() > 1 || is_search)
                };
                self.lanes > 1 && self.writes().all(|write| write.moves_with(self.counter(index)) || is_summed(write))
            };
            for vector in all.clone().filter(permutable).filter(spreads).map(Some).chain([None]) {
                let jams =
                    all.clone().filter(permutable).filter(|index| !inner.contains(index) && Some(*index) != vector);
                mappings.extend(jams.map(Some).chain([None]).map(|jam| Mapping { inner: inner.clone(), jam, vector }));
            }
        }
        // A batch may well be one.
        let is_long = |index: usize| {
            let (profile, counter) = (self.search.model.profile(self.band.hot), self.counter(index));
            !profile.is_guess[counter] || profile.extents[counter] > TYPICAL_BATCH as f64 || self.search.options.force
        };
        mappings.retain(|mapping| mapping.jam.into_iter().chain(mapping.vector).all(is_long));
        mappings.retain(|mapping| mapping.jam.or(mapping.vector).is_some() && !self.joins_lanes(mapping));
        mappings
    }

    /// Whether a lane would read what a neighbouring lane of the same statement writes.
    fn joins_lanes(&self, mapping: &Mapping) -> bool {
        let Some(counter) = mapping.vector.map(|index| self.counter(index)) else { return false };
        self.roles.body.iter().any(|&id| {
            let profile = self.search.model.profile(id);
            let is_scan = self.search.scop[id].scan(Var::Counter(counter)).is_some();
            let joining = 1 + i64::from(is_scan)..self.lanes as i64;
            let mut lags = profile.references.iter().filter_map(|read| read.lag_behind(profile.write(), counter));
            profile.write().moves_with(counter) && lags.any(|lag| joining.contains(&lag))
        })
    }

    /// The kernels worth trying for a mapping, with the cycles for a point.
    fn sized(&self, mapping: &Mapping) -> Vec<(f64, Kernel)> {
        let accumulates = mapping.inner.iter().all(|&index| self.is_reduction_loop(index));
        let across = mapping.vector.filter(|vector| !mapping.inner.contains(vector));
        let sizes: &[(i64, i64)] = match (mapping.jam, mapping.vector) {
            (Some(_), Some(_)) if across.is_some() && accumulates => &REGISTER_TILES,
            (Some(_), Some(_)) if across.is_some() => &[],
            (Some(_), Some(_)) => &[(2, 1), (4, 1), (8, 1), (4, 2)],
            (Some(_), None) => &[(2, 1), (4, 1), (8, 1)],
            (None, _) if across.is_some() => &[(1, 1), (1, 2), (1, 4), (1, 8)],
            (None, _) => &[(1, 1), (1, 2)],
        };
        let reused = |each: &&Reference| {
            let moves = |index: usize| each.moves_with(self.counter(index));
            !(mapping.inner.iter().copied().any(moves) && mapping.jam.is_some_and(moves) && across.is_some_and(moves))
        };
        let may_stage = accumulates && mapping.jam.is_some() && across.is_some() && self.references.iter().all(reused);
        let stagings = if may_stage { &[true, false][..] } else { &[false] };
        let best = stagings.iter().filter_map(|&staged| {
            let priced =
                sizes.iter().filter_map(|&(jam, vectors)| self.priced(self.kernel(mapping, jam, vectors, staged)));
            priced.min_by(|a, b| a.0.total_cmp(&b.0))
        });
        best.collect()
    }

    fn priced(&self, kernel: Kernel) -> Option<(f64, Kernel)> {
        let model = self.search.model;
        let mut spans = model.profile(self.band.hot).extents.clone();
        for strip in self.group.path.iter().filter(|axis| axis.size > 1) {
            if let Some(counter) = tessel_model::arith::main_counter(&strip.row[&self.band.hot]) {
                spans[counter] = spans[counter].min(strip.size as f64);
            }
        }
        if self.search.options.force {
            spans.iter_mut().for_each(|span| *span = span.max(64.0));
        }
        let cycles = model.point(&kernel.body, &Shape::of(model, &kernel), &spans);
        cycles.is_finite().then_some((cycles, kernel))
    }

    fn kernel(&self, mapping: &Mapping, jam: i64, vectors: i64, staged: bool) -> Kernel {
        let axis = |index: usize, size: i64| Axis::new(&self.band.loops[index].row, size);
        let width = vectors * self.lanes as i64;
        let across = mapping.vector.filter(|vector| !mapping.inner.contains(vector));
        let block: Vec<_> = mapping
            .jam
            .map(|index| axis(index, jam))
            .into_iter()
            .chain(across.map(|index| axis(index, width)))
            .collect();
        let step = |index: usize| match across {
            _ if mapping.vector == Some(index) => width,
            Some(across) if !staged && mapping.inner.len() == 1 => self.turning_step(across, index),
            _ => 1,
        };
        let inner: Vec<_> = mapping.inner.iter().map(|&index| axis(index, step(index))).collect();
        let position = |index| {
            mapping.inner.iter().position(|&each| each == index).map_or(block.len().max(1) - 1, |at| block.len() + at)
        };
        let first = &self.band.loops[mapping.inner[0]];
        let reorders = self.roles.body.iter().all(|&id| self.search.model.profile(id).is_reduction);
        Kernel {
            vector: mapping.vector.map(|index| Vector { axis: position(index), lanes: self.lanes }),
            staging: staged.then_some(Staging { pack_jammed: true, lifetime: 0 }),
            core_first: !first.permutable
                && reorders
                && mapping.inner.len() == 1
                && self.is_reduction_loop(mapping.inner[0]),
            ..self.scalar_kernel(block, inner)
        }
    }

    fn scalar_kernel(&self, block: Vec<Axis>, inner: Vec<Axis>) -> Kernel {
        let Roles { body, twins, others } = &self.roles;
        Kernel {
            body: body.clone(),
            twins: twins.clone(),
            others: others.clone(),
            block,
            inner,
            vector: None,
            staging: None,
            core_first: false,
        }
    }

    /// How far to unroll the inner loop so that rows which run along it can be loaded whole and transposed.
    fn turning_step(&self, across: usize, inner: usize) -> i64 {
        let turns = |each: &&&Reference| {
            each.strides[self.counter(inner)] == Stride::Unit
                && !matches!(each.strides[self.counter(across)], Stride::Zero | Stride::Unit)
        };
        let side = |each: &&Reference| (16 / each.bytes).clamp(4, 8).min(self.lanes) as i64;
        self.references.iter().filter(turns).map(side).max().unwrap_or(1)
    }

    /// Rows of a recurrence in two dimensions side by side, each trailing the one above, so that their chains overlap.
    fn wavefront(&self, across: usize, inner: usize) -> Result<Option<(f64, Kernel)>> {
        let (above, along) = (&self.band.loops[across], &self.band.loops[inner]);
        let recurs = |counter| {
            self.writes().any(|write| {
                write.moves_with(counter)
                    && self.references.iter().any(|read| read.lag_behind(write, counter).is_some())
            })
        };
        let runs_along_rows = self.writes().all(|write| write.strides[above.counter] == Stride::Far);
        if !above.permutable || !runs_along_rows || !recurs(along.counter) || !recurs(above.counter) && along.permutable
        {
            return Ok(None);
        }
        for skew in 0..=3 {
            let zero: Row = above.row.keys().map(|&id| (id, 0.into())).collect();
            let slant = skewed(&zero, skew, &above.row);
            if let Some(row) = align(self.search, self.group, self.band.hot, along.counter, Some(&slant))? {
                let row = skewed(&row, WAVEFRONT_LAG, &above.row);
                let kernel = |rows: i64, step: i64| {
                    self.scalar_kernel(vec![Axis::new(&above.row, rows)], vec![Axis::new(&row, step)])
                };
                let (lanes, vector) = (self.lanes as i64, Some(Vector { axis: 0, lanes: self.lanes }));
                let vectors =
                    [1, 2, 4].map(|count| Kernel { vector, ..kernel(count * lanes, self.turning_step(across, inner)) });
                let kernels =
                    [4, 6, 8].map(|rows| kernel(rows, 1)).into_iter().chain(vectors.into_iter().filter(|_| lanes > 1));
                return Ok(kernels.filter_map(|kernel| self.priced(kernel)).min_by(|a, b| a.0.total_cmp(&b.0)));
            }
        }
        Ok(None)
    }
}
