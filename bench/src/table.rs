//! The results as Markdown tables.

use crate::catalog::{SHAPED, group};
use crate::measure::{Build, Row};
use crate::size::Size;

type Ratio = Box<dyn Fn(&Row) -> Option<f64>>;

/// A column's title and its value in a row. Each is a ratio, so that its geometric mean makes sense.
pub struct Column {
    pub title: String,
    pub value: Ratio,
}

/// Speed-ups over the first build, Tessel's share of the fastest library's speed, and ratios of compile time.
pub fn columns(builds: &[Build]) -> Vec<Column> {
    let base = builds[0];
    let column = |title: String, value: Ratio| Column { title, value };
    let speedup = |&build: &Build| column(build.title().into(), Box::new(move |row| row.speedup(build, base)));
    let mut columns: Vec<_> = builds[1..].iter().map(speedup).collect();
    if builds.contains(&Build::Tessel) && Build::LIBRARIES.iter().any(|library| builds.contains(library)) {
        columns.push(column("Tessel / library".into(), Box::new(Row::share)));
    }
    for build in [Build::Tessel, Build::Polly].into_iter().filter(|build| builds[1..].contains(build)) {
        let ratio = move |row: &Row| Some(compile_seconds(row, build)? / compile_seconds(row, base)?);
        columns.push(column(format!("compile, {}", build.title()), Box::new(ratio)));
    }
    columns
}

fn compile_seconds(row: &Row, build: Build) -> Option<f64> {
    Some(row.samples.get(&build)?.compile_seconds)
}

pub fn header(builds: &[Build]) -> String {
    let columns = columns(builds);
    let time = format!("{}, ms", builds[0].title());
    let titles = [time].into_iter().chain(columns.iter().map(|column| column.title.clone()));
    let rule = line(&"-".repeat(LABEL_WIDTH), (0..=columns.len()).map(|_| "---------:".into()), "---");
    format!("{}\n{rule}", line("benchmark", titles, "output"))
}

pub fn row(row: &Row, builds: &[Build]) -> String {
    let time = row.samples.get(&builds[0]).map(|sample| sample.seconds * 1e3);
    let values = [time].into_iter().chain(columns(builds).into_iter().map(|column| (column.value)(row)));
    let differing: Vec<_> = builds.iter().filter(|&&build| row.differs(build)).map(|build| build.title()).collect();
    let output = if differing.is_empty() { "same".into() } else { format!("DIFFERS: {}", differing.join(", ")) };
    line(&row.label(), values.map(number), &output)
}

/// Geometric means by group and in all, the shares by shape, then the added compile time.
pub fn summary(rows: &[Row], builds: &[Build]) -> String {
    let columns = columns(builds);
    let groups = rows.chunk_by(|a, b| group(&a.name) == group(&b.name)).map(|rows| (group(&rows[0].name), rows));
    let means = groups.chain([("all", rows)]).map(|(name, rows)| {
        let means = columns.iter().map(|column| geometric_mean(rows.iter().filter_map(&column.value)));
        line(&format!("**{name}**, geometric mean"), [None].into_iter().chain(means).map(number), "") + "\n"
    });
    let added = [Build::Tessel, Build::Polly].into_iter().filter_map(|build| added_compile_time(rows, build));
    means.chain(shares_by_shape(rows)).chain(added).collect()
}

fn shares_by_shape(rows: &[Row]) -> Option<String> {
    const BANDS: [&str; 5] = ["at 4 to 16", "at 24 to 64", "at 128 to 256", "from 1000", "on skinny shapes"];
    let band_of = |row: &Row| match row.size.filter(|_| group(&row.name) == SHAPED)? {
        Size::Square(4..=16) => Some(0),
        Size::Square(24..=64) => Some(1),
        Size::Square(128..=256) => Some(2),
        Size::Square(1000..) => Some(3),
        Size::Square(_) => None,
        Size::Sides(_) => Some(4),
    };
    let share = |(band, words): (usize, &str)| {
        let mean = geometric_mean(rows.iter().filter(|row| band_of(row) == Some(band)).filter_map(Row::share))?;
        Some(format!("{:.0}% {words}", 100.0 * mean))
    };
    let shares: Vec<_> = BANDS.into_iter().enumerate().filter_map(share).collect();
    (!shares.is_empty()).then(|| format!("\nOf the faster library's products, Tessel reaches {}.\n", shares.join(", ")))
}

fn added_compile_time(rows: &[Row], build: Build) -> Option<String> {
    let added = |rows: &[Row]| Some(compile_seconds(&rows[0], build)? - compile_seconds(&rows[0], Build::Plain)?);
    let added: Vec<_> = rows.chunk_by(|a, b| a.name == b.name).filter_map(added).collect();
    let (most, mean) = (added.iter().copied().reduce(f64::max)?, added.iter().sum::<f64>() / added.len() as f64);
    Some(format!("\n{} adds {mean:.2} s to a compile on average, and {most:.2} s at most.", build.title()))
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value.ln(), count + 1));
    (count > 0).then(|| (sum / f64::from(count)).exp())
}

/// Three significant digits, or more before the point.
pub fn number(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize))
}

const LABEL_WIDTH: usize = 36;

fn line(label: &str, cells: impl Iterator<Item = String>, last: &str) -> String {
    let cells: String = cells.map(|cell| format!(" {cell:>10} |")).collect();
    format!("| {label:<LABEL_WIDTH$} |{cells} {last} |")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::Sample;

    fn measured(name: &str, tessel_seconds: f64, tessel_hash: &str) -> Row {
        let sample =
            |seconds, compile_seconds, hash: &str| Sample { seconds, compile_seconds, hash: hash.into(), sum: None };
        let samples =
            [(Build::Plain, sample(1.0, 0.1, "a")), (Build::Tessel, sample(tessel_seconds, 0.3, tessel_hash))];
        Row { name: name.into(), size: Some(Size::Square(8)), samples: samples.into() }
    }

    fn cells(line: &str) -> Vec<&str> {
        line.split('|').map(str::trim).filter(|cell| !cell.is_empty()).collect()
    }

    #[test]
    fn a_row_has_ratios_and_names_a_build_that_differs() {
        let text = row(&measured("g/x", 0.25, "b"), &[Build::Plain, Build::Tessel]);
        assert_eq!(cells(&text), ["g/x 8", "1000", "4.00", "3.00", "DIFFERS: Tessel"]);
    }

    #[test]
    fn a_share_is_of_the_faster_library() {
        let mut row = measured("shaped/double", 0.5, "a");
        for (library, seconds) in [(Build::Blas, 0.4), (Build::Xsmm, 0.25)] {
            row.samples.insert(library, Sample { seconds, ..row.samples[&Build::Plain].clone() });
        }
        assert!(shares_by_shape(&[row]).unwrap().ends_with("reaches 50% at 4 to 16.\n"));
    }

    #[test]
    fn means_are_geometric() {
        let text = summary(&[measured("g/x", 0.5, "a"), measured("g/y", 0.125, "a")], &[Build::Plain, Build::Tessel]);
        assert_eq!(cells(text.lines().next().unwrap()), ["**g**, geometric mean", "4.00", "3.00"]);
        assert!(text.ends_with("Tessel adds 0.20 s to a compile on average, and 0.20 s at most."));
    }
}
