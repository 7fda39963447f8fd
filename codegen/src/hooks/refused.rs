//! Hooks in nests that were refused as not affine, so that a run can show whether they are regular after all.

use inkwell::values::FunctionValue;
use tessel_llvm::cfg::Cfg;
use tessel_llvm::debug::Place;
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Value};
use tessel_scop::{Obstacle, Refusal, Survey};
use tessel_trace::{Role, Subject};

use super::emitter::Emitter;
use super::{Built, HAS_A_PLACE, original, split_exits};

/// A nest is noted before its inner nests are rewritten, so that no guard's loads count as its own. It gets its hooks
/// after that, so that they keep no inner nest from being a SCoP.
#[derive(Default)]
pub struct Watchlist(Vec<Watched>);

struct Watched {
    header: Block,
    place: Option<Place>,
    reason: String,
    instructions: Vec<Value>,
}

impl Watchlist {
    /// Notes a nest, unless the obstacle is of another kind or a noted nest holds it.
    pub fn consider(&mut self, survey: &Survey, header: Block, refusal: &Refusal) {
        use Obstacle::{Bound, EarlyExit, PointerValue, RowOverflow, Subscript};
        let is_not_affine =
            matches!(refusal.obstacle, Bound(_) | Subscript(_) | EarlyExit | PointerValue | RowOverflow(_));
        if is_not_affine && !self.0.iter().any(|outer| outer.instructions.contains(&header.terminator())) {
            let instructions = members(survey.function, header).0.into_iter().flat_map(Block::instructions).collect();
            self.0.push(Watched { header, place: survey.place(header), reason: refusal.to_string(), instructions });
        }
    }

    /// Inserts the hooks, and says whether there were any.
    pub fn trace(self, host: FunctionValue) -> bool {
        self.0.iter().try_for_each(|nest| nest.instrument(host)).expect(HAS_A_PLACE);
        !self.0.is_empty()
    }
}

impl Watched {
    fn instrument(&self, host: FunctionValue) -> Built {
        let (mut emitter, (blocks, entering)) = (Emitter::new(host), members(host, self.header));
        let kept = original::Kept { results: false, pointers: false };
        for &instruction in &self.instructions {
            original::hook(&mut emitter, instruction, Role::Store { statements: Vec::new() }, None, kept)?;
        }
        for (_, edge) in split_exits(&blocks) {
            emitter.before(edge.terminator());
            emitter.call("leave", &[])?;
        }
        emitter.before(edit::split_predecessors(self.header, &entering).terminator());
        emitter.call("watch", &[])?;
        emitter.finish(self.place, Subject::Refusal(self.reason.clone()))
    }
}

/// The blocks of a loop, and those that enter it.
fn members(host: FunctionValue, header: Block) -> (Vec<Block>, Vec<Block>) {
    let cfg = Cfg::of(host).expect("the host has a loop");
    let header = cfg.id(header).expect("the loop is reachable");
    let mut entering: Vec<_> = cfg.predecessors(header).iter().filter(|&&from| !cfg.contains(header, from)).collect();
    entering.sort();
    entering.dedup();
    let members = cfg.members(header).iter().map(|&id| cfg.block(id));
    (members.collect(), entering.into_iter().map(|&id| cfg.block(id)).collect())
}
