//! What the instrumented code and the run-time library agree on. Each thread has its own [`Marker`] and tallies.

use std::sync::atomic::{AtomicPtr, AtomicU64};

/// `void (site)`, for each site when its module is loaded. A site is a [`crate::Site`] in JSON, as a C string.
pub const REGISTER: &str = "__tessel_profile_register";
/// `i32 (site, tally, marker, sizes or null)`, for a sampled call. It says whether it is the original's turn.
pub const ENTER: &str = "__tessel_profile_enter";
/// `void (tally, marker)`, after a call that is being timed.
pub const LEAVE: &str = "__tessel_profile_leave";
/// The thread-local [`Marker`], which every module defines weakly.
pub const MARKER: &str = "__tessel_profile_marker";

pub const ARCHIVE: &str = "libtessel_profile_rt.a";

#[repr(C)]
pub struct Marker {
    /// The tally of the innermost nest that the thread is in, or null.
    pub current: AtomicPtr<Tally>,
    /// The index of the version of new code that was entered last.
    pub version: AtomicU64,
    /// The thread's processor time, as far as it has been given to a nest or to none.
    pub charged_until: AtomicU64,
    pub has_timer: AtomicU64,
    /// The thread is in the run-time library, which a nest in a signal handler or an allocator must not enter again.
    pub is_busy: AtomicU64,
}

/// What one thread has counted of one site. A counter for each of the site's outcomes follows it.
#[repr(C)]
pub struct Tally {
    pub calls: AtomicU64,
    /// From this many calls on, a call is sampled.
    pub next_sample: AtomicU64,
    /// Not zero during a call that is being timed.
    pub timing: AtomicU64,
    pub nanoseconds: AtomicU64,
}
