//! Parallel steps, on LLVM's OpenMP run-time library.
//!
//! Threads claim iterations from a shared counter in ascending order. That balances triangles, and a wavefront
//! cannot deadlock, because the iteration that a thread waits for was claimed before its own.

use inkwell::AddressSpace;
use inkwell::values::FunctionValue;
use tessel_llvm::emit::{IntPredicate, Opcode, Touch, Val};
use tessel_loops::{Claim, For, Instruction, Program, Step};
use tessel_model::Access;
use tessel_model::arith::Cond;

use super::scratch::PLAIN;
use super::{Body, add_function};
use crate::errno::{errno, keeping_errno};

const WORD: i64 = 8;
const ALIGNED: Touch = Touch { align: WORD as u32, scopes: None };
/// The words that precede the captured values: the counter on a cache line of its own, and a worker's `errno`.
const NEXT_ITERATION: i64 = 0;
const ERRNO: i64 = 8;
const CAPTURED: i64 = 9;

#[derive(Clone, Copy)]
pub(super) struct Team {
    /// No team is larger.
    pub threads: Val,
    /// The private temporaries of each thread, one after another.
    pub scratch: Val,
}

impl<'ctx> Body<'_, 'ctx> {
    /// What `OMP_NUM_THREADS` asks for, or one inside a parallel region of the user's.
    pub(super) fn most_threads(&self) -> Val {
        let ir = &self.ir;
        keeping_errno(ir, || {
            let [threads, nested] =
                ["omp_get_max_threads", "omp_in_parallel"].map(|name| ir.call_c(name, ir.int(32), &[], 0));
            ir.select(
                ir.compare(IntPredicate::LLVMIntEQ, nested, ir.int(32).zero()),
                ir.resize(threads, ir.int(64)),
                ir.i64(1),
            )
        })
    }

    pub(super) fn parallel(&mut self, worthwhile: &Cond, setup: &[Step], each: &For, claim: Claim) {
        let team = self.team.expect("parallel steps do not nest");
        let captured = self.captured(team);
        let shared = self.ir.slot(self.ir.int(64), (CAPTURED as usize + captured.len()) as u64, 64);
        self.clear(shared, self.ir.int(64), WORD as u64, CAPTURED as u64);
        for (at, &value) in captured.iter().enumerate() {
            self.ir.store(value, self.word(shared, CAPTURED + at as i64), ALIGNED);
        }
        let worker = self.worker(setup, each, claim, &captured);
        let is_team =
            self.ir.and(self.cond(worthwhile), self.ir.compare(IntPredicate::LLVMIntSGT, team.threads, self.ir.i64(1)));
        let fork = |body: &mut Self| {
            let ir = &body.ir;
            // An `ident_t` with no source location.
            let place = ir.constant_bytes(&[0; 24], 8);
            let callee = Val::of(worker.as_global_value());
            keeping_errno(ir, || {
                let caller = ir.call_c("__kmpc_global_thread_num", ir.int(32), &[place], 1);
                ir.call_c(
                    "__kmpc_push_num_threads",
                    ir.void(),
                    &[place, caller, ir.resize(team.threads, ir.int(32))],
                    3,
                );
                ir.call_c("__kmpc_fork_call", ir.void(), &[place, ir.int(32).constant(1), callee, shared], 3)
            });
        };
        self.either(is_team, fork, |body| {
            let first = body.word(shared, ERRNO - 1);
            body.ir.call(worker, &[first, first, shared]);
        });
        if sets_errno(each) {
            self.copy_errno(self.word(shared, ERRNO), errno(&self.ir));
        }
    }

    fn word(&self, shared: Val, index: i64) -> Val {
        self.ir.offset(shared, self.ir.i64(index * WORD))
    }

    fn captured(&self, team: Team) -> Vec<Val> {
        let shared_bases = self.shared_arrays().into_iter().filter_map(|array| self.bases[array]);
        self.vars
            .values()
            .chain(&self.inputs)
            .copied()
            .chain(shared_bases)
            .chain([team.threads, team.scratch])
            .collect()
    }

    fn shared_arrays(&self) -> Vec<usize> {
        let is_private = |array: usize| self.plan.scratch.iter().any(|each| each.array.0 == array && each.private);
        (0..self.bases.len()).filter(|&array| self.bases[array].is_some() && !is_private(array)).collect()
    }

    /// `void (ptr global thread, ptr thread in the team, ptr shared)`.
    fn worker(&mut self, setup: &[Step], each: &For, claim: Claim, captured: &[Val]) -> FunctionValue<'ctx> {
        let context = self.host.function.get_type().get_context();
        let ty = context.void_type().fn_type(&[context.ptr_type(AddressSpace::default()).into(); 3], false);
        let function = add_function(self.host.function, self.ir.function(), "tessel.thread", ty);
        self.outlined.push(function);
        let mut worker = Body::new(self.plan, self.host, function);
        let arguments: Vec<_> = function.get_param_iter().map(Val::of).collect();
        let (thread, shared) =
            (worker.ir.resize(worker.ir.load(worker.ir.int(32), arguments[1], PLAIN), worker.ir.int(64)), arguments[2]);
        let reload =
            |(at, value): (usize, &Val)| worker.ir.load(value.ty(), worker.word(shared, CAPTURED + at as i64), ALIGNED);
        let mut values = captured.iter().enumerate().map(reload).collect::<Vec<_>>().into_iter();
        worker.vars = self.vars.keys().copied().zip(values.by_ref()).collect();
        worker.inputs = values.by_ref().take(self.inputs.len()).collect();
        self.shared_arrays().into_iter().for_each(|array| worker.bases[array] = values.next());
        let [threads, scratch] = [(); 2].map(|()| values.next().expect("the team is captured last"));
        worker.place(true, worker.ir.offset(scratch, worker.ir.mul(thread, worker.block_bytes(true))));
        let errno = sets_errno(each).then(|| errno(&worker.ir));
        let before = errno.map(|errno| {
            let before = worker.ir.load_volatile(worker.ir.int(32), errno, PLAIN);
            worker.ir.store_volatile(worker.ir.int(32).zero(), errno, PLAIN);
            before
        });
        worker.steps(setup);
        worker.claim_all(each, claim, threads, worker.word(shared, NEXT_ITERATION));
        if let Some((errno, before)) = errno.zip(before) {
            worker.copy_errno(errno, worker.word(shared, ERRNO));
            worker.ir.store_volatile(before, errno, PLAIN);
        }
        worker.ir.finish(None);
        function
    }

    /// How much to claim next. Another thread may claim meanwhile, which only makes the share a little large.
    fn share(&self, each: &For, claim: Claim, threads: Val, counter: Val) -> Val {
        let (ir, most, granule) = (&self.ir, self.ir.i64(each.span.step), self.ir.i64(claim.granule));
        if claim.granule == each.span.step {
            return most;
        }
        // For `last + 1` iterations, the size of one of so many parts.
        let part = |last: Val, parts: Val| ir.add(ir.binary(Opcode::LLVMUDiv, last, parts), ir.i64(1));
        let mut last = self.int(&(each.span.upper.clone() - &each.span.lower));
        let parts = if claim.even {
            ir.mul(part(last, ir.mul(threads, most)), threads)
        } else {
            let left = ir.sub(last, ir.load_acquire(most.ty(), counter, ALIGNED));
            last = ir.intrinsic("llvm.smax", &[most.ty()], &[left, ir.i64(0)]);
            ir.sub(ir.add(threads, threads), ir.i64(1))
        };
        ir.intrinsic("llvm.smin", &[most.ty()], &[ir.mul(part(last, ir.mul(parts, granule)), granule), most])
    }

    fn claim_all(&mut self, each: &For, how: Claim, threads: Val, counter: Val) {
        let [claim, work, done] = [c"claim", c"work", c"done"].map(|name| self.ir.label(name));
        self.ir.jump(claim);
        self.ir.enter(claim);
        let share = self.share(each, how, threads, counter);
        self.vars.insert(how.length, share);
        let value = self.ir.add(self.int(&each.span.lower), self.ir.fetch_add(counter, share));
        self.ir.branch(self.ir.compare(IntPredicate::LLVMIntSLE, value, self.int(&each.span.upper)), work, done);
        self.ir.enter(work);
        self.vars.insert(each.span.var, value);
        self.steps(&each.body);
        self.ir.jump(claim);
        self.ir.enter(done);
    }

    /// Unordered calls all set the same value, so any thread's will do.
    fn copy_errno(&mut self, from: Val, to: Val) {
        let code = self.ir.load_acquire(self.ir.int(32), from, PLAIN);
        self.when(self.ir.compare(IntPredicate::LLVMIntNE, code, code.ty().zero()), |body| {
            body.ir.store_release(code, to, PLAIN)
        });
    }

    pub(super) fn wait_for(&self, cell: &Access, value: Val) {
        let ir = &self.ir;
        let [look, pause, ready] = [c"look", c"pause", c"ready"].map(|name| ir.label(name));
        let address = self.address(cell);
        ir.jump(look);
        ir.enter(look);
        ir.branch(
            ir.compare(IntPredicate::LLVMIntSGE, ir.load_acquire(value.ty(), address, ALIGNED), value),
            ready,
            pause,
        );
        ir.enter(pause);
        ir.call_c("sched_yield", ir.int(32), &[], 0);
        ir.jump(look);
        ir.enter(ready);
    }
}

pub(super) fn is_parallel(plan: &Program) -> bool {
    plan.steps.iter().any(|step| step.contains(&|step| matches!(step, Step::Parallel { .. })))
}

fn sets_errno(each: &For) -> bool {
    let calls = |step: &Step| matches!(step, Step::Define(_, Instruction::Evaluate(part)) if part.expr.has_calls());
    each.body.iter().any(|step| step.contains(&calls))
}
