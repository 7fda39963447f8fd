//! The loops that the steps leave, as a schedule tree.
//!
//! An unrolled or vectorized loop becomes a strip, and each nest inside it a register tile along that strip. Where one
//! register tile cannot take all of its body, its iterations go abreast instead, if they are independent.

use tessel_analysis::dependences::Dependence;
use tessel_cost::Model;
use tessel_model::arith::{Cond, Int};
use tessel_model::{Error, Scop, StatementId};
use tessel_transform::schedule::frame::Frame;
use tessel_transform::schedule::{Axis, Kernel, Loop, Staging, Threads, Tree, Vector, Width, among, check};

use super::nest::{self, Header, Nest, Node};
use super::{Outcome, Problem, refuse};
use crate::{Options, order};

/// The most vectors or scalars that one register tile may spell out for each statement.
const MAX_COPIES: i64 = 256;

/// What the steps of one SCoP work with.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub model: &'a Model<'a>,
    pub dependences: &'a [Dependence],
    pub options: &'a Options,
}

pub fn build(setting: Setting, nodes: &[Node]) -> Outcome<Tree> {
    Builder { setting, scop: setting.model.scop, path: Vec::new(), unrolled: Vec::new() }.sequence(nodes)
}

#[derive(Clone)]
struct Builder<'a> {
    setting: Setting<'a>,
    scop: &'a Scop,
    /// The loops and strips around.
    path: Vec<Axis>,
    /// Those strips whose points a register tile has yet to order.
    unrolled: Vec<Unrolled>,
}

#[derive(Clone)]
struct Unrolled {
    axis: Axis,
    lanes: usize,
    /// As in [`Header::pack`].
    pack: Option<Option<usize>>,
}

