//! A profile as one page: a chart of the shares, and a section for each nest.

use super::nests::{Listing, Nest};
use super::text;
use crate::show::html::{self, element, escape};

const LEGEND: [(&str, &str); 4] = [
    ("optimized", "optimized"),
    ("unhelped", "optimized, but slower or never entered"),
    ("missed", "not optimized"),
    ("rest", "the rest of the program"),
];

pub fn page(title: &str, listing: &Listing, top: usize) -> String {
    let shown = &listing.nests[..top.min(listing.nests.len())];
    let legend = LEGEND.map(|(class, words)| format!("<span><i class=\"bar {class}\"></i>{words}</span> ")).concat();
    let rest = (1.0 - shown.iter().map(|nest| nest.share).sum::<f64>()).max(0.0);
    let bars = shown.iter().enumerate().map(nest_bar).chain([bar("<span>The rest</span>", "rest", rest, "")]);
    let body = format!(
        "{}\n<p class=\"legend\">{legend}</p>\n<div class=\"chart\">\n{}</div>\n{}",
        element("p", &text::summary(listing, top)),
        bars.collect::<String>(),
        shown.iter().enumerate().map(section).collect::<String>(),
    );
    html::page(title, &body)
}

fn class(nest: &Nest) -> &'static str {
    match nest.optimized {
        false => "missed",
        true if !nest.is_entered() || nest.measured_gain.is_some_and(|gain| gain < 1.0) => "unhelped",
        true => "optimized",
    }
}

fn nest_bar((index, nest): (usize, &Nest)) -> String {
    let place = crate::show::source::place(nest.file.file_name().unwrap_or_default().as_ref(), nest.line);
    let label = format!("<a href=\"#nest{index}\">{} {}</a>", escape(&place), element("small", &nest.short_function()));
    let gain = (nest.measured_gain.is_some() || nest.optimized && !nest.is_entered()).then(|| text::gain(nest));
    bar(&label, class(nest), nest.share, &gain.unwrap_or_default())
}

fn bar(label: &str, class: &str, share: f64, note: &str) -> String {
    let (width, note) = (text::percent(share), element("small", note));
    format!(
        "{label}<div class=\"track\"><div class=\"bar {class}\" style=\"width: {width}\"></div></div>\
         <span>{width} {note}</span>\n"
    )
}

fn section((index, nest): (usize, &Nest)) -> String {
    let row = |(title, lines): (&str, Vec<String>)| {
        let lines: Vec<_> = lines.iter().map(|line| escape(line)).collect();
        (!lines.is_empty()).then(|| format!("<tr><th>{title}</th><td>{}</td></tr>\n", lines.join("<br>")))
    };
    let rows: String =
        [("Time", vec![text::heat(nest)])].into_iter().chain(text::findings(nest)).filter_map(row).collect();
    let source = html::numbered(&nest.source, nest.line);
    let source = if source.is_empty() { source } else { format!("<h3>Source</h3>\n<pre>{source}</pre>\n") };
    format!(
        "<section id=\"nest{index}\" class=\"{}\">\n{}\n<p class=\"decision\">{}</p>\n<table>\n{rows}</table>\n\
         {source}</section>\n",
        class(nest),
        element("h2", &format!("{}, in {}", nest.place(), nest.short_function())),
        escape(&nest.message),
    )
}
