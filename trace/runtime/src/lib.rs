//! The functions that the hooks of `-tessel-trace` call.
//!
//! A traced call of a SCoP runs both ways on the same memory: the generated code runs and its stores are logged, the
//! log is undone, and the original nest runs with its loads and stores logged. A call that is not traced runs the
//! original alone. One call of a nest is traced at a time, so every store of the generated code belongs to it,
//! whichever thread makes it.
//!
//! ```text
//! SCoP:          enter  (scratch | write)*  rewind  (access | pointer | overwrite)*  leave
//! refused nest:  watch                              access*                          leave
//! ```

mod output;
mod recorder;
mod recording;
mod shadow;

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicPtr, Ordering};

use recorder::Recorder;
use recording::{Cells, Use};

// SAFETY: the loader calls each entry of this section as a C function.
#[unsafe(link_section = ".init_array")]
#[used]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        // SAFETY: a program has one thread while it is loaded. One that opens its first traced library later must
        // not use the environment meanwhile, as for any library whose constructor calls `setenv`.
        keeping_errno(|| unsafe { output::begin() });
    }
    at_load
};

/// A variable that the compiler emits for each nest.
#[repr(C)]
pub struct Nest {
    /// Null at first, and never freed.
    recorder: AtomicPtr<Recorder>,
    description: *const c_char,
}

impl Nest {
    fn known_recorder(&self) -> Option<&'static Recorder> {
        // SAFETY: the pointer is null, or a box that `recorder` has leaked.
        unsafe { self.recorder.load(Ordering::Acquire).as_ref() }
    }

    #[inline]
    fn access(&self, cells: Cells, purpose: Use) {
        if let Some(recorder) = self.known_recorder().filter(|recorder| recorder.follows_this_thread()) {
            keeping_errno(|| recorder.access(cells, purpose));
        }
    }

    fn recorder(&self) -> &'static Recorder {
        self.known_recorder().unwrap_or_else(|| {
            // SAFETY: the compiler emits the description with a NUL at its end.
            let description = unsafe { CStr::from_ptr(self.description) }.to_string_lossy().into_owned();
            let new = Box::into_raw(Box::new(Recorder::new(description)));
            // If another thread was first, `new` stays unused.
            let _ = self.recorder.compare_exchange(std::ptr::null_mut(), new, Ordering::AcqRel, Ordering::Acquire);
            self.recorder()
        })
    }
}

/// Locks and files change `errno`, which the nest may have set.
fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        safe fn __errno_location() -> *mut c_int;
    }
    // SAFETY: the C library gives the address of this thread's `errno`.
    let saved = unsafe { *__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *__errno_location() = saved };
    result
}

/// The guard has passed. Tells whether to trace this call, and so to run the generated code.
///
/// # Safety
/// `arguments` points to `count` words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessel_trace_enter(nest: &Nest, arguments: *const u64, count: usize) -> bool {
    // SAFETY: see above.
    let arguments = unsafe { std::slice::from_raw_parts(arguments, count) };
    keeping_errno(|| nest.recorder().enter(arguments))
}

/// The generated code owns these bytes, so its stores to them are neither logged nor undone.
#[unsafe(no_mangle)]
pub extern "C" fn tessel_trace_scratch(nest: &Nest, start: *const u8, bytes: usize) {
    keeping_errno(|| nest.recorder().scratch(start.addr()..start.addr().saturating_add(bytes)));
}

/// The generated code is about to store `bytes` bytes, in cells of `cell` bytes.
///
/// # Safety
/// The bytes can be read and written until [`tessel_trace_leave`], unless they are scratch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessel_trace_write(nest: &Nest, site: u32, start: *mut u8, bytes: usize, cell: usize) {
    // SAFETY: see above.
    let cells = unsafe { Cells::new(site, start, bytes, cell) };
    keeping_errno(|| nest.recorder().write(cells));
}

/// The generated code has returned `ran`. Undoes its stores if it can, and otherwise tells that they stand.
#[unsafe(no_mangle)]
pub extern "C" fn tessel_trace_rewind(nest: &Nest, ran: bool) -> bool {
    keeping_errno(|| nest.recorder().rewind(ran))
}

/// A nest that has no generated code starts.
#[unsafe(no_mangle)]
pub extern "C" fn tessel_trace_watch(nest: &Nest) {
    keeping_errno(|| nest.recorder().watch());
}

/// The original nest is about to load `bytes` bytes, in cells of `cell` bytes, or to make a store that is not compared.
///
/// # Safety
/// The bytes can be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessel_trace_access(nest: &Nest, site: u32, start: *mut u8, bytes: usize, cell: usize) {
    // SAFETY: see above.
    nest.access(unsafe { Cells::new(site, start, bytes, cell) }, Use::Plain);
}

/// As [`tessel_trace_access`], for the load of what may be the start of a row.
///
/// # Safety
/// The bytes can be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessel_trace_pointer(nest: &Nest, site: u32, start: *mut u8, bytes: usize, cell: usize) {
    // SAFETY: see above.
    nest.access(unsafe { Cells::new(site, start, bytes, cell) }, Use::Pointer);
}

/// The original nest is about to store to cells that the generated code must leave with the same bits.
///
/// # Safety
/// The bytes can be read until [`tessel_trace_leave`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessel_trace_overwrite(nest: &Nest, site: u32, start: *mut u8, bytes: usize, cell: usize) {
    // SAFETY: see above.
    nest.access(unsafe { Cells::new(site, start, bytes, cell) }, Use::Store);
}

/// Control has left the original nest, or has gone around it.
#[unsafe(no_mangle)]
pub extern "C" fn tessel_trace_leave(nest: &Nest) {
    if let Some(recorder) = nest.known_recorder().filter(|recorder| recorder.follows_this_thread()) {
        keeping_errno(|| recorder.leave());
    }
}

/// A test of the guard has failed.
///
/// # Safety
/// `reason` ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessel_trace_refuse(nest: &Nest, reason: *const c_char) {
    // SAFETY: see above.
    let reason = unsafe { CStr::from_ptr(reason) };
    keeping_errno(|| nest.recorder().refuse(&reason.to_string_lossy()));
}

/// The program exits, or the nest's library is unloaded.
#[unsafe(no_mangle)]
pub extern "C" fn tessel_trace_finish(nest: &Nest) {
    // The linker takes from an archive only what is referred to.
    std::hint::black_box(&AT_LOAD);
    nest.recorder().finish();
}
