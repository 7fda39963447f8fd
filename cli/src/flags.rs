//! `tessel flags`: what to give a compiler that is not run through a wrapper.

use std::process::ExitCode;

use anyhow::Result;

use crate::host::{Compiler, Language};
use crate::layout;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value = "compile")]
    purpose: Purpose,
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
    let plugin = layout::plugin()?.display().to_string();
    let link = ["-fuse-ld=lld".to_owned(), format!("-Wl,--load-pass-plugin={plugin}")];
    let flags = match args.purpose {
        Purpose::Compile => vec![format!("-fpass-plugin={plugin}")],
        Purpose::Link => link.into(),
        Purpose::Rust => {
            let linker = format!("-Clinker={}", Compiler::find(Language::C)?.name());
            ["-Clinker-plugin-lto".into(), linker]
                .into_iter()
                .chain(link.map(|flag| format!("-Clink-arg={flag}")))
                .collect()
        }
        Purpose::Plugin => vec![plugin],
    };
    println!("{}", flags.join(" "));
    Ok(ExitCode::SUCCESS)
}
