//! Prefetches for the accesses that the processor cannot predict: those that jump from row to row.

use tessel_loops::Tile;
use tessel_model::arith::Int;
use tessel_model::{Access, Statement, Storage};

use super::Body;

const LINE: u64 = 64;
/// How many rows ahead a loop down a column fetches.
const ROWS_AHEAD: i64 = 16;
const MOST_PREFETCHES: usize = 16;

impl Body<'_, '_> {
    /// A tile with loops looks down its columns. One without loops looks at the next block along its lanes.
    pub(super) fn prefetch(&self, tile: &Tile, instances: &[Statement]) {
        let along_lanes = tile.block.iter().copied().find(|axis| tile.vector.is_some_and(|vector| vector.0 == axis.0));
        let Some((var, ahead)) =
            tile.loops.last().map(|span| (span.var, ROWS_AHEAD)).or(along_lanes.map(|(var, size)| (var, 2 * size - 1)))
        else {
            return;
        };
        let moved = |access: &Access, by: i64| access.substitute(&|other| (other == var).then(|| Int::from(var) + by));
        let is_near = |a: &Access, b: &Access| self.distance(a, b).is_some_and(|bytes| bytes.unsigned_abs() < LINE);
        let accesses = instances.iter().flat_map(|each| {
            if tile.loops.is_empty() { each.reads().collect() } else { each.accesses().collect::<Vec<_>>() }
        });
        let mut lines: Vec<&Access> = Vec::new();
        for access in accesses.filter(|access| matches!(self.plan.scop[access.array].storage, Storage::Memory { .. })) {
            if (tile.loops.is_empty() || !is_near(access, &moved(access, 1)))
                && !lines.iter().any(|line| is_near(line, access))
            {
                lines.push(access);
            }
        }
        lines.into_iter().take(MOST_PREFETCHES).for_each(|line| self.ir.prefetch(self.address(&moved(line, ahead))));
    }
}
