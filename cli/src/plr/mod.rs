//! `tessel plr`: a trace in, a loop nest out, or the other way.

mod input;
mod largest;
mod output;

use std::io::{self, BufRead, BufWriter, ErrorKind, StdoutLock, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use tessel_plr::{Entry, Item, MAX_DEGREE, Radix, Recognizer, Search, json, notation, read};
use tessel_tools::export::Format;
use tessel_trace::format::{MAGIC, Record};
use tessel_trace::{Subject, TraceFile};

use input::Input;
use output::Sink;

const MAX_WINDOW: u64 = 10_000;
const MAX_LARGEST: u64 = 10_000;
/// A nest in JSON is read whole, and takes up to 20 times its size in memory.
const MAX_JSON_MEGABYTES: u64 = 64;

#[derive(clap::Args)]
pub struct Args {
    /// A trace: text with one entry a line, the output of Valgrind's Lackey, or a file that -tessel-trace wrote
    /// [default: standard input]
    file: Option<PathBuf>,
    /// The most items in a loop's body
    #[arg(long, short = 'K', value_name = "K", default_value_t = Search::default().window)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_WINDOW))]
    window: usize,
    /// The highest power of a counter
    #[arg(long, short = 'D', value_name = "D", default_value_t = Search::default().degree)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(0..=MAX_DEGREE as u64))]
    degree: usize,
    /// Recognize only affine nests, as NLR does
    #[arg(long, conflicts_with = "degree")]
    affine: bool,
    /// Read all numbers as hexadecimal, with or without 0x
    #[arg(long)]
    hex: bool,
    /// Take a first row of words for an entry, not for a header
    #[arg(long)]
    no_header: bool,
    /// In a file that -tessel-trace wrote, read the generated code's stores instead of the original's accesses
    #[arg(long)]
    generated: bool,
    /// In Lackey's output, keep the loads and stores, and leave out the instructions
    #[arg(long)]
    data: bool,
    /// Print only the N loops that produce the most entries, the largest first
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_LARGEST))]
    largest: Option<usize>,
    /// From the addresses of a sweep over sizes, recover the parameters, the arrays and their subscripts, as a SCoP
    #[arg(long, conflicts_with_all = ["largest", "json"])]
    arrays: bool,
    /// With --arrays: name the sizes, from the outermost loop of the sweep on [default: N,M,P,..]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "arrays")]
    sizes: Vec<String>,
    /// With --arrays: openscop, polylib or isl, instead of the text of a model
    #[arg(long, requires = "arrays")]
    format: Option<Format>,
    /// Print the nest as JSON
    #[arg(long)]
    json: bool,
    /// Read a nest, as text or JSON, and print its trace
    #[arg(long, conflicts_with_all = ["window", "degree", "affine", "hex", "no_header", "generated", "json"])]
    #[arg(conflicts_with_all = ["data", "largest", "arrays"])]
    expand: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let input = Input::open(args.file.as_deref())?;
    let name = input.name().to_owned();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let outcome = if args.expand { expand(input, &mut out) } else { recognize(input, &args, &mut out) };
    match out.flush().map_err(Into::into).and(outcome) {
        // As in `tessel plr trace | head`.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) => {}
        Err(error) if error.is::<io::Error>() => return Err(error.context("cannot write the output")),
        outcome => outcome.context(name)?,
    }
    Ok(ExitCode::SUCCESS)
}

type Output = BufWriter<StdoutLock<'static>>;

fn expand(mut input: Input, out: &mut Output) -> Result<()> {
    let mut print = |item: Item| item.expand(|entry| anyhow::Ok(writeln!(out, "{entry}")?));
    if input.start().trim_ascii_start().starts_with(b"{") {
        json::parse(&input.read_all(MAX_JSON_MEGABYTES)?)?.into_iter().try_for_each(print)
    } else {
        notation::Parser::new(input).try_for_each(|item| print(item?))
    }
}

/// What came before a bad line is printed too.
fn recognize(input: Input, args: &Args, out: &mut Output) -> Result<()> {
    if input.start().starts_with(MAGIC) {
        let file = TraceFile::new(io::BufReader::with_capacity(1 << 16, input))?;
        return Printer::run(args, Sink::new(args, None, false, out)?, |printer| {
            push_events(file, args.generated, printer)
        });
    }
    ensure!(!args.generated, "--generated needs a file that -tessel-trace wrote");
    let radix = if args.hex { Radix::Hexadecimal } else { Radix::Decimal };
    let mut reader =
        read::Reader::new(input, read::Options { radix, header: !args.no_header, data_only: args.data || args.arrays });
    Printer::run(args, Sink::new(args, reader.header(), reader.is_lackey(), out)?, move |printer| {
        let mut entry = Entry::default();
        while reader.read(&mut entry)? {
            printer.push(&entry)?;
        }
        Ok(())
    })
}

/// Each call is an entry with its function and its line, then an entry for each event.
fn push_events(mut file: TraceFile<impl BufRead>, generated: bool, printer: &mut Printer) -> Result<()> {
    let mut entry = Entry::default();
    while let Some((index, record)) = file.read()? {
        let (nest, Record::Call(call)) = (&file.nests()[index], record) else { continue };
        if generated && matches!(nest.subject, Subject::Refusal(_)) {
            continue;
        }
        let function = format!("{}:{}", nest.function.escape_debug(), nest.line);
        printer.push(entry.clear().tag("call").tag(&function))?;
        let labels: Vec<_> = nest.sites.iter().map(ToString::to_string).collect();
        for event in if generated { call.generated.iter() } else { call.original.iter() } {
            printer.push(entry.clear().tag(&labels[event.site as usize]).number(event.address, Radix::Hexadecimal))?;
        }
    }
    Ok(())
}

/// Recognizes entries, and passes items on as soon as they are settled.
struct Printer<'a> {
    recognizer: Recognizer,
    sink: Sink<'a>,
}

impl<'a> Printer<'a> {
    fn run(args: &Args, sink: Sink<'a>, feed: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let recognizer = Recognizer::new(Search { window: args.window, degree: args.degree, affine: args.affine });
        let mut printer = Self { recognizer, sink };
        let outcome = feed(&mut printer);
        printer.sink.write(&printer.recognizer.finish())?;
        outcome.and(printer.sink.finish(args))
    }

    fn push(&mut self, entry: &Entry) -> io::Result<()> {
        self.recognizer.push(entry);
        self.sink.write(&self.recognizer.take_settled())
    }
}
