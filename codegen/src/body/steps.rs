//! The plan's steps as control flow.

use tessel_llvm::emit::{IntPredicate, Val};
use tessel_loops::{For, LoopKind, Step};

use super::Body;

impl Body<'_, '_> {
    pub(super) fn steps(&mut self, steps: &[Step]) {
        let outer = self.vars.clone();
        steps.iter().for_each(|step| self.step(step));
        self.vars = outer;
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Let(var, value) => _ = self.vars.insert(*var, self.int(value)),
            Step::Load(var, cell) => _ = self.vars.insert(*var, self.load(cell, 1)),
            Step::For(each) if each.kind == LoopKind::Core => self.repeat(each),
            Step::For(each) => self.when(self.cond(&each.span.is_entered()), |body| body.repeat(each)),
            Step::If { cond, then, otherwise } => {
                self.either(self.cond(cond), |body| body.steps(then), |body| body.steps(otherwise))
            }
            Step::Define(value, instruction) => {
                let result = self.instruction(*value, instruction);
                self.values.insert(*value, result);
            }
            Step::Set(slot, value) => self.set(*slot, *value),
            Step::Store { cells, value, mask } => self.store_lanes(&cells[0], *value, *mask),
            Step::When(test, then) => self.when(self.values[test], |body| body.steps(then)),
            Step::GoOnIf(_) => {}
            Step::Prefetch(cell) => self.ir.prefetch(self.address(cell)),
            Step::Locate(origin) => self.ir.locate(self.host.sources.get(*origin).copied().flatten()),
            Step::Run(_) | Step::Abreast(_) | Step::Lanes(_) => unreachable!("a finished program has no statements"),
            Step::Parallel { worthwhile, setup, each, claim } => self.parallel(worthwhile, setup, each, *claim),
            Step::Await(cell, value) => self.wait_for(cell, self.int(value)),
            Step::Publish(cell, value) => {
                self.ir.store_release(self.int(value), self.address(cell), self.touch(cell.array))
            }
        }
    }

    pub(super) fn when(&mut self, test: Val, then: impl FnOnce(&mut Self)) {
        self.either(test, then, |_| {});
    }

    pub(super) fn either(&mut self, test: Val, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let [taken, other, after] = [c"then", c"else", c"endif"].map(|name| self.ir.label(name));
        self.ir.branch(test, taken, other);
        self.ir.enter(taken);
        then(self);
        self.ir.jump(after);
        self.ir.enter(other);
        otherwise(self);
        self.ir.jump(after);
        self.ir.enter(after);
    }

    /// A rotated loop that runs at least once.
    fn repeat(&mut self, For { span, kind, body }: &For) {
        let (lower, upper) = (self.int(&span.lower), self.int(&span.upper));
        let (before, header) = (self.ir.here(), self.ir.label(c"for"));
        self.ir.jump(header);
        self.ir.enter(header);
        let counter = self.ir.phi(lower.ty());
        self.vars.insert(span.var, counter);
        self.steps(body);
        self.vars.remove(&span.var);
        let (next, after) = (self.ir.add_without_wrap(counter, self.ir.i64(span.step)), self.ir.label(c"endfor"));
        self.ir.incoming(counter, lower, before);
        self.ir.incoming(counter, next, self.ir.here());
        let mut goes_on = self.ir.compare(IntPredicate::LLVMIntSLE, next, upper);
        if let Some(Step::GoOnIf(test)) = body.last() {
            goes_on = self.ir.and(goes_on, self.values[test]);
        }
        let latch = self.ir.branch(goes_on, header, after);
        if *kind != LoopKind::Open {
            self.ir.close_loop(latch);
        }
        self.ir.enter(after);
    }
}
