//! Values and blocks as small handles, for reading a function.
//!
//! A handle is good for one run of the pass: Tessel only adds to the IR, and deletes nothing that it has read.

use std::ffi::c_void;
use std::fmt;

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
pub use inkwell::values::InstructionOpcode as Opcode;
use inkwell::values::{AsValueRef, BasicValueEnum, FunctionValue, InstructionValue};
use llvm_sys::LLVMTypeKind;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};

use crate::debug::Place;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub(crate) LLVMValueRef);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(crate) LLVMBasicBlockRef);

/// A value's type, as far as Tessel tells types apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Int(u32),
    F32,
    F64,
    /// In the default address space.
    Pointer,
    Void,
    Vector,
    Aggregate,
    Other,
}

#[repr(C)]
#[derive(Debug, Clone, Copy, Default)]
pub struct Flags {
    pub no_signed_wrap: bool,
    pub exact: bool,
    pub disjoint: bool,
    pub non_negative: bool,
    pub same_sign: bool,
    pub contract: bool,
    pub reassoc: bool,
    /// Volatile or atomic.
    pub ordered: bool,
}

/// What a call does besides giving its result.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effects {
    None,
    Errno,
    Other,
}

/// What a call does to the heap, if the language lets a compiler leave out a matching pair.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Allocator {
    None,
    Allocate,
    AllocateZeroed,
    /// Its first argument.
    Free,
}

/// The address `base + constant + sum(index * scale)`, in bytes.
pub struct Address {
    pub base: Value,
    pub constant: i64,
    pub terms: Vec<(Value, i64)>,
}

/// Calls a function of LLVM or the shim on handles.
macro_rules! ask {
    ($call:expr) => {
        // SAFETY: handles are live (see the module's comment), and the caller has checked each one's class.
        unsafe { $call }
    };
}

impl Value {
    pub fn of(value: impl AsValueRef) -> Self {
        Self(value.as_value_ref())
    }

    pub fn as_basic<'ctx>(self) -> BasicValueEnum<'ctx> {
        ask!(BasicValueEnum::new(self.0))
    }

    pub fn as_instruction<'ctx>(self) -> Option<InstructionValue<'ctx>> {
        (!ask!(LLVMIsAInstruction(self.0)).is_null()).then(|| ask!(InstructionValue::new(self.0)))
    }

    fn instruction<'ctx>(self) -> InstructionValue<'ctx> {
        self.as_instruction().expect("an instruction")
    }

