//! The loops that the steps leave, as a schedule tree.
//!
//! An unrolled or vectorized loop becomes a strip, and each nest inside it a register tile along that strip.

use tessel_cost::Model;
use tessel_model::arith::{Cond, Int};
use tessel_model::{Scop, StatementId};
use tessel_transform::schedule::frame::Frame;
use tessel_transform::schedule::{Axis, Kernel, Loop, Threads, Tree, Vector};

use super::nest::{self, Header, Nest, Node};
use super::{Outcome, refuse};

/// The most vectors or scalars that one register tile may spell out for each statement.
const MAX_COPIES: i64 = 256;

pub fn build(model: &Model, nodes: &[Node]) -> Outcome<Tree> {
    Builder { scop: model.scop, model, path: Vec::new(), unrolled: Vec::new() }.sequence(nodes)
}

#[derive(Clone)]
struct Builder<'a> {
    scop: &'a Scop,
    model: &'a Model<'a>,
    /// The loops and strips around.
    path: Vec<Axis>,
    /// Those strips whose points a register tile has yet to order, with their lanes.
    unrolled: Vec<(Axis, usize)>,
}

impl Builder<'_> {
    fn sequence(&self, nodes: &[Node]) -> Outcome<Tree> {
        let node = |node: &Node| match node {
            Node::Loop(nest) => self.nest(nest),
            Node::Statements(ids) if self.unrolled.is_empty() => Ok(Tree::Statements(ids.clone())),
            Node::Statements(ids) => self.straight_line(ids),
        };
        nodes.iter().map(node).collect::<Outcome<_>>().map(Tree::sequence)
    }

    fn nest(&self, nest: &Nest) -> Outcome<Tree> {
        let Nest { header, body } = nest;
        if let Some(kernel) = self.around_rolled_loops(nest) {
            return Ok(kernel);
        }
        let ids = nest::statements(body);
        let (mut inside, mut axis) = (self.clone(), own_axis(header, &ids));
        if header.is_unrolled() {
            let lanes = header.vector.map_or(1, |lanes| lanes.unwrap_or_else(|| self.model.lanes(&ids).max(2)));
            axis.size = header.jam * lanes as i64;
            inside.unrolled.push((axis.clone(), lanes));
            inside.check_unrolling()?;
        }
        inside.path.push(axis.clone());
        Ok(match inside.sequence(body)? {
            // A register tile cuts its own strips.
            Tree::Kernel(kernel)
                if header.is_unrolled()
                    && !header.parallel
                    && kernel.block.first().is_some_and(|first| first.size == axis.size) =>
            {
                Tree::Kernel(kernel)
            }
            body => {
                let threads = if header.parallel { Threads::Parallel } else { Threads::One };
                Tree::Loop(Loop { axis, threads, body: Box::new(body) })
            }
        })
    }

    fn check_unrolling(&self) -> Outcome<()> {
        if self.unrolled.iter().filter(|(_, lanes)| *lanes > 1).count() > 1 {
            return refuse("only one loop around a statement can be vectorized");
        }
        if self.unrolled.iter().map(|(axis, lanes)| axis.size / *lanes as i64).product::<i64>() > MAX_COPIES {
            return refuse(format!("it would make more than {MAX_COPIES} copies of a statement"));
        }
        Ok(())
    }

    /// The register tile that moves through `nest`, if that is a perfect nest of plain loops and one fits.
    fn around_rolled_loops(&self, mut nest: &Nest) -> Option<Tree> {
        let (ids, mut inner) = (nest::statements(&nest.body), Vec::new());
        loop {
            let header = &nest.header;
            if self.unrolled.is_empty() || header.is_unrolled() || header.is_tile || header.parallel {
                return None;
            }
            inner.push(own_axis(header, &ids));
            match &nest.body[..] {
                [Node::Loop(next)] => nest = next,
                body if body.iter().all(|node| matches!(node, Node::Statements(_))) && ids.is_sorted() => break,
                _ => return None,
            }
        }
        self.kernel(&ids, self.unrolled.len(), inner).ok()
    }

    /// Statements with no rolled loop of their own: the innermost unrolled loop serves as one.
    fn straight_line(&self, ids: &[StatementId]) -> Outcome<Tree> {
        let last = self.unrolled.len() - 1;
        let groups = ids.chunk_by(|&a, &b| self.scop[a].domain == self.scop[b].domain);
        let kernel = |group: &[StatementId]| self.kernel(group, last, vec![self.unrolled[last].0.clone()]);
        groups.map(kernel).collect::<Outcome<_>>().map(Tree::sequence)
    }

    fn kernel(&self, ids: &[StatementId], blocks: usize, inner: Vec<Axis>) -> Outcome<Tree> {
        let vector = self.unrolled.iter().enumerate().find(|(_, (_, lanes))| *lanes > 1);
        let kernel = Kernel {
            body: ids.to_vec(),
            twins: Vec::new(),
            others: Vec::new(),
            block: self.unrolled[..blocks].iter().map(|(axis, _)| axis.clone()).collect(),
            inner,
            vector: vector.map(|(axis, &(_, lanes))| Vector { axis, lanes }),
            staging: None,
            core_first: false,
        };
        let any_block: Vec<_> = (0..blocks).map(|axis| (Int::local(2 * axis), Int::local(2 * axis + 1))).collect();
        Frame::new(self.scop, &self.path.iter().collect::<Vec<_>>(), &kernel)?.core(&any_block, &Cond::TRUE)?;
        Ok(Tree::Kernel(kernel))
    }
}

fn own_axis(header: &Header, ids: &[StatementId]) -> Axis {
    Axis { row: ids.iter().map(|&id| (id, header.axis.row[&id].clone())).collect(), size: header.axis.size }
}
