//! The command line for clang and flang, and through them for lld.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};

use super::job::{Job, Lto};
use super::options::Options;
use super::toolchain::word_after;
use super::{Compiler, Host, Language, become_compiler, ccache, concat, runtime, stamp};

pub fn run(host: &Host, args: Vec<OsString>) -> Result<ExitCode> {
    let (options, args) = Options::extract_all(host.language, args)?;
    let job = job(host, &args);
    let command = command(host, &options, args)?;
    if job.preprocesses && ccache::is_asking() {
        return ccache::preprocess(command, job.output.as_deref(), stamp::of_all(host, &options));
    }
    become_compiler(command)
}

pub fn command(host: &Host, options: &Options, args: Vec<OsString>) -> Result<Command> {
    let job = job(host, &args);
    let mut options = options.clone();
    if job.lto == Lto::Thin && !job.target_loads_plugins() {
        options.given.insert(0, "-tessel-before-link".into());
    }
    let mut command = host.compiler.command();
    if host.language == Language::Fortran {
        command.arg(concat("-fpass-plugin=", &host.plugin.path));
    } else {
        // A command that only links, assembles or preprocesses uses none of these, and must pass -Werror.
        command.arg("--start-no-unused-arguments").args(compile_flags(host, &job, &options));
        command.arg("--end-no-unused-arguments");
    }
    if options.records_profile() {
        // A profile names each nest's line. The user's own -g comes later, and wins.
        command.arg("-gline-tables-only");
    }
    // After `--` every word is a file.
    let (flags, files) = args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    command.args(flags);
    if job.links {
        command.args(link_time_flags(host, &job, &options)?).args(runtime::libraries(&options, Some(host), &job)?);
    }
    options.export(&mut command, job.links || host.language == Language::Fortran)?;
    command.args(files);
    Ok(command)
}

/// `TESSEL_CC` may hold flags too.
fn job(host: &Host, args: &[OsString]) -> Job {
    let job = Job::of(&[&host.compiler.flags(), args].concat());
    Job { target: job.target.or(host.target.clone()), ..job }
}

fn compile_flags(host: &Host, job: &Job, options: &Options) -> Vec<OsString> {
    let plugin = &host.plugin.path;
    // With -fplugin, a clang before 22 loads the plugin in time for its options, and a ccache behind us hashes it.
    let mut flags =
        vec!["-fno-discard-value-names".into(), concat("-fplugin=", plugin), concat("-fpass-plugin=", plugin)];
    // A plain -mllvm would also reach the assembler, which loads no plugin.
    flags.extend(options.given.iter().flat_map(|option| ["-Xclang", "-mllvm", "-Xclang", option].map(Into::into)));
    if !options.is_empty() {
        // clang ignores this flag, and that ccache does not.
        flags.push(format!("-frandom-seed={}", stamp::of_options(options)).into());
    }
    if job.lists_dependencies {
        let inputs = [plugin.clone()].into_iter().chain(options.input_files());
        flags.extend(inputs.flat_map(|input| ["-Xclang".into(), concat("-fdepfile-entry=", &input)]));
    }
    flags
}

/// ThinLTO optimizes loops only at link time, and of the linkers only lld loads a pass plugin.
fn link_time_flags(host: &Host, job: &Job, options: &Options) -> Result<Vec<OsString>> {
    let load = || {
        let stamp = stamp::for_lld(&host.plugin, options).map(OsString::from);
        let flags = [concat("--load-pass-plugin=", &host.plugin.path)].into_iter().chain(stamp);
        flags.flat_map(|flag| ["-Xlinker".into(), flag]).collect::<Vec<OsString>>()
    };
    match job.linker.as_deref() {
        _ if !job.target_loads_plugins() || options.is_on("tessel-before-link") => Ok(Vec::new()),
        None if job.lto != Lto::Off => Ok([vec!["-fuse-ld=lld".into()], load()].concat()),
        // clang runs the lld that lies beside it.
        Some("lld") => Ok(load()),
        Some(linker) if job.lto != Lto::Off && linker.contains("lld") => {
            ensure_lld_matches(host, linker)?;
            Ok(load())
        }
        Some(linker) if job.lto == Lto::Thin => {
            eprintln!(
                "tessel: warning: the linker '{linker}' cannot load the plugin, and -flto=thin optimizes loops only \
                 at link time; link with -fuse-ld=lld, or compile and link with -tessel-before-link"
            );
            Ok(Vec::new())
        }
        _ => Ok(Vec::new()),
    }
}

fn ensure_lld_matches(host: &Host, linker: &str) -> Result<()> {
    let lld = Compiler::at(if linker.contains(['/', '.']) { linker.into() } else { format!("ld.{linker}") });
    let (banner, major) = (lld.ask("--version")?, host.plugin.major);
    let version = word_after(&banner, "LLD ").unwrap_or("of no stated version");
    ensure!(
        version.starts_with(&format!("{major}.")),
        "{} uses LLVM {version}, but the compiler uses LLVM {major}: install lld-{major} and link \
         with -fuse-ld=lld",
        lld.name()
    );
    Ok(())
}