    pub fn opcode(self) -> Option<Opcode> {
        self.as_instruction().map(InstructionValue::get_opcode)
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Option<Block> {
        self.as_instruction().map(|_| Block(ask!(LLVMGetInstructionParent(self.0))))
    }

    pub fn place(self) -> Option<Place> {
        self.as_instruction().and_then(Place::of).filter(|place| place.line() > 0)
    }

    /// An instruction that stands for this one in the source. A phi or a merged store has no line of its own,
    /// so that is its operand with the latest line, or else the end of its block.
    pub fn with_line(self) -> Value {
        if self.place().is_some() {
            return self;
        }
        let placed =
            self.operands().into_iter().filter_map(|operand| Some((operand.place()?.in_user_code()?, operand)));
        let latest = placed.max_by_key(|(place, _)| place.line()).map(|(_, operand)| operand);
        latest.or(self.block().map(Block::terminator)).unwrap_or(self)
    }

    pub fn kind(self) -> Kind {
        let ty = ask!(LLVMTypeOf(self.0));
        match ask!(LLVMGetTypeKind(ty)) {
            LLVMTypeKind::LLVMIntegerTypeKind => Kind::Int(ask!(LLVMGetIntTypeWidth(ty))),
            LLVMTypeKind::LLVMFloatTypeKind => Kind::F32,
            LLVMTypeKind::LLVMDoubleTypeKind => Kind::F64,
            LLVMTypeKind::LLVMPointerTypeKind if ask!(LLVMGetPointerAddressSpace(ty)) == 0 => Kind::Pointer,
            LLVMTypeKind::LLVMVoidTypeKind => Kind::Void,
            LLVMTypeKind::LLVMVectorTypeKind | LLVMTypeKind::LLVMScalableVectorTypeKind => Kind::Vector,
            LLVMTypeKind::LLVMStructTypeKind | LLVMTypeKind::LLVMArrayTypeKind => Kind::Aggregate,
            _ => Kind::Other,
        }
    }

    /// The type as LLVM prints it.
    pub fn type_name(self) -> String {
        self.as_basic().get_type().print_to_string().to_string()
    }

    /// An instruction's operands; for a call, its arguments.
    pub fn operands(self) -> Vec<Value> {
        let count = match self.opcode() {
            None => 0,
            Some(Opcode::Call | Opcode::Invoke) => ask!(LLVMGetNumArgOperands(self.0)),
            Some(_) => ask!(LLVMGetNumOperands(self.0)) as u32,
        };
        (0..count).map(|at| Self(ask!(LLVMGetOperand(self.0, at)))).collect()
    }

    pub fn operand(self, at: u32) -> Value {
        assert!(at < self.instruction().get_num_operands(), "operand {at}");
        Self(ask!(LLVMGetOperand(self.0, at)))
    }

    /// The instructions that use this argument or instruction, once for each use.
    pub fn users(self) -> impl Iterator<Item = Value> {
        (!self.is_constant()).then(|| self.all_users()).into_iter().flatten()
    }

    /// The instructions that call this function.
    pub fn callers(self) -> impl Iterator<Item = Value> {
        self.all_users().filter(move |user| user.callee().is_some_and(|callee| Self::of(callee) == self))
    }

    fn all_users(self) -> impl Iterator<Item = Value> {
        let present = |edge: llvm_sys::prelude::LLVMUseRef| (!edge.is_null()).then_some(edge);
        std::iter::successors(present(ask!(LLVMGetFirstUse(self.0))), move |&edge| present(ask!(LLVMGetNextUse(edge))))
            .map(|edge| Self(ask!(LLVMGetUser(edge))))
    }

    /// A phi's values, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        assert!(self.is(Opcode::Phi), "a phi");
        let pair = |at| (Self(ask!(LLVMGetIncomingValue(self.0, at))), Block(ask!(LLVMGetIncomingBlock(self.0, at))));
        (0..ask!(LLVMCountIncoming(self.0))).map(pair).collect()
    }

    pub fn incoming_from(self, block: Block) -> Value {
        self.incoming().into_iter().find(|edge| edge.1 == block).expect("an edge from a predecessor").0
    }

    /// A switch's cases, without its default.
    pub fn cases(self) -> Vec<(Value, Block)> {
        assert!(self.is(Opcode::Switch), "a switch");
        let targets = self.block().expect("an instruction").successors().into_iter().enumerate().skip(1);
        targets.map(|(at, target)| (Self(ask!(LLVMGetSwitchCaseValue(self.0, at as u32))), target)).collect()
    }

    /// The condition of a branch that has one, or the value that a switch tests.
    pub fn condition(self) -> Option<Value> {
        match self.opcode()? {
            Opcode::Br if ask!(LLVMIsConditional(self.0)) != 0 => Some(Self(ask!(LLVMGetCondition(self.0)))),
            Opcode::Switch => Some(self.operand(0)),
            _ => None,
        }
    }

    /// Globals count as constants.
    pub fn is_constant(self) -> bool {
        ask!(LLVMIsConstant(self.0)) != 0
    }

    /// Whether this is a global that nothing may write.
    pub fn is_read_only(self) -> bool {
        !ask!(LLVMIsAGlobalVariable(self.0)).is_null() && ask!(LLVMIsGlobalConstant(self.0)) != 0
    }

    pub fn is_null(self) -> bool {
        ask!(LLVMIsNull(self.0)) != 0
    }

