//! The speed-ups as an SVG chart: a line of marks for each row, on a logarithmic axis.

use crate::measure::{Build, Row};
use crate::table::number;

const LEFT: f64 = 270.0;
const TOP: f64 = 70.0;
const WIDTH: f64 = 560.0;
const ROW_HEIGHT: f64 = 16.0;

pub fn chart(rows: &[Row], builds: &[Build]) -> String {
    let (base, others) = (builds[0], &builds[1..]);
    let speedups = rows.iter().flat_map(|row| others.iter().filter_map(move |&build| row.speedup(build, base)));
    let (low, high) = speedups.fold((0.5, 2.0), |(low, high), x| (x.min(low), x.max(high)));
    let axis = Axis { low: low.log2().floor() as i32, high: high.log2().ceil() as i32 };
    let (width, bottom) = (LEFT + WIDTH + 70.0, TOP + ROW_HEIGHT * rows.len() as f64);
    let mut parts = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{}" "#, bottom + 10.0)
            + r#"font-family="sans-serif" font-size="11">"#,
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(LEFT - 10.0, 20.0, "end", &format!("Speed-up over the {} build", base.title())),
    ];
    for (at, &build) in others.iter().enumerate() {
        let x = LEFT + 10.0 + 100.0 * at as f64;
        parts.extend([mark(build, x, 20.0), text(x + 10.0, 20.0, "start", build.title())]);
    }
    parts.extend(axis.grid(bottom));
    for (at, row) in rows.iter().enumerate() {
        parts.extend(line_of_marks(row, builds, &axis, TOP + ROW_HEIGHT * at as f64));
    }
    parts.join("\n") + "\n</svg>\n"
}

/// From one power of two to another.
struct Axis {
    low: i32,
    high: i32,
}

impl Axis {
    fn x(&self, speedup: f64) -> f64 {
        LEFT + WIDTH * (speedup.log2() - f64::from(self.low)) / f64::from(self.high - self.low)
    }

    fn grid(&self, bottom: f64) -> impl Iterator<Item = String> {
        (self.low..=self.high).flat_map(move |power| {
            let (x, colour) = (self.x(2f64.powi(power)), if power == 0 { "#444" } else { "#ddd" });
            let label = if power < 0 { format!("1/{}", 1 << -power) } else { format!("{}x", 1 << power) };
            let rule = format!(r#"<path d="M{x:.1} {}V{bottom}" stroke="{colour}"/>"#, TOP - 12.0);
            [rule, text(x, TOP - 22.0, "middle", &label)]
        })
    }
}

fn line_of_marks(row: &Row, builds: &[Build], axis: &Axis, y: f64) -> Vec<String> {
    let mut parts = vec![text(LEFT - 10.0, y, "end", &row.label())];
    if let Some(speedup) = row.speedup(Build::Tessel, builds[0]) {
        let (from, to) = (axis.x(1.0), axis.x(speedup));
        parts.push(format!(r##"<path d="M{from:.1} {y}H{to:.1}" stroke="#a6cbe3" stroke-width="8"/>"##));
        parts.push(text(LEFT + WIDTH + 55.0, y, "end", &format!("{}x", number(Some(speedup)))));
    }
    let marks =
        builds[1..].iter().rev().filter_map(|&build| Some(mark(build, axis.x(row.speedup(build, builds[0])?), y)));
    parts.extend(marks);
    parts
}

/// Marks differ in shape as well as in colour.
fn mark(build: Build, x: f64, y: f64) -> String {
    let (shape, colour) = match build {
        Build::Plain | Build::Tessel => ("m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0", "#0072b2"),
        Build::Threads => ("m0 -5l5 5l-5 5l-5 -5z", "#009e73"),
        Build::Polly => ("m0 -5l5 9h-10z", "#d55e00"),
        Build::Blas => ("m-3.5 -3.5h7v7h-7z", "#555"),
    };
    format!(r#"<path d="M{x:.1} {y}{shape}" fill="{colour}"/>"#)
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{}" text-anchor="{anchor}">{words}</text>"#, y + 4.0)
}
