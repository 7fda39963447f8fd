//! Places in the source, and debug information for new functions.

use std::ffi::{c_char, c_uint, c_void};
use std::path::PathBuf;
use std::ptr::{NonNull, null_mut};

use inkwell::builder::Builder;
use inkwell::values::{AsValueRef, FunctionValue, InstructionValue};
use llvm_sys::LLVMOpaqueMetadata;
use llvm_sys::core::LLVMSetCurrentDebugLocation2;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};

/// Parts of the paths under which libraries keep the code that compilers inline.
const LIBRARIES: &[&str] = &[
    "/usr/include/",
    "/usr/local/include/",
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/rustc/",
    "/rust/deps/",
    "/rustlib/",
];

/// A `DILocation`. It lives as long as its LLVM context, whatever becomes of the instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place(NonNull<LLVMOpaqueMetadata>);

impl Place {
    pub fn of(instruction: InstructionValue) -> Option<Self> {
        // SAFETY: the instruction is live, and its location is null or a DILocation.
        unsafe { Self::from_raw(LLVMInstructionGetDebugLoc(instruction.as_value_ref())) }
    }

    /// # Safety
    /// `location` is null or a `DILocation`.
    pub unsafe fn from_raw(location: LLVMMetadataRef) -> Option<Self> {
        NonNull::new(location).map(Self)
    }

    pub fn as_raw(self) -> LLVMMetadataRef {
        self.0.as_ptr()
    }

    pub fn line(self) -> u32 {
        // SAFETY: this is a DILocation.
        unsafe { LLVMDILocationGetLine(self.as_raw()) }
    }

    pub fn column(self) -> u32 {
        // SAFETY: this is a DILocation.
        unsafe { LLVMDILocationGetColumn(self.as_raw()) }
    }

    /// The file's name, under the directory of the compilation if it is relative.
    pub fn file(self) -> PathBuf {
        // SAFETY: this is a DILocation, which always has a scope.
        let file = unsafe { LLVMDIScopeGetFile(LLVMDILocationGetScope(self.as_raw())) };
        let text = |get: unsafe extern "C" fn(LLVMMetadataRef, *mut c_uint) -> *const c_char| {
            let mut length = 0;
            // SAFETY: `file` is a DIFile, and LLVM gives each of its strings with a length.
            unsafe {
                let start = if file.is_null() { std::ptr::null() } else { get(file, &mut length) };
                let bytes = if length == 0 { &[] } else { std::slice::from_raw_parts(start.cast(), length as usize) };
                String::from_utf8_lossy(bytes).into_owned()
            }
        };
        PathBuf::from(text(LLVMDIFileGetDirectory)).join(text(LLVMDIFileGetFilename))
    }

    /// The source's name for the function around this place.
    pub fn function(self) -> String {
        let mut length = 0;
        // SAFETY: this is a DILocation, and the shim gives a non-null string with its length.
        let name = unsafe { std::slice::from_raw_parts(tessel_function_name(self.as_raw(), &mut length), length) };
        String::from_utf8_lossy(name).into_owned()
    }

    /// The innermost frame that is the user's own code. In a function that is a published crate's altogether, it is the
    /// innermost frame of that crate. There is none in a function of the system's libraries.
    pub fn in_user_code(self) -> Option<Place> {
        let is_system = |frame: &Place| LIBRARIES.iter().any(|part| frame.file().to_string_lossy().contains(part));
        let frames = || self.frames().filter(|frame| frame.line() > 0 && !is_system(frame));
        let outermost = frames().last()?.published_crate();
        let own = frames().find(|frame| frame.published_crate().is_none());
        own.or_else(|| frames().find(|frame| frame.published_crate() == outermost))
    }

    /// The `NAME-VERSION` in a path under Cargo's `registry/src/INDEX/`.
    fn published_crate(self) -> Option<String> {
        let file = self.file();
        Some(file.to_string_lossy().split_once("/registry/src/")?.1.split('/').nth(1)?.to_owned())
    }

    /// The place to show the user: in their own code where there is one, and otherwise this one.
    pub fn shown(self) -> Place {
        self.in_user_code().unwrap_or(self)
    }

    /// This place, then the calls through which it was inlined, innermost first.
    pub fn frames(self) -> impl Iterator<Item = Place> {
        // SAFETY: a DILocation is inlined at null or at another DILocation.
        std::iter::successors(Some(self), |place| unsafe { Self::from_raw(LLVMDILocationGetInlinedAt(place.as_raw())) })
    }
}

/// The source's variables that somewhere hold an instruction's value plus a constant, each with that constant.
pub fn variables_near(instruction: InstructionValue) -> Vec<(String, i64)> {
    unsafe extern "C" fn take(sink: *mut c_void, name: *const u8, length: usize, offset: i64) {
        // SAFETY: the sink is the vector below, and the shim gives a name that is not empty with its length.
        let (all, name) =
            unsafe { (&mut *sink.cast::<Vec<(String, i64)>>(), std::slice::from_raw_parts(name, length)) };
        all.push((String::from_utf8_lossy(name).into_owned(), offset));
    }
    let mut all: Vec<(String, i64)> = Vec::new();
    // SAFETY: the instruction is live, and nothing else uses the vector meanwhile.
    unsafe { tessel_variables_near(instruction.as_value_ref(), take, (&raw mut all).cast()) };
    all
}

/// Gives a new function an artificial `DISubprogram`, if its host has one.
pub fn add_subprogram(function: FunctionValue, host: FunctionValue) {
    // SAFETY: both functions are live.
    unsafe { tessel_add_subprogram(function.as_value_ref(), host.as_value_ref()) }
}

/// Makes what `builder` builds next, in a function that went through [`add_subprogram`], stand at the place of
/// `source`, an instruction of the host. With no source it stands at line 0, which is enough for a call.
pub fn locate(builder: &Builder, function: FunctionValue, source: Option<InstructionValue>) {
    let place = source.and_then(Place::of).map_or(null_mut(), Place::as_raw);
    // SAFETY: the place is null or a DILocation, and so is the shim's result.
    unsafe { LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), tessel_location_in(function.as_value_ref(), place)) }
}

/// Makes a `void ()` function run when the program exits or its library is unloaded.
pub fn run_at_exit(function: FunctionValue) {
    // SAFETY: the function is live and in a module.
    unsafe { tessel_run_unasked(function.as_value_ref(), true) }
}

/// Makes a `void ()` function run when the program starts or its library is loaded.
pub fn run_at_start(function: FunctionValue) {
    // SAFETY: the function is live and in a module.
    unsafe { tessel_run_unasked(function.as_value_ref(), false) }
}

type TakeVariable = unsafe extern "C" fn(*mut c_void, *const u8, usize, i64);

unsafe extern "C" {
    fn tessel_variables_near(value: LLVMValueRef, take: TakeVariable, sink: *mut c_void);
    fn tessel_add_subprogram(function: LLVMValueRef, host: LLVMValueRef);
    fn tessel_location_in(function: LLVMValueRef, place: LLVMMetadataRef) -> LLVMMetadataRef;
    fn tessel_function_name(place: LLVMMetadataRef, length: *mut usize) -> *const u8;
    fn tessel_run_unasked(function: LLVMValueRef, at_exit: bool);
}
