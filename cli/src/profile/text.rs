//! A profile in words, for a terminal and for the page.

use super::nests::{Count, Listing, Nest, Shape};
use crate::show::{counted, table};

/// A terminal gets so many lines of each nest's source.
const SOURCE_LINES: usize = 6;

pub fn listing(listing: &Listing, top: usize) -> String {
    let shown = &listing.nests[..top.min(listing.nests.len())];
    let header = ["SHARE", "CALLS", "GAIN", "NEST", "FUNCTION"].map(String::from);
    let row =
        |nest: &Nest| [percent(nest.share), nest.calls.to_string(), gain(nest), nest.place(), nest.short_function()];
    let rows: Vec<_> = [header].into_iter().chain(shown.iter().map(row)).collect();
    let ranking = if shown.is_empty() { String::new() } else { table(&rows).join("\n") + "\n\n" };
    let text = format!("{ranking}{}{}\n", shown.iter().map(nest).collect::<String>(), summary(listing, top));
    // Names come from a file, and must not steer the terminal.
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

fn nest(nest: &Nest) -> String {
    let mut text = format!("{}, in {}: {}\n", nest.place(), nest.short_function(), heat(nest));
    for (line, number) in nest.source.iter().zip(u64::from(nest.line)..).take(SOURCE_LINES) {
        text += &format!("  {number:>8} | {line}\n");
    }
    for (title, lines) in [("Decision", vec![nest.message.clone()])].into_iter().chain(findings(nest)) {
        let titles = [title].into_iter().chain(std::iter::repeat(""));
        text.extend(titles.zip(lines).map(|(title, line)| format!("  {title:<8}   {line}\n")));
    }
    text + "\n"
}

pub fn heat(nest: &Nest) -> String {
    format!("{} of the time, {:.3} s in {}", percent(nest.share), nest.seconds, counted(nest.calls, "call"))
}

/// What the run has shown, under titles. Some have no lines.
pub fn findings(nest: &Nest) -> [(&'static str, Vec<String>); 4] {
    let new = |Count { name, calls }: &Count| {
        let version = if name == "main" { String::new() } else { format!(", in its version {name}") };
        format!("{}: the new code{version}", counted(calls, "call"))
    };
    let failed = |Count { name, calls }: &Count| {
        format!("{}: the original, since this test failed: {name}", counted(calls, "call"))
    };
    let compared = (nest.compared > 0).then(|| format!("{}: the original, to compare", counted(nest.compared, "call")));
    let runs = nest.versions.iter().map(new).chain(compared).chain(nest.failed_tests.iter().map(failed));
    let copies =
        nest.copies.iter().map(|copy| format!("{} in '{}': {}", counted(copy.calls, "call"), copy.host, copy.message));
    [
        ("Measured", Vec::from_iter(measured(nest))),
        ("Shapes", nest.shapes.iter().map(shape).collect()),
        ("Ran", runs.collect()),
        ("Copies", copies.collect()),
    ]
}

fn measured(nest: &Nest) -> Option<String> {
    nest.optimized.then(|| match nest.measured_gain {
        Some(gain) if gain < 1.0 => {
            format!("{} the speed of the original; -tessel-profile-use drops a plan that loses", factor(gain))
        }
        Some(gain) => format!("{} the speed of the original", factor(gain)),
        None if nest.is_entered() => "no gain is known: that takes two calls of one shape".into(),
        None => "the new code never ran; if the sizes are the cause, -tessel-profile-use plans for them".into(),
    })
}

fn shape(shape: &Shape) -> String {
    let sizes: Vec<_> = shape.sizes.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let gain = shape.measured_gain.map(|gain| format!(", {}", factor(gain))).unwrap_or_default();
    format!("{}{}: {}{gain}", if shape.varies { "about " } else { "" }, sizes.join(", "), counted(shape.calls, "call"))
}

pub fn gain(nest: &Nest) -> String {
    match nest.measured_gain {
        Some(gain) => factor(gain),
        None if !nest.optimized => "-".into(),
        None if nest.is_entered() => "unknown".into(),
        None => "not entered".into(),
    }
}

fn factor(gain: f64) -> String {
    format!("{gain:.*}x", usize::from(gain < 9.5) + usize::from(gain < 1.5))
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn summary(listing: &Listing, top: usize) -> String {
    let Listing { seconds, idle, nests, .. } = listing;
    let share = percent(nests.iter().fold(0.0, |sum, nest| sum + nest.share));
    let mut text = format!("{} ran, for {share} of {seconds:.3} s of processor time.", counted(nests.len(), "nest"));
    if *idle > 0 {
        text += &format!(" {idle} never ran.");
    }
    if nests.len() > top {
        text += &format!(" --top {} shows all.", nests.len());
    }
    text
}
