//! The last write to a cell before an instance, and the next one after it.
//!
//! The search goes outward from the instance, loop by loop, and stops when every instance has its answer.
//! Only a write in a loop of its own, or in another iteration, needs isl's parametric maximum.

use tessel_model::arith::{Cond, Int};
use tessel_model::{Access, LoopId, Result, Scop, StatementId, isl};

use super::{Dataflow, Piece, Point, conjuncts, counters, same_cell};

/// All that an answer depends on. In a stored answer, a writer's id is its position in `writers`.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Question {
    direction: i64,
    at: Site,
    writers: Vec<(std::cmp::Ordering, Site)>,
}

type Site = (Vec<LoopId>, Cond, Vec<Int>);

impl Dataflow {
    /// The last write to `cell` before each instance of `at`.
    pub fn sources(&self, scop: &Scop, at: StatementId, cell: &Access) -> Result<Vec<Piece>> {
        self.nearest(scop, at, cell, 1)
    }

    /// The first write to `cell` after each instance of `at`.
    pub fn next_writes(&self, scop: &Scop, at: StatementId, cell: &Access) -> Result<Vec<Piece>> {
        self.nearest(scop, at, cell, -1)
    }

    /// `direction` is the factor on time that makes the nearest write the greatest.
    fn nearest(&self, scop: &Scop, at: StatementId, cell: &Access, direction: i64) -> Result<Vec<Piece>> {
        let writers: Vec<_> = scop.statement_ids().filter(|&id| scop[id].write.array == cell.array).collect();
        let site =
            |id: StatementId, cell: &Access| (scop[id].loops.clone(), scop[id].domain.clone(), cell.subscripts.clone());
        let sites = writers.iter().map(|&id| (id.cmp(&at), site(id, &scop[id].write)));
        let question = Question { direction, at: site(at, cell), writers: sites.collect() };
        let renumbered = |mut pieces: Vec<Piece>, number: &dyn Fn(StatementId) -> StatementId| {
            pieces
                .iter_mut()
                .flat_map(|piece| &mut piece.writer)
                .for_each(|point| point.statement = number(point.statement));
            pieces
        };
        if let Some(pieces) = self.nearest.borrow().get(&question) {
            return Ok(renumbered(pieces.clone(), &|position| writers[position.0]));
        }
        let open = vec![scop[at].domain.clone()];
        let pieces = Search { flow: self, scop, at, cell, direction, open, found: Vec::new() }.run(&writers)?;
        let stored = renumbered(pieces.clone(), &|id| StatementId(writers.partition_point(|&other| other < id)));
        self.nearest.borrow_mut().insert(question, stored);
        Ok(pieces)
    }
}

struct Search<'a> {
    flow: &'a Dataflow,
    scop: &'a Scop,
    at: StatementId,
    cell: &'a Access,
    direction: i64,
    /// The instances that have no answer yet, as a union.
    open: Vec<Cond>,
    found: Vec<Piece>,
}

