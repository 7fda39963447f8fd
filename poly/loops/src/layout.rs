//! Where the cells of a contracted temporary lie in its buffer.

use tessel_analysis::profile::Profiles;
use tessel_model::arith::{Int, Var};
use tessel_model::{Access, Result, Scop, StatementId};
use tessel_transform::schedule::storage::{Contraction, Dimension};
use tessel_transform::schedule::{Tree, kernel_counters};

use super::Scratch;
use super::range::{self, linear_part};
use super::scope::Scope;

/// Cells added to long rows, so that rows of a power of two do not share their cache sets.
const ROW_PADDING: i64 = 16;

pub(super) struct Layout<'a> {
    contraction: &'a Contraction,
    /// The buffer's dimensions, the contiguous one last.
    sides: Vec<Side>,
}

struct Side {
    subscript: usize,
    least: Int,
    extent: Int,
}

impl<'a> Layout<'a> {
    pub fn new(scop: &Scop, profiles: &Profiles, tree: &Tree, contraction: &'a Contraction) -> Result<Self> {
        let mut sides = Vec::new();
        for (subscript, dimension) in contraction.dimensions.iter().enumerate() {
            if *dimension == Dimension::Dropped {
                continue;
            }
            let accesses =
                contraction.users.iter().flat_map(|&id| scop[id].accesses().map(move |access| (&scop[id], access)));
            let own = accesses.filter(|(_, access)| access.array == contraction.array);
            let mut parts: Vec<_> = own
                .map(|(user, access)| (access.subscripts[subscript].clone(), user.domain.clone(), user.depth()))
                .collect();
            parts.dedup();
            let range = range::of(parts, &linear_part(scop.context.clone()))?;
            let extent = match dimension {
                Dimension::Strip { size, .. } => Int::minimum([range.extent(), (*size).into()]),
                _ => range.extent(),
            };
            sides.push(Side { subscript, least: range.low, extent: Int::maximum([extent, 1.into()]) });
        }
        let abreast = sides.iter().enumerate().find_map(|(at, side)| match contraction.dimensions[side.subscript] {
            Dimension::Strip { size, .. } if at + 1 < sides.len() => {
                lies_along_lanes(scop, profiles, tree, contraction, side.subscript).then_some((at, size))
            }
            _ => None,
        });
        if let Some((at, size)) = abreast {
            sides[at].extent = size.into();
            sides[at..].rotate_left(1);
        } else if let [_, .., last] = &mut sides[..]
            && tree.path(contraction.users[0]).0[..contraction.scope].iter().all(|each| each.width().is_none())
        {
            last.extent = last.extent.clone() + ROW_PADDING;
        }
        Ok(Self { contraction, sides })
    }

    pub fn scratch(&self, tree: &Tree) -> Scratch {
        let (loops, _) = tree.path(self.contraction.users[0]);
        Scratch {
            array: self.contraction.array,
            extents: self.sides.iter().map(|side| side.extent.clone()).collect(),
            private: loops[..self.contraction.scope].iter().any(|each| each.is_shared()),
        }
    }

    pub fn cell(&self, access: &Access, scope: &Scope) -> Access {
        let place = |side: &Side| {
            let origin = match &self.contraction.dimensions[side.subscript] {
                // The strip may begin before the temporary does, where other statements widen it.
                Dimension::Strip { depth, shift, .. } => {
                    Int::maximum([scope.levels[*depth].low.clone() - shift, side.least.clone()])
                }
                _ => side.least.clone(),
            };
            access.subscripts[side.subscript].clone() - origin
        };
        Access { array: access.array, subscripts: self.sides.iter().map(place).collect() }
    }
}

/// Whether every busy user of a temporary has the values of this subscript in its lanes.
fn lies_along_lanes(
    scop: &Scop,
    profiles: &Profiles,
    tree: &Tree,
    contraction: &Contraction,
    subscript: usize,
) -> bool {
    let instances = |&id: &StatementId| profiles[id].instances;
    let most = contraction.users.iter().map(instances).fold(0.0, f64::max);
    contraction.users.iter().filter(|id| 16.0 * instances(id) >= most).all(|&id| {
        let Tree::Kernel(kernel) = tree.path(id).1 else { return false };
        let Some(vector) = kernel.vector.filter(|_| kernel.body.contains(&id)) else { return false };
        let along = Var::Counter(kernel_counters(kernel)[vector.axis]);
        let mut own = scop[id].accesses().filter(|access| access.array == contraction.array);
        own.all(|access| access.subscripts[subscript].uses(along))
    })
}
