//! Gives each thread's processor time to the nests.
//!
//! A timer on the thread's own clock sends it a signal at each tick of the kernel during which it computes, so no
//! sleep is interrupted. The handler charges the time since the last one to the marked nest. A long call that is
//! timed exactly is taken out of that account.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};
use std::{mem, ptr};

use tessel_profile::abi::Marker;

/// Its default action is nothing, so a program that resets its handlers comes to no harm.
const SIGNAL: c_int = libc::SIGURG;
const PERIOD: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000 };

/// Values of a tally's `timing`: the call is timed by the wall clock alone, or by the processor's too.
pub const BRIEFLY: u64 = 1;
pub const EXACTLY: u64 = 2;

static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();

pub fn wall() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

pub fn thread() -> u64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

pub fn process() -> u64 {
    read(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The nanoseconds between two readings of the wall clock with nothing between them.
pub static READING: LazyLock<u64> = LazyLock::new(|| {
    let gap = |_| {
        let start = wall();
        wall() - start
    };
    (0..32).map(gap).min().unwrap_or(0)
});

/// In nanoseconds.
fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the time is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn install_handler() {
    // SAFETY: zeros are a valid action, and the handler has the type that SA_SIGINFO asks for.
    unsafe {
        let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = on_tick as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        libc::sigaction(SIGNAL, &action, &mut earlier);
        let _ = EARLIER.set(earlier);
    }
}

unsafe extern "C" fn on_tick(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel gives the information, a timer's value is the marker of the thread that gets its signal, and
    // an earlier handler has the type that its flags say.
    unsafe {
        if (*info).si_code == libc::SI_TIMER {
            return charge(&*(*info).si_value().sival_ptr.cast());
        }
        match EARLIER.get().filter(|earlier| ![libc::SIG_DFL, libc::SIG_IGN].contains(&earlier.sa_sigaction)) {
            Some(earlier) if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, extern "C" fn(_, _, _)>(earlier.sa_sigaction)(signal, info, context);
            }
            Some(earlier) => mem::transmute::<usize, extern "C" fn(_)>(earlier.sa_sigaction)(signal),
            None => {}
        }
    }
}

fn charge(marker: &Marker) {
    // SAFETY: the marker holds null or a tally of this thread.
    let current = unsafe { marker.current.load(Relaxed).as_ref() };
    if marker.is_busy.load(Relaxed) != 0 || current.is_some_and(|tally| tally.timing.load(Relaxed) == EXACTLY) {
        return;
    }
    let now = thread();
    let spent = now.saturating_sub(marker.charged_until.swap(now, Relaxed));
    if let Some(tally) = current {
        tally.nanoseconds.fetch_add(spent, Relaxed);
    }
}

pub struct Timer(libc::timer_t);

impl Timer {
    /// Starts to charge this thread's time. `None` if the marker has a timer, or the kernel has none to give.
    pub fn start(marker: &'static Marker) -> Option<Self> {
        if marker.has_timer.swap(1, Relaxed) != 0 {
            return None;
        }
        marker.charged_until.store(thread(), Relaxed);
        // SAFETY: zeros are valid for these structures, and the timer is used only once it exists.
        unsafe {
            let (mut event, mut signals, mut timer): (libc::sigevent, libc::sigset_t, libc::timer_t) = mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
            event.sigev_value.sival_ptr = ptr::from_ref(marker).cast_mut().cast();
            if libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut timer) != 0 {
                let error = std::io::Error::last_os_error();
                crate::output::warn(format_args!(
                    "the profile lacks most of a thread's time, for want of a timer: {error}"
                ));
                return None;
            }
            libc::sigaddset(&mut signals, SIGNAL);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, ptr::null_mut());
            libc::timer_settime(timer, 0, &libc::itimerspec { it_interval: PERIOD, it_value: PERIOD }, ptr::null_mut());
            Some(Self(timer))
        }
    }

    /// Not on drop: the child of a fork has none of its parent's timers.
    pub fn stop(self) {
        // SAFETY: the timer is this process's.
        unsafe { libc::timer_delete(self.0) };
    }
}

// SAFETY: a timer belongs to the whole process.
unsafe impl Send for Timer {}
