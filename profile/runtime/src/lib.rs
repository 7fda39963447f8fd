//! The library behind `-tessel-profile-generate`.
//!
//! Every call of a nest counts itself in its thread's tally, and marks the thread as being in that nest. That takes a
//! few instructions and no call. A timer gives the thread's processor time to whichever nest is marked: see `clock`.
//! Only some calls come here, to show their sizes and to be timed: see `sampler`.

mod clock;
mod output;
mod sampler;
mod state;

use std::ffi::{CStr, c_char};
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;

use tessel_profile::abi::{Marker, Tally};

/// # Safety
/// As [`tessel_profile::abi::REGISTER`] says. The site's module stays loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __tessel_profile_register(site: *const c_char) {
    keeping_errno(|| {
        start();
        // SAFETY: by the caller's promise.
        state::lock().register(unsafe { CStr::from_ptr(site) });
    });
}

/// # Safety
/// As [`tessel_profile::abi::ENTER`] says. The tally and the marker are this thread's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __tessel_profile_enter(
    site: *const c_char,
    tally: &'static Tally,
    marker: &'static Marker,
    sizes: *const i64,
) -> i32 {
    let enter = || {
        start();
        // SAFETY: by the caller's promise.
        unsafe { state::enter(site, tally, marker, sizes) }
    };
    exclusively(marker, enter).is_some_and(|is_turn| is_turn).into()
}

/// # Safety
/// As [`tessel_profile::abi::LEAVE`] says. The tally and the marker are this thread's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __tessel_profile_leave(tally: &'static Tally, marker: &'static Marker) {
    let end = clock::wall();
    exclusively(marker, || state::leave(tally, marker, end));
    tally.timing.store(0, Relaxed);
}

/// A nest may run before its module's constructor.
fn start() {
    static START: Once = Once::new();
    START.call_once(|| {
        output::fix_path();
        clock::install_handler();
        state::follow_forks();
        // SAFETY: the function takes no arguments.
        unsafe { libc::atexit(finish) };
    });
}

extern "C" fn finish() {
    if let Some((nanoseconds, records)) = state::finish() {
        output::add(nanoseconds, records);
    }
}

fn exclusively<T>(marker: &Marker, work: impl FnOnce() -> T) -> Option<T> {
    if marker.is_busy.load(Relaxed) != 0 {
        return None;
    }
    marker.is_busy.store(1, Relaxed);
    let result = keeping_errno(work);
    marker.is_busy.store(0, Relaxed);
    Some(result)
}

fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: each thread has its own `errno`, which lives as long as the thread.
    unsafe {
        let errno = libc::__errno_location();
        let before = *errno;
        let result = work();
        *errno = before;
        result
    }
}
