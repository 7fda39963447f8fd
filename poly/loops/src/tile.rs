//! A block of a kernel and its core, as they stand between lowering, packing and the loop IR.

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{ArrayId, Statement};
use tessel_transform::schedule::Kernel;

use crate::scope::{Level, Scope};
use crate::{Abreast, Fit, For, LoopKind, Span, Step};

/// Each iteration of the innermost loop runs the body at every offset of the loop's step and of the block.
#[derive(Clone)]
pub(crate) struct Tile {
    pub body: Vec<Statement>,
    /// Locals that hold the block's origin, with its extent along each.
    pub block: Vec<(Var, i64)>,
    /// None is empty, and each runs whole steps.
    pub loops: Vec<Span>,
    /// The local of the block or of the innermost loop whose offsets fill the lanes, and how many do.
    pub vector: Option<(Var, usize)>,
    /// Temporaries whose values never leave a point.
    pub registers: Vec<ArrayId>,
}

impl Tile {
    pub fn into_steps(self) -> Vec<Step> {
        let Self { body, block, loops, vector, mut registers } = self;
        let axes = loops.last().map(|span| (span.var, span.step)).into_iter().chain(block);
        let step = axes.rfold(body.into_iter().map(Step::Run).collect(), |body, (var, points)| {
            let lanes = vector.filter(|vector| vector.0 == var).map_or(1, |vector| vector.1);
            let private = std::mem::take(&mut registers);
            vec![Step::Abreast(Abreast {
                var,
                first: var.into(),
                points,
                lanes,
                fit: Fit::Whole,
                is_independent: false,
                private,
                body,
            })]
        });
        loops.into_iter().rfold(step, |body, span| vec![Step::For(For { span, kind: LoopKind::Core, body })])
    }
}

/// One block of a kernel, in locals.
pub(super) struct Block<'a, 'b> {
    pub kernel: &'a Kernel,
    /// Inside the loops over the blocks.
    pub scope: &'b Scope<'a>,
    /// The tile's variable for each axis of the block.
    pub vars: Vec<Var>,
    /// Non-negative, in those variables, at the points of the block that are in the domain.
    pub shadow: Vec<Int>,
    /// Every point of the block is in the domain.
    pub full: Cond,
}

impl Block<'_, '_> {
    pub fn level(&self, axis: usize) -> &Level<'_> {
        &self.scope.levels[self.scope.levels.len() - self.vars.len() + axis]
    }

    pub fn at_origin(&self, tile: Tile) -> Vec<Step> {
        let origins = self.vars.iter().enumerate().map(|(axis, &var)| Step::Let(var, self.level(axis).origin.clone()));
        origins.chain(tile.into_steps()).collect()
    }
}
