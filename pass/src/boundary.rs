//! Stops panics before they reach the host.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static LAST_PANIC: RefCell<String> = const { RefCell::new(String::new()) };
}

/// The plugin has its own copy of `std`, so this leaves the hook of a host in Rust alone.
pub fn silence_panics() {
    panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("panic");
        let place = panic.location().map(|place| format!(" at {}:{}", place.file(), place.line()));
        let text = format!("{message}{}", place.unwrap_or_default());
        tracing::error!("{text}\n{}", std::backtrace::Backtrace::capture());
        LAST_PANIC.set(text);
    }));
}

/// Runs `work`, and turns a panic into its message and place.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| LAST_PANIC.take())
}
