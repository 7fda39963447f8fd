//! A nest's place and its text.

use std::path::Path;

/// No more lines of a nest's source are shown.
const MAX_SOURCE_LINES: usize = 40;

/// `FILE:LINE`, relative to the current directory where the file lies under it. A published crate's starts at its name.
pub fn place(file: &Path, line: u32) -> String {
    if line == 0 {
        return "(no line)".into();
    }
    let here = std::env::current_dir().unwrap_or_default();
    let path = file.strip_prefix(here).unwrap_or(file).to_string_lossy();
    let in_crate = path.split_once("/registry/src/").and_then(|(_, rest)| Some(rest.split_once('/')?.1));
    format!("{}:{line}", in_crate.unwrap_or(&path))
}

/// Empty if the file is not there.
pub fn lines(file: &Path, line: u32) -> Vec<String> {
    let text = file.is_file().then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
    excerpt(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}'), line as usize)
}

/// The statement that starts at `line`: what is indented under it, and its closing line.
fn excerpt(text: &str, line: usize) -> Vec<String> {
    let mut lines = text.lines().skip(line.saturating_sub(1)).map(|line| line.replace('\t', "    "));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let Some(first) = lines.next().filter(|_| line > 0) else { return Vec::new() };
    let margin = indent(&first);
    let mut shown = vec![first];
    for line in lines.take(MAX_SOURCE_LINES - 1) {
        let start = line.trim().to_lowercase();
        let is_inside = start.is_empty() || indent(&line) > margin || start.starts_with(['{', '#']);
        let closes = indent(&line) == margin && ["}", "end do", "enddo"].iter().any(|end| start.starts_with(end));
        if is_inside || closes {
            shown.push(line);
        }
        if !is_inside {
            break;
        }
    }
    while shown.pop_if(|line| line.trim().is_empty() || line.trim().starts_with('#')).is_some() {}
    shown.iter().map(|line| line.get(margin.min(indent(line))..).unwrap_or(line).trim_end().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::excerpt;

    #[test]
    fn an_excerpt_ends_with_its_loop() {
        assert_eq!(excerpt("f() {\n  for (;;)\n    a;\n\n  b;\n}", 2), ["for (;;)", "  a;"]);
        assert_eq!(excerpt("f() {\n  for (;;)\n  {\n    a;\n  }\n  b;\n}", 2), ["for (;;)", "{", "  a;", "}"]);
        assert_eq!(excerpt("do i = 1, n\n\ta = 1\nEND DO\nend", 1), ["do i = 1, n", "    a = 1", "END DO"]);
        assert!(excerpt("a", 0).is_empty() && excerpt("a", 5).is_empty());
    }
}