    /// `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        ask!(LLVMIsUndef(self.0)) != 0
    }

    /// A constant of at most 64 bits, sign-extended.
    pub fn as_int(self) -> Option<i64> {
        let fits = !ask!(LLVMIsAConstantInt(self.0)).is_null() && matches!(self.kind(), Kind::Int(..=64));
        fits.then(|| ask!(LLVMConstIntGetSExtValue(self.0)))
    }

    /// The bits of an integer or floating-point constant, zero-extended.
    pub fn as_bits(self) -> Option<u64> {
        let width = match self.kind() {
            Kind::Int(..=64) => return self.as_int().map(|_| ask!(LLVMConstIntGetZExtValue(self.0))),
            _ if ask!(LLVMIsAConstantFP(self.0)).is_null() => return None,
            Kind::F32 => 32,
            Kind::F64 => 64,
            _ => return None,
        };
        Self(ask!(LLVMConstBitCast(self.0, LLVMIntTypeInContext(LLVMGetValueContext(self.0), width)))).as_bits()
    }

    pub fn flags(self) -> Flags {
        let mut flags = Flags::default();
        ask!(tessel_flags(self.0, &mut flags));
        flags
    }

    pub fn int_predicate(self) -> Option<IntPredicate> {
        self.as_instruction()?.get_icmp_predicate()
    }

    /// The number of an `fcmp`'s predicate.
    pub fn float_predicate(self) -> u8 {
        assert!(self.is(Opcode::FCmp), "an fcmp");
        ask!(LLVMGetFCmpPredicate(self.0)) as u8
    }

    /// The alignment of a load or a store.
    pub fn alignment(self) -> u32 {
        self.instruction().get_alignment().unwrap_or(1)
    }

    /// The alignment that a call promises for a pointer argument.
    pub fn argument_alignment(self, argument: u32) -> u32 {
        assert!(self.is(Opcode::Call), "a call");
        let attribute = ask!(LLVMGetCallSiteEnumAttribute(self.0, argument + 1, attribute_kind("align")));
        if attribute.is_null() { 1 } else { ask!(LLVMGetEnumAttributeValue(attribute)) as u32 }
    }

    /// The field that an `extractvalue` takes, if it goes one level deep.
    pub fn field(self) -> Option<u32> {
        let indices = self.is(Opcode::ExtractValue).then(|| self.instruction().get_indices())?;
        (indices.len() == 1).then(|| indices[0])
    }

    /// The parts of a `getelementptr`, an instruction or a constant, in `function`'s data layout.
    pub fn address(self, function: FunctionValue) -> Option<Address> {
        let room = self.operands().len();
        let (mut indices, mut scales, mut constant) = (vec![std::ptr::null_mut(); room], vec![0; room], 0);
        if self.as_instruction().is_none() && ask!(LLVMIsAConstantExpr(self.0)).is_null() {
            return None;
        }
        if room == 0 && (1..ask!(LLVMGetNumOperands(self.0))).any(|at| self.part(at as u32).as_int().is_none()) {
            return None;
        }
        let (host, into) = (function.as_value_ref(), indices.as_mut_ptr());
        let count = ask!(tessel_address_terms(self.0, host, into, scales.as_mut_ptr(), &mut constant));
        let terms = indices.into_iter().map(Self).zip(scales).take(usize::try_from(count).ok()?).collect();
        Some(Address { base: self.part(0), constant, terms })
    }

    /// An operand of an instruction or of a constant expression.
    fn part(self, at: u32) -> Value {
        Self(ask!(LLVMGetOperand(self.0, at)))
    }

    /// The function that a direct call calls.
    pub fn callee<'ctx>(self) -> Option<FunctionValue<'ctx>> {
        if !matches!(self.opcode()?, Opcode::Call | Opcode::Invoke) {
            return None;
        }
        let callee = ask!(LLVMIsAFunction(LLVMGetCalledValue(self.0)));
        let matches = !callee.is_null() && ask!(LLVMGlobalGetValueType(callee) == LLVMGetCalledFunctionType(self.0));
        matches.then(|| ask!(FunctionValue::new(callee)))?
    }

    /// The callee's symbol; for an intrinsic, without the suffixes for its types.
    pub fn callee_name(self) -> Option<String> {
        let callee = self.callee()?;
        let name = callee.get_name().to_string_lossy();
        let is_type =
            |part: &&str| part.starts_with(['i', 'f', 'p', 'v']) && part[1..].starts_with(|c: char| c.is_ascii_digit());
        Some(match callee.get_intrinsic_id() {
            0 => name.into_owned(),
            _ => name.split('.').take_while(|part| !is_type(part)).collect::<Vec<_>>().join("."),
        })
    }

    pub fn effects(self) -> Effects {
        assert!(matches!(self.opcode(), Some(Opcode::Call | Opcode::Invoke)), "a call");
        ask!(tessel_call_effects(self.0))
    }

    /// Whether a call is to a function from elsewhere that may be taken for the C library's, and throws nothing.
    pub fn calls_library(self) -> bool {
        ask!(tessel_calls_library(self.0))
    }

    pub fn may_write_memory(self) -> bool {
        ask!(tessel_may_write_memory(self.instruction().as_value_ref()))
    }

    /// The size of the struct that a `getelementptr` picks from an array of them.
    pub fn record_size(self) -> Option<i64> {
        self.is(Opcode::GetElementPtr).then(|| ask!(tessel_record_size(self.0))).filter(|&size| size > 0)
    }

    pub fn allocator(self) -> Allocator {
        ask!(tessel_allocator(self.0))
    }

    /// The arguments of an allocation whose product is its size in bytes.
    pub fn allocated_size(self) -> Vec<Value> {
        assert_eq!(self.allocator(), Allocator::AllocateZeroed, "an allocation that states its size");
        let mut positions = [-1; 2];
        ask!(tessel_allocated_size(self.0, &mut positions));
        positions.into_iter().filter_map(|at| Some(self.operand(u32::try_from(at).ok()?))).collect()
    }

    /// Whether this instruction may run where the program would not have run it.
    pub fn is_speculatable(self) -> bool {
        ask!(tessel_is_speculatable(self.instruction().as_value_ref()))
    }

    /// Whether two instructions differ in their operands at most.
    pub fn is_same_operation(self, other: Value) -> bool {
        ask!(tessel_is_same_operation(self.instruction().as_value_ref(), other.instruction().as_value_ref()))
            && self.callee() == other.callee()
    }

    /// Whether two pointers are known to point into different objects.
    pub fn is_distinct_from(self, other: Value) -> bool {
        ask!(tessel_are_distinct_objects(self.0, other.0))
    }

    /// The name in the IR, which most hosts leave empty.
    pub fn name(self) -> String {
        let mut length = 0;
        let start = ask!(LLVMGetValueName2(self.0, &mut length));
        text(start.cast(), length)
    }

    /// The source variables that hold this value, by the debug information.
    pub fn variable_names(self) -> Vec<String> {
        if self.is_constant() {
            Vec::new()
        } else {
            texts(|take, sink| ask!(tessel_variable_names(self.0, take, sink)))
        }
    }

    /// The names of the loop hints on a latch's branch.
    pub fn loop_hints(self) -> Vec<String> {
        texts(|take, sink| ask!(tessel_loop_hints(self.instruction().as_value_ref(), take, sink)))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let printed = ask!(LLVMPrintValueToString(self.0));
        let result = out.write_str(ask!(std::ffi::CStr::from_ptr(printed)).to_string_lossy().trim());
        ask!(LLVMDisposeMessage(printed));
        result
    }
}

