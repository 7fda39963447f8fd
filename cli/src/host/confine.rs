//! A compile that writes nothing of the user's, for the commands that only look: `explain`, `export` and `check`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::arguments::{self, Argument, Route};
use super::options::Options;
use super::{Host, Language, clang, concat, response, rustc};

/// The flags that make a compiler, or the program that it builds, write a file besides its output.
const CLANG_OUTPUTS: &str = "
    -o* --output* -M* --write-dependencies --write-user-dependencies --dependencies --user-dependencies
    --print-missing-file-dependencies -dependency-file -dependency-dot -module-dependency-dir -header-include-file
    -fdeps-* -gen-cdb-fragment-path -serialize-diagnostic* --serialize-diagnostics -diagnostic-log-file
    -fdiagnostics-add-output* -fdiagnostics-set-output* -save-temps* --save-temps* -save-stats* --save-stats*
    -stats-file* -ftime-trace* -fproc-stat-report* -fsave-optimization-record* -foptimization-record-* -fopt-info*
    -fstack-usage -stack-usage-file -gsplit-dwarf* -split-dwarf-* -dumpdir -dumpbase* -aux-info -fdump-*
    -fthin-link-bitcode* -fcodegen-data-generate* -index-store-path -gen-reproducer* -fcrash-diagnostics*
    --symbol-graph-dir* -emit-symbol-graph -J* -module-dir* -fmodule-output* -fmodules-cache-path*
    --coverage -coverage* -ftest-coverage -fcoverage-* -fprofile-arcs -fprofile-note* -fprofile-dir*
    -fprofile-generate* -fprofile-instr-generate* -fcs-profile-generate* -fmemory-profile -fmemory-profile=* -pg";
const LLVM_OUTPUTS: &str = "
    -info-output-file* --info-output-file* -ir-dump-directory* --ir-dump-directory* -print-on-crash-path*
    -lto-pass-remarks-output* -lto-stats-file* -dot-cfg-dir*";
const LINKER_OUTPUTS: &str = "
    -o --output --output=* -Map* --Map* --dependency-file* --out-implib* --reproduce* --why-extract*
    --print-archive-stats* --print-symbol-order* --thinlto-cache-dir* --thinlto-index-only* --thinlto-emit-*
    --lto-obj-path* --opt-remarks-filename* --save-temps* --time-trace*";
const RUSTC_OUTPUTS: &str = "
    -o* --out-dir* --emit* --print* -Cincremental* -Csave-temps* -Csplit-debuginfo* -Cprofile-generate*
    -Cinstrument-coverage* -Clink-arg=-Wl,-Map* -Clink-arg=-Wl,--Map* -Zremark-dir* -Zself-profile* -Zdump-*
    -Ztemps-dir* -Zllvm-time-trace* -Zmetrics-dir*";
/// The variables with which clang writes logs.
const LOG_VARIABLES: [&str; 4] = ["CC_PRINT_OPTIONS", "CC_PRINT_HEADERS", "CC_PRINT_PROC_STAT", "CC_LOG_DIAGNOSTICS"];

/// The compiler with the plugin loaded, ready to turn `args` into `output`. Paths in `args` start from `home`.
///
/// Whatever else it writes, such as a module, goes into the directory of `output`, and later compiles into that
/// directory find it there. Flags that name other outputs are left out, so add your own to the result.
pub fn command(language: Language, args: &[OsString], home: &Path, output: &Path) -> Result<Command> {
    let (home, output) = (std::path::absolute(home)?, std::path::absolute(output)?);
    let scratch = output.parent().expect("the output lies in a directory");
    let (mut options, args) = Options::extract(response::expand(language, args, &home))?;
    options.anchor(&home);
    let (outputs, mut kept): (Vec<_>, Vec<_>) =
        arguments::parse(language, &args).into_iter().partition(|argument| names_an_output(language, argument));
    kept.retain(|argument| !argument.is("--"));

    let mut args = match language {
        Language::Fortran => fortran_words(kept, &outputs, &home),
        _ => arguments::words(kept),
    };
    args.extend(["-o".into(), output.clone().into()]);
    if matches!(language, Language::C | Language::Cxx) {
        let quiet = ["-Qunused-arguments".into(), "-fno-crash-diagnostics".into()];
        args.extend(quiet.into_iter().chain([concat("-fmodules-cache-path=", scratch)]));
    }
    let mut command = match language {
        Language::Rust => rustc::command(rustc::find()?, &options, args)?,
        _ => clang::command(&Host::clang(language)?, &options, args)?,
    };
    // flang writes its modules where it runs, and looks there first. `home` may hold another compiler's.
    command.current_dir(if language == Language::Fortran { scratch } else { &home });
    for variable in LOG_VARIABLES {
        command.env_remove(variable);
    }
    Ok(command)
}

fn names_an_output(language: Language, argument: &Argument) -> bool {
    match argument.route {
        _ if language == Language::Rust => argument.is(RUSTC_OUTPUTS),
        Route::Driver | Route::Preprocessor | Route::Frontend => argument.is(CLANG_OUTPUTS),
        Route::Llvm => argument.is(LLVM_OUTPUTS),
        Route::Assembler => argument.is("-o --MD -a*"),
        Route::Linker => argument.is(LINKER_OUTPUTS),
    }
}

/// The words for a flang that runs elsewhere, and finds what it would have found in `home`.
fn fortran_words(arguments: Vec<Argument>, outputs: &[Argument], home: &Path) -> Vec<OsString> {
    let anchored = |word: OsString| {
        let flag = ["-I", "-L"].into_iter().find(|flag| word.as_bytes().starts_with(flag.as_bytes())).unwrap_or("");
        let name = OsStr::from_bytes(&word.as_bytes()[flag.len()..]);
        let path = home.join(name);
        if !name.is_empty() && path.exists() { concat(flag, &path) } else { word }
    };
    let words = arguments.into_iter().flat_map(|argument| match argument.is("-D -U -l -x -u -e -z -target") {
        true => argument.words,
        false => argument.words.into_iter().map(anchored).collect(),
    });
    // Modules are also read from where they would have been written.
    let modules = outputs.iter().filter_map(|output| {
        output.value_of("-J").or(output.value_of("-module-dir")).or(output.text.strip_prefix("-module-dir"))
    });
    let modules = modules.map(|directory| concat("-I", &home.join(directory)));
    [concat("-I", home)].into_iter().chain(words).chain(modules).collect()
}