impl Search<'_> {
    fn run(mut self, writers: &[StatementId]) -> Result<Vec<Piece>> {
        let (scop, at) = (self.scop, self.at);
        let mut writers = writers.to_vec();
        if self.direction > 0 {
            writers.reverse();
        }
        let own = counters(0..scop[at].depth());
        for depth in (0..=own.len()).rev() {
            let on_this_side = |id: StatementId| (at.0 as i64 - id.0 as i64) * self.direction > 0;
            let beside: Vec<_> =
                writers.iter().copied().filter(|&id| scop.common_depth(id, at) == depth && on_this_side(id)).collect();
            self.in_iteration(&beside, &own[..depth])?;
            let Some(carrier) = depth.checked_sub(1) else { break };
            let inside: Vec<_> = writers.iter().copied().filter(|&id| scop.common_depth(id, at) >= depth).collect();
            let adjacent = [&own[..carrier], &[own[carrier].clone() - self.direction]].concat();
            self.in_iteration(&inside, &adjacent)?;
            self.in_loop(&inside, &own[..carrier], Some(&adjacent[carrier]))?;
        }
        self.found.extend((!self.open.is_empty()).then(|| Piece { cond: Cond::any(self.open), writer: None }));
        Ok(self.found)
    }

    /// Looks among `writers`, nearest first, in the iteration `outer` of the loops around them all.
    fn in_iteration(&mut self, writers: &[StatementId], outer: &[Int]) -> Result<()> {
        let scop = self.scop;
        for group in writers.chunk_by(|&a, &b| scop.common_depth(a, b) > outer.len()) {
            if scop[group[0]].depth() > outer.len() {
                self.in_loop(group, outer, None)?;
            } else if !self.open.is_empty() {
                let point = Point { statement: group[0], counters: outer.to_vec() };
                self.settle(&self.writes(&point), point)?;
            }
        }
        Ok(())
    }

    /// Looks in the loop inside `outer` that holds all of `writers`, at iterations farther away than `beyond`.
    fn in_loop(&mut self, writers: &[StatementId], outer: &[Int], beyond: Option<&Int>) -> Result<()> {
        let (scop, dims) = (self.scop, self.scop[self.at].depth());
        let mut candidates = Vec::new();
        for &statement in writers.iter().filter(|_| !self.open.is_empty()) {
            // Counters and positions take turns among the unknowns.
            let free =
                (0..scop[statement].depth() - outer.len()).map(|at| Int::counter(dims + 2 * at) * self.direction);
            let point = Point { statement, counters: outer.iter().cloned().chain(free).collect() };
            let far = beyond.map_or(Cond::TRUE, |edge| Int::counter(dims).below(edge.clone() * self.direction));
            let cond = self.writes(&point) & far & Cond::any(self.open.iter().cloned());
            if self.flow.is_possible(&cond)? {
                candidates.push((statement, cond));
            }
        }
        let time = |id: StatementId| scop.original_time(id).split_off(2 * outer.len() + 1);
        let Some(length) = candidates.iter().map(|candidate| time(candidate.0).len()).max() else { return Ok(()) };
        let timed = candidates.iter().map(|(id, cond)| {
            let time = time(*id);
            let fixed = (0..length).filter_map(|at| {
                let position = time.get(at).map_or(Some(id.0 as i64), Int::as_constant)?;
                Some(Int::counter(dims + at).equals(position * self.direction))
            });
            cond.clone() & Cond::all(fixed)
        });
        let pieces = isl::lexmax(&(Cond::any(timed) & self.flow.context.clone()), dims, length)?;
        for (cond, time) in &pieces {
            let time: Vec<_> = time.iter().map(|value| value.clone() * self.direction).collect();
            for &(statement, _) in &candidates {
                let free = time.iter().step_by(2).take(scop[statement].depth() - outer.len());
                let point = Point { statement, counters: outer.iter().chain(free).cloned().collect() };
                let cond =
                    scop[self.at].domain.clone() & time[length - 1].clone().equals(statement.0 as i64) & cond.clone();
                if self.flow.is_possible(&cond)? {
                    self.found.push(Piece { cond, writer: Some(point) });
                }
            }
        }
        self.close(Cond::any(pieces.into_iter().map(|piece| piece.0)))
    }

    /// Takes the instances that satisfy `answered` out of the open ones.
    fn close(&mut self, answered: Cond) -> Result<()> {
        let statement = &self.scop[self.at];
        let open = Cond::any(std::mem::take(&mut self.open)) & self.flow.context.clone();
        let left =
            isl::to_set(&open, statement.depth())?.subtract(isl::to_set(&answered, statement.depth())?)?.coalesce()?;
        for part in isl::set_to_cond(&left)?.into_disjuncts() {
            let part = statement.domain.clone() & part;
            if self.flow.is_possible(&part)? {
                self.open.push(part);
            }
        }
        Ok(())
    }

    /// Where `point` runs and writes the cell.
    fn writes(&self, point: &Point) -> Cond {
        let writer = &self.scop[point.statement];
        match same_cell(self.cell, &writer.write.substitute(&point.place())) {
            never if never == Cond::FALSE => never,
            meets => meets & writer.domain.substitute(&point.place()),
        }
    }

    /// Makes `point` the answer for the open instances that satisfy `cond`.
    fn settle(&mut self, cond: &Cond, point: Point) -> Result<()> {
        let mut settled = Vec::new();
        for mut part in std::mem::take(&mut self.open) {
            let news: Vec<_> = conjuncts(cond).iter().filter(|new| !conjuncts(&part).contains(new)).cloned().collect();
            if !news.is_empty() && !self.flow.is_possible(&(part.clone() & cond.clone()))? {
                self.open.push(part);
                continue;
            }
            for new in news {
                let outside = part.clone() & !new.clone();
                if self.flow.is_possible(&outside)? {
                    self.open.push(outside);
                    part = part & new;
                }
            }
            settled.push(part);
        }
        if !settled.is_empty() {
            self.found.push(Piece { cond: Cond::any(settled), writer: Some(point) });
        }
        Ok(())
    }
}