impl Block {
    pub fn of(block: BasicBlock) -> Self {
        Self(block.as_mut_ptr())
    }

    pub fn as_basic<'ctx>(self) -> BasicBlock<'ctx> {
        ask!(BasicBlock::new(self.0)).expect("a block")
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        let present = |value: LLVMValueRef| (!value.is_null()).then_some(Value(value));
        let first = present(ask!(LLVMGetFirstInstruction(self.0)));
        std::iter::successors(first, move |value| present(ask!(LLVMGetNextInstruction(value.0))))
    }

    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions().take_while(|value| value.is(Opcode::Phi))
    }

    pub fn terminator(self) -> Value {
        Value::of(self.as_basic().get_terminator().expect("a finished block"))
    }

    /// In the order of the terminator: the target for true first, or a switch's default.
    pub fn successors(self) -> Vec<Block> {
        let terminator = self.terminator().0;
        (0..ask!(LLVMGetNumSuccessors(terminator))).map(|at| Self(ask!(LLVMGetSuccessor(terminator, at)))).collect()
    }
}

/// Whether a function has the attribute that the IR spells `name`.
pub fn has_attribute(function: FunctionValue, name: &str) -> bool {
    let kind = attribute_kind(name);
    kind != 0 && function.get_enum_attribute(inkwell::attributes::AttributeLoc::Function, kind).is_some()
}

