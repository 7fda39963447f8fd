//! Remarks in rustc's ThinLTO stage, where loops are optimized and rustc does not listen.

use std::io::Write;
use std::sync::LazyLock;

use tessel_llvm::remark::Kind;
use tessel_report::{Nest, RUSTC_REMARKS_VARIABLE};

pub fn is_asking() -> bool {
    static IS_ASKING: LazyLock<bool> = LazyLock::new(|| std::env::var_os(RUSTC_REMARKS_VARIABLE).is_some());
    *IS_ASKING
}

/// As rustc would.
pub fn print(kind: Kind, nest: &Nest) {
    let kind = match kind {
        Kind::Passed => "success",
        Kind::Missed => "missed",
        Kind::Analysis => "analysis",
    };
    let Nest { file, line, column, message, .. } = nest;
    let text = format!("note: {}:{line}:{column} tessel ({kind}): {message}\n", file.display());
    // One write, since other threads print too. A closed pipe is no reason to fail the compile.
    let _ = std::io::stderr().write_all(text.as_bytes());
}
