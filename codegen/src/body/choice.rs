//! The function that hands a call to one of a nest's versions.

use inkwell::values::FunctionValue;
use tessel_llvm::emit::{IntPredicate, Label, Val, mark_rare};
use tessel_model::arith::Cond;

use super::Body;
use crate::dispatch::{self, Level};

pub(super) struct Choice<'a, 'ctx> {
    /// The least CPU that it runs on, if that is more than the host's.
    pub level: Option<Level>,
    pub entry: &'a Cond,
    pub function: FunctionValue<'ctx>,
}

impl Body<'_, '_> {
    /// Returns what the first choice does that suits the CPU and the sizes. The last always does.
    pub(super) fn choose(&self, choices: &[Choice]) {
        let ir = &self.ir;
        let arguments: Vec<_> = ir.function().get_param_iter().map(Val::of).collect();
        let hand_over = |choice: &Choice| ir.finish(Some(ir.call(choice.function, &arguments)));
        let (last, others) = choices.split_last().expect("there is a main version");
        for choice in others {
            let [taken, next] = [c"version", c"next"].map(|name| ir.label(name));
            if let Some(least) = choice.level {
                let (level, able) = (ir.call(dispatch::level_finder(self.host.function), &[]), ir.label(c"able"));
                ir.branch(ir.compare(IntPredicate::LLVMIntUGE, level, level.ty().constant(least as u64)), able, next);
                ir.enter(able);
            }
            self.branch_lazily(choice.entry, taken, next);
            ir.enter(taken);
            hand_over(choice);
            ir.enter(next);
        }
        hand_over(last);
    }

    /// Tests no more of a condition than decides it, since the shortest calls notice each comparison.
    fn branch_lazily(&self, cond: &Cond, then: Label, otherwise: Label) {
        let ir = &self.ir;
        match cond {
            Cond::All(parts) | Cond::Any(parts) if !parts.is_empty() => {
                let is_all = matches!(cond, Cond::All(_));
                for part in parts {
                    let next = ir.label(c"test");
                    if is_all {
                        self.branch_lazily(part, next, otherwise)
                    } else {
                        self.branch_lazily(part, then, next)
                    }
                    ir.enter(next);
                }
                ir.jump(if is_all { then } else { otherwise });
            }
            // LLVM merges the branches again unless they look predictable.
            _ => mark_rare(ir.branch(self.cond(&!cond.clone()), otherwise, then)),
        }
    }
}
