//! Explanations as one page.

use super::{Explained, pictures, place, text};
use crate::show::html::{self, element, escape};

pub fn page(title: &str, summary: &str, nests: &[Explained]) -> String {
    let rows: String = nests.iter().enumerate().map(index_row).collect();
    let sections: String = nests.iter().enumerate().map(section).collect();
    let head = "<tr><th>Nest</th><th>Function</th><th>Expected gain</th><th>Decision</th></tr>";
    html::page(title, &format!("<p>{summary}</p>\n<table>\n{head}\n{rows}</table>\n{sections}"))
}

fn folded(summary: &str, code: &Option<String>) -> String {
    code.iter()
        .map(|code| format!("<details>{}{}</details>\n", element("summary", summary), element("pre", code)))
        .collect()
}

fn index_row((index, Explained { nest, .. }): (usize, &Explained)) -> String {
    let cells = [&nest.function, &text::gain(nest), &nest.message].map(|cell| element("td", cell)).concat();
    format!("<tr><td><a href=\"#nest{index}\">{}</a></td>{cells}</tr>\n", escape(&place(nest)))
}

fn section((index, Explained { nest, source, dependences, scop }): (usize, &Explained)) -> String {
    let details = &nest.details;
    let dependences = dependences.as_deref().map(|all| {
        let rows =
            all.iter().map(|each| format!("<tr>{}</tr>\n", each.columns().map(|cell| element("td", &cell)).concat()));
        match all {
            [] => element("p", "None."),
            _ => format!("<table class=\"code\">\n{}</table>", rows.collect::<String>()),
        }
    });
    let figures = scop.iter().flat_map(|scop| pictures::of(scop, details)).map(|picture| {
        let caption = format!("{} {}", element("b", &format!("{}.", picture.title)), escape(&picture.caption));
        format!("<figure>{}<figcaption>{caption}</figcaption></figure>\n", picture.svg)
    });
    let within = |open: &str, close: &str, inner: String| (!inner.is_empty()).then(|| format!("{open}{inner}{close}"));
    let parts = [
        ("Source", within("<pre>", "</pre>", html::numbered(source, nest.line))),
        ("Pictures", within("<div class=\"figures\">\n", "</div>", figures.collect())),
        ("Dependences", dependences),
        (
            "The new loops run if",
            within("<ul>", "</ul>", details.guard.iter().map(|test| element("li", test)).collect()),
        ),
        ("New loops", details.code.as_deref().map(|code| element("pre", code))),
        (
            "In full",
            within("", "", folded("The schedule", &details.schedule) + &folded("The generated code", &details.lowered)),
        ),
    ];
    let parts: String =
        parts.into_iter().filter_map(|(title, body)| Some(format!("<h3>{title}</h3>\n{}\n", body?))).collect();
    format!(
        "<section id=\"nest{index}\" class=\"{}\">\n{}\n<p class=\"decision\">{}</p>\n{parts}</section>\n",
        if nest.optimized { "optimized" } else { "missed" },
        element("h2", &format!("{}, in {}", place(nest), nest.function)),
        escape(&nest.message),
    )
}