/// The strings that `__attribute__((annotate(..)))` put on a function.
pub fn annotations(function: FunctionValue) -> Vec<String> {
    texts(|take, sink| ask!(tessel_annotations(function.as_value_ref(), take, sink)))
}

/// A symbol as its language spells it.
pub fn demangle(symbol: &str) -> String {
    texts(|take, sink| ask!(tessel_demangle(symbol.as_ptr(), symbol.len(), take, sink))).concat()
}

pub fn calls_returns_twice(function: FunctionValue) -> bool {
    ask!(tessel_calls_returns_twice(function.as_value_ref()))
}

/// The width of a pointer in the default address space.
pub fn pointer_bits(function: FunctionValue) -> u32 {
    use llvm_sys::target::{LLVMGetModuleDataLayout, LLVMPointerSize};
    8 * ask!(LLVMPointerSize(LLVMGetModuleDataLayout(LLVMGetGlobalParent(function.as_value_ref()))))
}

fn attribute_kind(name: &str) -> u32 {
    inkwell::attributes::Attribute::get_named_enum_kind_id(name)
}

type TakeText = unsafe extern "C" fn(*mut c_void, *const u8, usize);

fn text(start: *const u8, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    // SAFETY: LLVM gives each string with its length.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start, length) }).into_owned()
}

fn texts(source: impl FnOnce(TakeText, *mut c_void)) -> Vec<String> {
    unsafe extern "C" fn take(sink: *mut c_void, start: *const u8, length: usize) {
        // SAFETY: the sink is the vector below, which nothing else uses meanwhile.
        unsafe { &mut *sink.cast::<Vec<String>>() }.push(text(start, length));
    }
    let mut all: Vec<String> = Vec::new();
    source(take, (&raw mut all).cast());
    all
}

unsafe extern "C" {
    fn tessel_loop_hints(branch: LLVMValueRef, take: TakeText, sink: *mut c_void);
    fn tessel_annotations(function: LLVMValueRef, take: TakeText, sink: *mut c_void);
    fn tessel_variable_names(value: LLVMValueRef, take: TakeText, sink: *mut c_void);
    fn tessel_demangle(symbol: *const u8, length: usize, take: TakeText, sink: *mut c_void);
    fn tessel_flags(value: LLVMValueRef, flags: *mut Flags);
    fn tessel_address_terms(
        address: LLVMValueRef,
        function: LLVMValueRef,
        indices: *mut LLVMValueRef,
        scales: *mut i64,
        constant: *mut i64,
    ) -> i32;
    fn tessel_call_effects(call: LLVMValueRef) -> Effects;
    fn tessel_calls_library(value: LLVMValueRef) -> bool;
    fn tessel_may_write_memory(value: LLVMValueRef) -> bool;
    fn tessel_record_size(address: LLVMValueRef) -> i64;
    fn tessel_allocator(value: LLVMValueRef) -> Allocator;
    fn tessel_allocated_size(call: LLVMValueRef, positions: *mut [i32; 2]);
    fn tessel_is_speculatable(value: LLVMValueRef) -> bool;
    fn tessel_is_same_operation(a: LLVMValueRef, b: LLVMValueRef) -> bool;
    fn tessel_calls_returns_twice(function: LLVMValueRef) -> bool;
    fn tessel_are_distinct_objects(a: LLVMValueRef, b: LLVMValueRef) -> bool;
}
