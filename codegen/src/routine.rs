//! Small support functions that are written into the user's module, so that new code needs no run-time library.
//!
//! They are written here with variables, `when` and `repeat_while`, and put into SSA form when they are finished.

use std::ops::Deref;

use inkwell::types::FunctionType;
use inkwell::values::FunctionValue;
use tessel_llvm::edit;
use tessel_llvm::emit::{Emitter, IntPredicate, Touch, Ty, Val};
use tessel_llvm::plugin::module_of;

use crate::functions;
use crate::platform::Triple;

/// A support function under construction.
pub(crate) struct Routine<'ctx>(Emitter<'ctx>);

/// A place that holds one value: a local variable, or a field in memory.
#[derive(Clone, Copy)]
pub(crate) struct Cell<'a, 'ctx> {
    ir: &'a Emitter<'ctx>,
    ty: Ty,
    address: Val,
}

/// The support function of this name that suits `host`. `write` gives it its body, unless the module has it already.
pub(crate) fn shared<'ctx>(
    host: FunctionValue<'ctx>,
    name: &str,
    ty: FunctionType<'ctx>,
    write: impl FnOnce(&Routine<'ctx>),
) -> FunctionValue<'ctx> {
    let name = format!("{name}.{:016x}", functions::heritage(host));
    module_of(host).get_function(&name).unwrap_or_else(|| {
        let function = functions::add(host, &name, ty);
        // Link-time optimization runs the pass again, and must not have fitted the function to its callers by then.
        edit::keep_intact(function);
        define(function, write);
        function
    })
}

/// Gives a function its body.
pub(crate) fn define<'ctx>(function: FunctionValue<'ctx>, write: impl FnOnce(&Routine<'ctx>)) {
    if Triple::of(function).is_for(&["aarch64", "arm64"]) {
        // Those would be calls into the compiler's library.
        functions::add_features(function, "-outline-atomics");
    }
    write(&Routine(Emitter::new(function)));
    edit::promote_variables(function);
}

impl<'ctx> Deref for Routine<'ctx> {
    type Target = Emitter<'ctx>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Methods that compare two integers or pointers.
macro_rules! comparisons {
    ($($name:ident = $predicate:ident;)*) => {$(
        pub fn $name(&self, a: Val, b: Val) -> Val {
            self.compare(IntPredicate::$predicate, a, b)
        }
    )*};
}

impl<'ctx> Routine<'ctx> {
    comparisons! {
        equal = LLVMIntEQ;
        differ = LLVMIntNE;
        less = LLVMIntSLT;
        at_most = LLVMIntSLE;
    }

    pub fn is_zero(&self, value: Val) -> Val {
        self.equal(value, value.ty().zero())
    }

    pub fn is_set(&self, value: Val) -> Val {
        self.differ(value, value.ty().zero())
    }

    pub fn min(&self, a: Val, b: Val) -> Val {
        self.select(self.less(a, b), a, b)
    }

    pub fn max(&self, a: Val, b: Val) -> Val {
        self.select(self.less(a, b), b, a)
    }

    pub fn truth(&self, value: bool) -> Val {
        self.int(1).constant(value.into())
    }

    pub fn argument(&self, index: u32) -> Val {
        Val::of(self.function().get_nth_param(index).expect("the routine has this parameter"))
    }

    pub fn variable(&self, first: Val) -> Cell<'_, 'ctx> {
        let variable = self.cell(first.ty(), self.slot(first.ty(), 1, 8));
        variable.set(first);
        variable
    }

    pub fn cell(&self, ty: Ty, address: Val) -> Cell<'_, 'ctx> {
        Cell { ir: self, ty, address }
    }

    /// The element `index` of an array whose elements are `stride` bytes apart.
    pub fn element(&self, array: Val, index: Val, stride: i64) -> Val {
        self.offset(array, self.mul(index, self.i64(stride)))
    }

    pub fn when(&self, test: Val, then: impl FnOnce()) {
        let [taken, after] = [c"then", c"endif"].map(|name| self.label(name));
        self.branch(test, taken, after);
        self.enter(taken);
        then();
        self.jump(after);
        self.enter(after);
    }

    pub fn return_if(&self, test: Val, result: Option<Val>) {
        let [taken, after] = [c"return", c"endif"].map(|name| self.label(name));
        self.branch(test, taken, after);
        self.enter(taken);
        self.finish(result);
        self.enter(after);
    }

    /// A loop that LLVM neither unrolls nor vectorizes.
    pub fn repeat_while(&self, test: impl FnOnce() -> Val, iteration: impl FnOnce()) {
        let [header, body, after] = [c"while", c"do", c"endwhile"].map(|name| self.label(name));
        self.jump(header);
        self.enter(header);
        self.branch(test(), body, after);
        self.enter(body);
        iteration();
        self.close_loop(self.jump_back(header));
        self.enter(after);
    }

    /// A loop over `start..end`.
    pub fn for_each(&self, start: Val, end: Val, iteration: impl FnOnce(Val)) {
        let counter = self.variable(start);
        self.repeat_while(
            || self.less(counter.get(), end),
            || {
                iteration(counter.get());
                counter.add(self.i64(1));
            },
        );
    }
}

impl Cell<'_, '_> {
    const TOUCH: Touch = Touch { align: 4, scopes: None };

    pub fn get(self) -> Val {
        self.ir.load(self.ty, self.address, Self::TOUCH)
    }

    pub fn set(self, value: Val) {
        self.ir.store(value, self.address, Self::TOUCH);
    }

    pub fn add(self, step: Val) {
        self.set(self.ir.add(self.get(), step));
    }
}