impl Builder<'_> {
    fn sequence(&self, nodes: &[Node]) -> Outcome<Tree> {
        let node = |node: &Node| match node {
            Node::Loop(nest) if nest.header.auto && self.unrolled.is_empty() => self.planned(nest),
            Node::Loop(nest) => self.nest(nest),
            Node::Statements(ids) if self.unrolled.is_empty() => Ok(Tree::Statements(ids.clone())),
            Node::Statements(ids) => self.straight_line(ids),
        };
        nodes.iter().map(node).collect::<Outcome<_>>().map(Tree::sequence)
    }

    /// The planner's order for the statements of a nest, unless the user's is expected to be faster.
    fn planned(&self, nest: &Nest) -> Outcome<Tree> {
        let Setting { model, dependences, options } = self.setting;
        let mut statements = nest::statements(&nest.body);
        statements.sort();
        let (own, planned) = (self.nest(nest)?, order::inside(model, dependences, &self.path, &statements, options)?);
        let cycles = |tree: &Tree| model.cost(&self.path.iter().collect::<Vec<_>>(), tree).cycles();
        let is_better = !matches!(planned, Tree::Statements(_)) && cycles(&planned) < cycles(&own);
        Ok(if is_better || !self.is_legal(&own)? { planned } else { own })
    }

    fn nest(&self, nest: &Nest) -> Outcome<Tree> {
        let tiled = self.in_register_tiles(nest);
        let is_whole = |tree: &Tree| tree.path(tree.statements()[0]).1.statements() == tree.statements();
        let is_as_asked = tiled.as_ref().is_ok_and(|tree| is_whole(tree) || unrolls_a_part(nest));
        if !nest.header.is_unrolled() || !self.unrolled.is_empty() || is_as_asked {
            return tiled;
        }
        match self.abreast(nest) {
            Some(tree) if self.is_legal(&tree)? => Ok(tree),
            _ => tiled,
        }
    }

    /// The nest with each unrolled loop abreast, unless it has a step that only a register tile can take.
    fn abreast(&self, Nest { header, body }: &Nest) -> Option<Tree> {
        let (ids, mut inside) = (nest::statements(body), self.clone());
        let (axis, mut threads) = (own_axis(header, &ids), header.threads);
        if header.is_unrolled() {
            let (lanes, points) = self.width(header, &ids);
            threads = Threads::Abreast(Width { points, lanes });
            inside.unrolled.push(Unrolled { axis: Axis::new(&axis.row, points), lanes, pack: None });
        }
        if header.pack.is_some() || header.threads != Threads::One || inside.check_unrolling().is_err() {
            return None;
        }
        let part = |node: &Node| match node {
            Node::Loop(nest) => inside.abreast(nest),
            Node::Statements(ids) => Some(Tree::Statements(ids.clone())),
        };
        let body = Box::new(Tree::sequence(body.iter().map(part).collect::<Option<_>>()?));
        Some(Tree::Loop(Loop { axis, threads, body }))
    }

    /// The lanes of an unrolled loop, and its iterations in one step.
    fn width(&self, header: &Header, ids: &[StatementId]) -> (usize, i64) {
        let lanes = header.vector.map_or(1, |lanes| lanes.unwrap_or_else(|| self.setting.model.lanes(ids).max(2)));
        (lanes, header.jam * lanes as i64)
    }

    fn in_register_tiles(&self, nest: &Nest) -> Outcome<Tree> {
        let Nest { header, body } = nest;
        if let Some(kernel) = self.around_rolled_loops(nest)? {
            return Ok(kernel);
        }
        let ids = nest::statements(body);
        let (mut inside, mut axis) = (self.clone(), own_axis(header, &ids));
        if header.is_unrolled() {
            let lanes;
            (lanes, axis.size) = self.width(header, &ids);
            inside.unrolled.push(Unrolled { axis: axis.clone(), lanes, pack: header.pack });
            inside.check_unrolling()?;
        } else if header.pack.is_some() {
            return refuse("only the operands along a jammed or vectorized loop can be packed");
        }
        inside.path.push(axis.clone());
        Ok(match inside.sequence(body)? {
            // A register tile cuts its own strips.
            kernel @ Tree::Kernel(_) if header.is_unrolled() && header.threads == Threads::One => kernel,
            body => Tree::Loop(Loop { axis, threads: header.threads, body: Box::new(body) }),
        })
    }

    fn check_unrolling(&self) -> Outcome<()> {
        if self.unrolled.iter().filter(|each| each.lanes > 1).count() > 1 {
            return refuse("only one loop around a statement can be vectorized");
        }
        if self.unrolled.iter().map(|each| each.axis.size / each.lanes as i64).product::<i64>() > MAX_COPIES {
            return refuse(format!("it would make more than {MAX_COPIES} copies of a statement"));
        }
        Ok(())
    }

    /// The register tile that moves through `nest`, if that is a perfect nest of plain loops and one fits.
    fn around_rolled_loops(&self, mut nest: &Nest) -> Outcome<Option<Tree>> {
        let (ids, mut inner) = (nest::statements(&nest.body), Vec::new());
        loop {
            let header = &nest.header;
            if self.unrolled.is_empty() || header.is_unrolled() || header.is_tile || header.threads != Threads::One {
                return Ok(None);
            }
            inner.push(own_axis(header, &ids));
            match &nest.body[..] {
                [Node::Loop(next)] => nest = next,
                body if body.iter().all(|node| matches!(node, Node::Statements(_))) && ids.is_sorted() => break,
                _ => return Ok(None),
            }
        }
        let kernel = self.kernel(&ids, self.unrolled.len(), inner);
        match self.fitted(kernel.clone()) {
            Ok(tree) => Ok(Some(tree)),
            Err(Problem::Request(_)) if nest.body.len() == 1 => self.around_hottest(kernel),
            Err(Problem::Request(_)) => Ok(None),
            Err(problem) => Err(problem),
        }
    }

    /// Statements with no rolled loop of their own: the innermost unrolled loop serves as one.
    fn straight_line(&self, ids: &[StatementId]) -> Outcome<Tree> {
        let last = self.unrolled.len() - 1;
        let kernel = |group: &[StatementId]| self.kernel(group, last, vec![self.unrolled[last].axis.clone()]);
        if ids.iter().any(|&id| self.scop[id].loops != self.scop[ids[0]].loops) {
            let together = self.fitted(kernel(ids)).ok().filter(|tree| matches!(self.is_legal(tree), Ok(true)));
            if let Some(tree) = together.map_or_else(|| self.around_hottest(kernel(ids)), |tree| Ok(Some(tree)))? {
                return Ok(tree);
            }
        }
        let groups = ids.chunk_by(|&a, &b| self.scop[a].domain == self.scop[b].domain);
        groups.map(|group| self.fitted(kernel(group))).collect::<Outcome<_>>().map(Tree::sequence)
    }

    fn kernel(&self, ids: &[StatementId], blocks: usize, inner: Vec<Axis>) -> Kernel {
        let vector = self.unrolled.iter().enumerate().find(|(_, each)| each.lanes > 1);
        Kernel {
            body: ids.to_vec(),
            twins: Vec::new(),
            others: Vec::new(),
            block: self.unrolled[..blocks].iter().map(|each| each.axis.clone()).collect(),
            inner,
            vector: vector.map(|(axis, each)| Vector { axis, lanes: each.lanes }),
            staging: self.staging(ids),
            core_first: false,
        }
    }

    /// Panels of operands that the SCoP never writes may live for as long as it runs.
    fn staging(&self, ids: &[StatementId]) -> Option<Staging> {
        let asked = self.unrolled.iter().filter_map(|each| each.pack).reduce(Option::or)?;
        let is_constant = |&id: &StatementId| {
            self.scop[id].reads().all(|read| *read == self.scop[id].write || !self.scop.is_written(read.array))
        };
        let lifetime = asked.unwrap_or(if ids.iter().all(is_constant) { usize::MAX } else { 0 });
        Some(Staging { pack_jammed: self.unrolled.iter().any(|each| each.lanes == 1 && each.pack.is_some()), lifetime })
    }

    /// The kernel, if its statements fit its loops.
    fn fitted(&self, kernel: Kernel) -> Outcome<Tree> {
        let bounds = |axis: usize| (Int::local(2 * axis), Int::local(2 * axis + 1));
        let any_block: Vec<_> = (0..kernel.block.len()).map(bounds).collect();
        Frame::new(self.scop, &self.path.iter().collect::<Vec<_>>(), &kernel)?.core(&any_block, &Cond::TRUE)?;
        Ok(Tree::Kernel(kernel))
    }

    /// A legal kernel whose core has only the hottest statement of `all`, those beside it, and those that do the same.
    fn around_hottest(&self, all: Kernel) -> Outcome<Option<Tree>> {
        let hot = &self.scop[self.setting.model.hottest(&all.body)];
        let is_beside = |&id: &StatementId| self.scop[id].loops == hot.loops && self.scop[id].domain == hot.domain;
        let (body, rest): (Vec<_>, Vec<_>) = all.body.iter().copied().partition(is_beside);
        let mut kernel = Kernel { staging: self.staging(&body), body, ..all };
        for id in rest {
            let mut wider = kernel.clone();
            wider.twins.push(id);
            match self.fitted(wider.clone()) {
                Ok(_) => kernel = wider,
                Err(Problem::Request(_)) => kernel.others.push(id),
                Err(problem) => return Err(problem),
            }
        }
        for core_first in [false, true] {
            let tree = Tree::Kernel(Kernel { core_first, ..kernel.clone() });
            if self.is_legal(&tree)? {
                return Ok(Some(tree));
            }
        }
        Ok(None)
    }

    /// Whether a subtree is legal in this place, whatever the loops around it are.
    fn is_legal(&self, tree: &Tree) -> Outcome<bool> {
        let live = among(self.setting.dependences, &tree.statements());
        let live = self.path.iter().try_fold(live, |live, axis| axis.inside(&live))?;
        match check::violation(self.scop, &live, &self.path.iter().collect::<Vec<_>>(), tree) {
            Ok(violation) => Ok(violation.is_none()),
            Err(Error::Illegal(_)) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

/// Whether a loop is unrolled that holds only some of the nest's statements.
fn unrolls_a_part(nest: &Nest) -> bool {
    match &nest.body[..] {
        [Node::Loop(inner)] => unrolls_a_part(inner),
        body => nest::headers(body).into_iter().any(Header::is_unrolled),
    }
}

fn own_axis(header: &Header, ids: &[StatementId]) -> Axis {
    Axis { row: ids.iter().map(|&id| (id, header.axis.row[&id].clone())).collect(), size: header.axis.size }
}
