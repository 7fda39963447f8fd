//! Explanations for a terminal.

use tessel_report::Nest;

use super::{Explained, place};
use crate::show::{counted, table};

pub fn nests(nests: &[Explained]) -> String {
    nests.iter().map(nest).collect()
}

fn nest(Explained { nest, source, dependences, .. }: &Explained) -> String {
    let numbered = source.iter().zip(nest.line..).map(|(text, number)| format!("{number:>4} | {text}"));
    let dependences = match dependences.as_deref() {
        Some([]) => vec!["none".into()],
        Some(all) => table(&all.iter().map(|each| each.columns()).collect::<Vec<_>>()),
        None => Vec::new(),
    };
    let code =
        nest.details.code.iter().chain(&nest.details.lowered).take(1).flat_map(|code| code.lines()).map(String::from);
    let sections = [
        ("Source", numbered.collect()),
        ("Decision", vec![nest.message.clone()]),
        ("Dependences", dependences),
        ("The new loops run if", nest.details.guard.clone()),
        ("New loops", code.collect()),
    ];
    let mut text = format!("{}, in {}\n", place(nest), nest.function);
    for (title, lines) in sections.iter().filter(|section| !section.1.is_empty()) {
        text += &format!("  {title}\n");
        text.extend(lines.iter().map(|line| format!("    {line}").trim_end().to_owned() + "\n"));
    }
    text + "\n"
}

pub fn ranking(nests: &[Nest]) -> String {
    let header = ["GAIN", "DEPTH", "NEST", "FUNCTION", "DECISION"].map(String::from);
    let rows = nests
        .iter()
        .map(|nest| [gain(nest), nest.depth.to_string(), place(nest), nest.function.clone(), nest.message.clone()]);
    let rows: Vec<_> = [header].into_iter().chain(rows).collect();
    if nests.is_empty() { String::new() } else { table(&rows).join("\n") + "\n\n" }
}

pub fn gain(nest: &Nest) -> String {
    nest.details.gain.filter(|_| nest.optimized).map_or("-".into(), |gain| format!("{gain:.1}x"))
}

/// Of the nests of so many files, of which `failures` did not compile.
pub fn summary(nests: &[Nest], files: usize, failures: usize) -> String {
    let optimized = nests.iter().filter(|nest| nest.optimized).count();
    let found = format!("{optimized} of {} optimized.", counted(nests.len(), "nest"));
    let failed = format!("{failures} of {} did not compile", counted(files, "file"));
    match (nests.is_empty(), failures) {
        (true, 0) => {
            "No loop nest reached Tessel: there are single loops at most, or LLVM had unrolled or removed it.".into()
        }
        (true, _) if failures == files => format!("{failed}."),
        (true, _) => format!("{failed}, and the others hold no loop nest."),
        (false, 0) => found,
        (false, _) => format!("{found} {failed}."),
    }
}
