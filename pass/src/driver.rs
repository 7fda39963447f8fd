//! The order of the phases.

use inkwell::values::FunctionValue;
use tessel_llvm::AnalysisManager;

use crate::Mode;
use crate::settings::Settings;

/// Optimizes or prints the nests of one function, and says whether it changed.
pub fn run<'ctx>(
    function: FunctionValue<'ctx>,
    analyses: AnalysisManager<'ctx>,
    settings: &Settings,
    mode: Mode,
) -> bool {
    let machine = settings.machine(function, analyses);
    tracing::debug!(?machine, ?mode);
    false
}
