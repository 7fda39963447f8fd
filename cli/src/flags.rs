//! `tessel flags`: what to give a compiler that is not run through a wrapper.

use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::host::options::Options;
use crate::host::{Compiler, Host, Language, stamp};
use crate::layout;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value = "compile")]
    purpose: Purpose,
    /// The clang or flang that will get the flags [default: $TESSEL_CC]
    #[arg(long = "for", value_name = "COMPILER", value_hint = clap::ValueHint::CommandName)]
    compiler: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Purpose {
    /// CFLAGS, CXXFLAGS or FFLAGS for clang and flang
    Compile,
    /// LDFLAGS for a link with -flto
    Link,
    /// RUSTFLAGS for stable Rust, which run the plugin in lld
    Rust,
    /// The path of the plugin alone
    Plugin,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let compiler = match &args.compiler {
        Some(line) => Some(Compiler::parse(line).context("--for needs a command")?),
        None => Compiler::chosen(Language::C)?,
    };
    let host = compiler.map(|compiler| Host::of_clang(Language::C, compiler)).transpose()?;
    let path = host.as_ref().map_or_else(layout::usual_plugin, |host| Ok(host.plugin.path.clone()))?;
    let path = path.display().to_string();
    let link = || -> Result<_> {
        let plugin = match &host {
            Some(host) => host.plugin.clone(),
            None => layout::plugins()?.swap_remove(0),
        };
        let stamp = stamp::for_lld(&plugin, &Options::extract(Vec::new())?.0).join(",");
        Ok(["-fuse-ld=lld".to_owned(), format!("-Wl,--load-pass-plugin={path}"), format!("-Wl,{stamp}")])
    };
    let flags = match args.purpose {
        Purpose::Compile => {
            // A clang before 22 reads -mllvm before it loads a pass plugin.
            let is_late = host.as_ref().is_some_and(|host| host.language == Language::C && host.plugin.major < 22);
            is_late.then(|| format!("-fplugin={path}")).into_iter().chain([format!("-fpass-plugin={path}")]).collect()
        }
        Purpose::Link => link()?.into(),
        Purpose::Rust => {
            let linker = match &host {
                Some(host) => host.compiler.name(),
                None => Host::clang(Language::C)?.compiler.name(),
            };
            let link = link()?.map(|flag| format!("-Clink-arg={flag}"));
            ["-Clinker-plugin-lto".into(), format!("-Clinker={linker}")].into_iter().chain(link).collect()
        }
        Purpose::Plugin => vec![path],
    };
    println!("{}", flags.join(" "));
    Ok(ExitCode::SUCCESS)
}
