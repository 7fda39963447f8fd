//! Options on the host's command line (`-mllvm` for clang).

use std::ffi::{CString, c_char, c_void};

use llvm_sys::core::LLVMCreateMessage;

type Setter = Box<dyn Fn(&str) -> Result<(), String> + Send + Sync>;

/// Adds `-NAME=VALUE`, or the switch `-NAME` if `value` is empty. The host reports an error of `set` and stops.
pub fn add(name: &'static str, value: &'static str, help: &'static str, set: Setter) {
    let set: &'static Setter = Box::leak(Box::new(set));
    // SAFETY: the strings and the setter are static, as the option is.
    unsafe {
        tessel_add_option(
            name.as_ptr(),
            name.len(),
            value.as_ptr(),
            value.len(),
            help.as_ptr(),
            help.len(),
            forward,
            std::ptr::from_ref(set).cast(),
        );
    }
}

unsafe extern "C" fn forward(set: *const c_void, value: *const u8, length: usize) -> *mut c_char {
    // SAFETY: `set` is the setter that `add` leaked, and the value is a non-null StringRef.
    let (set, value) = unsafe { (&*set.cast::<Setter>(), std::slice::from_raw_parts(value, length)) };
    let Err(message) = set(&String::from_utf8_lossy(value)) else { return std::ptr::null_mut() };
    let message = CString::new(message).unwrap_or_default();
    // SAFETY: LLVM copies the C string.
    unsafe { LLVMCreateMessage(message.as_ptr()) }
}

unsafe extern "C" {
    fn tessel_add_option(
        name: *const u8,
        name_length: usize,
        value: *const u8,
        value_length: usize,
        help: *const u8,
        help_length: usize,
        set: unsafe extern "C" fn(*const c_void, *const u8, usize) -> *mut c_char,
        context: *const c_void,
    );
}
