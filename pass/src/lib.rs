//! The LLVM pass plugin.

mod boundary;
mod dispatch;
mod driver;
mod export;
mod helpers;
mod log;
mod names;
mod profile;
mod remarks;
mod repeats;
mod requests;
mod same_bits;
mod sections;
mod settings;
mod target;

use std::ffi::CStr;
use std::sync::Once;

use inkwell::module::Module;
use inkwell::values::FunctionValue;
use tessel_llvm::cfg::Cfg;
use tessel_llvm::plugin::{self, Level, Plugin};
use tessel_llvm::{AnalysisManager, edit, remark};

use crate::remarks::Remark;

/// What one run of the pass is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Optimize,
    PrintScops,
    PrintDependences,
    PrintSchedule,
    PrintAst,
}

/// The entry point that every host looks up. Hosts call it before they parse `-mllvm`, if they can.
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> plugin::Info {
    static LOAD: Once = Once::new();
    LOAD.call_once(|| {
        boundary::silence_panics();
        log::start();
        settings::register();
    });
    plugin::info::<Tessel>()
}

struct Tessel;

impl Plugin for Tessel {
    const VERSION: &CStr = match CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
        Ok(version) => version,
        Err(_) => unreachable!(),
    };
    const PASSES: &[&str] =
        &["tessel", "print<tessel-scops>", "print<tessel-deps>", "print<tessel-schedule>", "print<tessel-ast>"];

    fn run_pass<'ctx>(pass: usize, function: FunctionValue<'ctx>, analyses: AnalysisManager<'ctx>) -> bool {
        let modes = [Mode::Optimize, Mode::PrintScops, Mode::PrintDependences, Mode::PrintSchedule, Mode::PrintAst];
        let changed = run(function, analyses, modes[pass]);
        // A textual pipeline has no end at which to gather the clones of a nest.
        let _ = boundary::catch(|| remarks::flush(|_| Some(function)));
        if !matches!(modes[pass], Mode::PrintScops | Mode::PrintDependences) {
            let _ = boundary::catch(|| requests::finish_function(function));
        }
        changed
    }

    fn run_in_pipeline<'ctx>(function: FunctionValue<'ctx>, analyses: AnalysisManager<'ctx>, level: Level) -> bool {
        let _ = boundary::catch(|| requests::note_level(function, level));
        if level.speed >= 2 && level.size == 0 {
            let _ = boundary::catch(|| helpers::keep(function));
            return run(function, analyses, Mode::Optimize);
        }
        let _ = boundary::catch(|| remarks::report_level(function, level));
        false
    }

    fn runs_before_link() -> bool {
        settings::current().before_link
    }

    fn start_module(module: &Module) {
        let _ = boundary::catch(|| requests::start_module(module));
        if module.get_global("llvm.global.annotations").is_some() {
            let _ = boundary::catch(|| module.get_functions().for_each(keep_opt_out));
        }
    }

    fn finish_module(module: &Module) {
        let has_body = |function: &FunctionValue| function.count_basic_blocks() > 0;
        let find =
            |name: &str| module.get_function(name).filter(has_body).or_else(|| module.get_functions().find(has_body));
        let _ = boundary::catch(|| remarks::flush(find));
        let _ = boundary::catch(|| requests::finish_module(module));
        if let (Some(knowledge), Some(function)) = (&settings::current().profile, find("")) {
            profile::finish_module(function, knowledge);
        }
    }
}

/// Inlining drops a function's annotation, but keeps the hints on its loops.
fn keep_opt_out(function: FunctionValue) {
    let Some(cfg) = tessel_scop::is_opted_out(function).then(|| Cfg::of(function)).flatten() else { return };
    for header in cfg.blocks().filter(|&block| cfg.is_header(block)) {
        let latches: Vec<_> = cfg.latches(header).map(|latch| cfg.block(latch)).collect();
        edit::add_loop_hint(&latches, tessel_scop::OFF_HINT);
    }
}

fn run<'ctx>(function: FunctionValue<'ctx>, analyses: AnalysisManager<'ctx>, mode: Mode) -> bool {
    if let Some(mistake) = settings::take_mistake() {
        remark::error(function, &mistake);
    }
    let settings = settings::current();
    let name = function.get_name().to_string_lossy();
    if !settings.selects(&name) {
        return false;
    }
    let _span = tracing::info_span!("function", name = %name).entered();
    let work = || {
        remarks::survey(function);
        driver::run(function, analyses, &settings, mode)
    };
    let rewrite = || sections::replace(function) | helpers::through(function, work);
    let work = || if mode == Mode::Optimize { rewrite() } else { work() };
    boundary::catch(work).unwrap_or_else(|panic| {
        remarks::report(function, Remark::internal_error(None, &panic));
        // Nests before the one that panicked may have been rewritten.
        mode == Mode::Optimize
    })
}
