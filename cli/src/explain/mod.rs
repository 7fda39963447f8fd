//! `tessel explain`: compiles with the plugin, and shows what it decided about each nest.

mod canvas;
mod compile;
mod database;
mod distances;
mod html;
mod pictures;
mod plane;
mod project;
mod text;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use tessel_model::Scop;
use tessel_report::Nest;

use self::compile::Unit;
use self::distances::Distance;
use self::project::Survey;
use crate::host::{Language, arguments, response};
use crate::show::{self, source};

/// The isl operations for the dependences of one nest, or for one picture.
const BUDGET: u64 = 20_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// Write one self-contained page, with pictures, instead of text
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Rank the nests of a whole project: a compile_commands.json, or its directory
    #[arg(short = 'p', value_name = "DATABASE")]
    project: Option<PathBuf>,
    /// A C, C++, Fortran or Rust file, and flags for its compiler. The level is -O3 unless one is given
    #[arg(value_name = "FILE and FLAGS", allow_hyphen_values = true, required_unless_present = "project")]
    words: Vec<OsString>,
}

/// A nest, with what follows from its model and its file.
#[derive(Serialize)]
struct Explained {
    #[serde(flatten)]
    nest: Nest,
    /// From the nest's line on.
    source: Vec<String>,
    /// `None` where there is no model, or the analysis is too large.
    dependences: Option<Vec<Distance>>,
    #[serde(skip)]
    scop: Option<Scop>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let args = args.with_late_options()?;
    let mut schedules = Vec::new();
    let (Survey { nests, files, failures }, title) = match &args.project {
        Some(database) => (project::survey(database, &args.words)?, database.clone()),
        None => {
            let unit = single_unit(&args.words)?;
            let nests;
            (nests, schedules) = unit.report()?;
            (Survey { nests, files: 1, failures: 0 }, unit.file)
        }
    };
    let groups = tessel_report::group_clones(nests, |nest| nest);
    let mut nests: Vec<_> = groups.into_iter().flat_map(|clones| clones.into_iter().next()).collect();
    nests.retain(|nest| nest.kind != tessel_report::SINGLE_LOOP);
    if args.project.is_some() {
        project::rank(&mut nests);
    }

    let summary = text::summary(&nests, files, failures);
    let mut output = String::new();
    if args.json || args.html.is_some() || args.project.is_none() {
        let nests = nests.into_iter().map(Explained::new).collect::<Result<Vec<_>>>()?;
        if let Some(path) = &args.html {
            let page = html::page(&title.to_string_lossy(), &summary, &nests);
            show::html::write(path, &page)?;
        }
        if args.json {
            output = tessel_report::to_json_with_schedules(&nests, schedules)?;
        } else if args.html.is_none() {
            output = text::nests(&nests) + &summary + "\n";
        }
    } else {
        output = text::ranking(&nests) + &summary + "\n";
    }
    show::print(&output)?;
    ensure!(failures == 0, "{failures} of the project's files did not compile; their nests are missing above");
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// After the first of the compiler's words, clap takes this command's own options for more of them.
    fn with_late_options(mut self) -> Result<Self> {
        let mut words = std::mem::take(&mut self.words).into_iter();
        while let Some(word) = words.next() {
            let mut value =
                || words.next().map(PathBuf::from).with_context(|| format!("{} needs a path", word.display()));
            match word.to_str().unwrap_or("") {
                "--json" => self.json = true,
                "--html" => self.html = Some(value()?),
                "-p" => self.project = Some(value()?),
                text => match text.strip_prefix("--html=") {
                    Some(path) => self.html = Some(path.into()),
                    None => self.words.push(word),
                },
            }
        }
        if let Some(page) = self.html.as_ref().filter(|page| Language::of(page).is_some()) {
            bail!("--html would overwrite the source file {}; give it the name of a page", page.display());
        }
        Ok(self)
    }
}

/// The one source file among `words`, with the others as its flags.
pub fn single_unit(words: &[OsString]) -> Result<Unit> {
    let directory = std::env::current_dir()?;
    let is_rust = words.iter().any(|word| Language::of(word.as_ref()) == Some(Language::Rust));
    let dialect = if is_rust { Language::Rust } else { Language::C };
    let arguments = arguments::parse(dialect, &response::expand(dialect, words, &directory));
    let language_of =
        |argument: &arguments::Argument| Language::of(argument.text.as_ref()).filter(|_| argument.is_input());
    let (files, flags): (Vec<_>, Vec<_>) = arguments.into_iter().partition(|each| language_of(each).is_some());
    ensure!(files.len() < 2, "explain takes one file at a time, or a project with -p");
    let Some((file, language)) = files.first().and_then(|file| Some((&file.words[0], language_of(file)?))) else {
        bail!("no source file is given: its name must end in .c, .cpp, .f90, .rs or the like");
    };
    std::fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?;
    let has_level = flags.iter().any(|flag| flag.route == arguments::Route::Driver && flag.is("-O* -Copt-level=*"));
    let mut flags = arguments::words(flags);
    if !has_level {
        flags.push(if language == Language::Rust { "-Copt-level=3" } else { "-O3" }.into());
    }
    Ok(Unit { language, directory, file: file.into(), flags })
}

impl Explained {
    fn new(nest: Nest) -> Result<Self> {
        let scop = nest.details.model.as_deref().map(str::parse::<Scop>).transpose();
        let scop = scop.with_context(|| format!("cannot read the model of {}", place(&nest)))?;
        let dependences = scop.as_ref().and_then(|scop| distances::of(scop, &nest.details.statements).ok());
        Ok(Self { source: source::lines(&nest.file, nest.line), dependences, scop, nest })
    }
}

fn place(nest: &Nest) -> String {
    source::place(&nest.file, nest.line)
}
