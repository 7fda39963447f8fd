//! Innermost loops that a test of the data may end before their counter does.
//!
//! ```text
//! for (n = 0; n < limit && z < 4; n++)        run = true; for n < limit { small = z < 4 if run;
//!   z = z*z + c;                                z = z*z + c if run and small;  run = small if run; }
//! ```
//!
//! The model runs all iterations that the counter allows, and every statement waits on a flag. What is used after the
//! loop comes from temporaries, which keep the values of the last iteration that ran.

use tessel_llvm::cfg::BlockId;
use tessel_model::arith::Cond;
use tessel_model::{Access, ArrayId, Expr, Op};

use super::expressions::{BOOL, Writer};
use super::integers::{Need, Needs, require};
use super::statements::{Builder, Cell, Role};
use super::{Lift, Lifter, Site};
use crate::detect::{Scope, connective};
use crate::path::{Choice, Path};

impl Lifter<'_> {
    /// The loop of a scope, if the data may end it.
    pub(super) fn running(&self, scope: Scope) -> Scope {
        scope.filter(|header| self.lessons.running.contains(header))
    }

    /// An elimination may end at a pivot that is zero.
    pub(super) fn may_end_early(&self, header: BlockId) -> bool {
        self.running(Some(header)).is_some() || (self.region.is_deferred() && header == self.region.nests[0])
    }

    /// Learns which loops a test of the data ends, and says whether there are new ones.
    pub(super) fn learn_running_loops(&mut self) -> bool {
        let (region, known) = (self.region, self.lessons.running.len());
        for own in region.loops.iter().filter(|own| own.parent.is_some() && !region.has_inner_loops(own.header)) {
            if self.last(own.header).is_err() && region.back_edges(own.header).len() == 1 {
                self.lessons.running.insert(own.header);
            }
        }
        self.lessons.running.len() > known
    }

    /// What the counters must satisfy for a test such as `n < limit && z < 4` to have this outcome.
    pub(super) fn counted_part(&mut self, choice: Choice, outcome: bool, needs: &mut Needs) -> Cond {
        const MOST_PARTS: usize = 8;
        let Choice::Branch(block) = choice else { return Cond::TRUE };
        let (mut tests, mut all) = (Vec::from_iter(self.region.terminator(block).condition()), Cond::TRUE);
        for _ in 0..MOST_PARTS {
            let (Some(test), mut own) = (tests.pop(), Needs::new()) else { break };
            if let Ok(holds) = self.affine_test(test, self.region.scope_of(block), true, &mut own) {
                own.into_iter().for_each(|need| require(needs, Need { at: need.at.or(Some(block)), ..need }));
                all = all & if outcome { holds } else { !holds };
            } else if let Some((parts, _)) = connective(test).filter(|parts| parts.1 != outcome) {
                tests.extend(parts);
            }
        }
        all
    }
}

impl Builder<'_, '_> {
    /// The temporary that says whether a loop still runs, or whether it was left by one of its exits.
    pub fn flag(&mut self, role: Role, header: BlockId) -> Access {
        let branch = self.lifter.region.terminator(header);
        self.body.cell(Cell::Temporary(role, branch, BOOL), Vec::new())
    }

    /// Sets a flag ahead of its loop, and again at the end of each iteration that runs.
    pub(super) fn define_flag(&mut self, flag: ArrayId) -> Lift<()> {
        let Cell::Temporary(role, branch, _) = self.body.cells[flag.0] else { unreachable!("a flag is a temporary") };
        let (region, write) = (self.lifter.region, Access { array: flag, subscripts: Vec::new() });
        let header = region.home(branch).expect("a flag goes by its header's branch");
        let (path, slot) = match role {
            Role::Left(exit) => (region.loop_at(header).exits[exit].1.clone(), region.loop_at(header).flags),
            _ => (self.data_part(region.edge(region.back_edges(header)[0])), region.loop_at(header).flags + 1),
        };
        let start = Expr::leaf(BOOL, Op::Constant((role == Role::Running).into()));
        self.add(write.clone(), start, &self.lifter.site_before(header), branch)?;
        let site = Site { scope: Some(header), path: Path::always(), slot };
        let value = Writer::new(self, &site, branch).whether_taken(&path)?;
        self.add(write, value, &site, branch).map(drop)
    }

    /// The tests of the data on a path. The others are the loop's bound.
    fn data_part(&mut self, path: &Path) -> Path {
        let mut path = path.clone();
        path.0.iter_mut().for_each(|way| way.retain(|literal| self.lifter.choice(literal.0).is_err()));
        path
    }
}
