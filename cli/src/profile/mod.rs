//! `tessel profile`: the nests of a profile, hottest first.

mod html;
mod nests;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tessel_profile::{DEFAULT_PATH, PATH_VARIABLE, Profile};

use self::nests::Listing;
use crate::host::Language;
use crate::show;

#[derive(clap::Args)]
pub struct Args {
    /// What a program built with -tessel-profile-generate has written [default: $TESSEL_PROFILE, or tessel.profile]
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Print JSON instead of text, with every nest that ran
    #[arg(long)]
    json: bool,
    /// Write one self-contained page, with a chart, instead of text
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// How many nests the text and the page show
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let from_environment = std::env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    let file = args.file.or(from_environment).unwrap_or(DEFAULT_PATH.into());
    ensure!(
        file.exists(),
        "{} does not exist; compile and link with -O2 or -O3 and -tessel-profile-generate, and run the program. One \
         without a loop nest writes no profile",
        file.display()
    );
    let listing = Listing::of(&Profile::read(&file).with_context(|| format!("cannot read {}", file.display()))?);
    if let Some(page) = &args.html {
        let is_input = page.canonicalize().is_ok_and(|page| file.canonicalize().is_ok_and(|file| file == page));
        ensure!(
            !is_input && Language::of(page).is_none(),
            "--html would overwrite {}; give it the name of a page",
            page.display()
        );
        show::html::write(page, &html::page(&file.to_string_lossy(), &listing, args.top))?;
    }
    if args.json {
        show::print(&(serde_json::to_string_pretty(&listing)? + "\n"))?;
    } else if args.html.is_none() {
        show::print(&text::listing(&listing, args.top))?;
    }
    Ok(ExitCode::SUCCESS)
}
