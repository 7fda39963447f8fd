//! A page that needs no other file and runs no script.

use std::path::Path;

use anyhow::{Context, Result};

/// `body` is HTML, and `title` is text.
pub fn page(title: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>Tessel: {title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n\
         <h1>Tessel: {title}</h1>\n{body}</body>\n</html>\n",
        title = escape(title),
        style = include_str!("page.css"),
    )
}

pub fn write(path: &Path, page: &str) -> Result<()> {
    std::fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("tessel: wrote {}", path.display());
    Ok(())
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

/// The inside of a `pre`.
pub fn numbered(source: &[String], first: u32) -> String {
    source
        .iter()
        .zip(u64::from(first)..)
        .map(|(line, number)| format!("<i>{number:>4}</i>  {}\n", escape(line)))
        .collect()
}
