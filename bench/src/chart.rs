//! The results as SVG charts.

use crate::catalog::{SHAPED, group};
use crate::measure::{Build, Row};
use crate::size::Size;
use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use std::path::Path;

const FONT: (&str, u32) = ("sans-serif", 14);
const WIDTH: u32 = 960;
const ROW_HEIGHT: u32 = 16;
const PALE_BLUE: RGBColor = RGBColor(0xa6, 0xcb, 0xe3);

/// A line of marks for each row, on a logarithmic axis.
pub fn speedups(rows: &[Row], builds: &[Build], path: &Path) -> Result<()> {
    let (base, others, count) = (builds[0], &builds[1..], rows.len() as i32);
    let points = |build| {
        let heights = (0..count).rev();
        rows.iter().zip(heights).filter_map(move |(row, height)| Some((row.speedup(build, base)?, height)))
    };
    let all = others.iter().flat_map(|&build| points(build));
    let (low, high) = all.fold((0.5, 2.0), |(low, high), (speedup, _)| (speedup.min(low), speedup.max(high)));
    let label = |height: &i32| rows.iter().rev().nth(*height as usize).map(Row::label).unwrap_or_default();

    let sheet = SVGBackend::new(path, (WIDTH, 170 + ROW_HEIGHT * rows.len() as u32)).into_drawing_area();
    sheet.fill(&WHITE)?;
    // The legend has the space to the right of the highest mark.
    let mut chart = ChartBuilder::on(&sheet)
        .caption(format!("Speed-up over the {} build", base.title()), FONT)
        .margin(12)
        .x_label_area_size(24)
        .y_label_area_size(260)
        .build_cartesian_2d((low / 1.2..high * 5.0).log_scale().base(2.0), -1..count)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(FONT)
        .x_labels(16)
        .x_label_formatter(&|speedup| format!("{speedup}x"))
        .y_labels(rows.len() + 2)
        .y_label_formatter(&label)
        .draw()?;
    let bar = |(speedup, height)| PathElement::new([(1.0, height), (speedup, height)], PALE_BLUE.stroke_width(8));
    chart.draw_series(points(Build::Tessel).map(bar))?;
    for &build in others.iter().filter(|&&build| points(build).next().is_some()) {
        chart
            .draw_series(points(build).map(|point| EmptyElement::at(point) + mark(build)))?
            .label(build.title())
            .legend(move |point| EmptyElement::at(point) + mark(build));
    }
    chart.configure_series_labels().label_font(FONT).background_style(WHITE).border_style(BLACK).draw()?;
    Ok(sheet.present()?)
}

/// The speed of square products against their size, in a panel for each type. Says whether there are any.
pub fn speeds_by_size(rows: &[Row], builds: &[Build], path: &Path) -> Result<bool> {
    let is_square = |row: &&Row| group(&row.name) == SHAPED && matches!(row.size, Some(Size::Square(_)));
    let squares: Vec<_> = rows.iter().filter(is_square).collect();
    let types: Vec<_> = squares.chunk_by(|a, b| a.name == b.name).collect();
    if types.is_empty() {
        return Ok(false);
    }
    let sheet = SVGBackend::new(path, (WIDTH, 380)).into_drawing_area();
    sheet.fill(&WHITE)?;
    for (panel, rows) in sheet.split_evenly((1, types.len())).iter().zip(types) {
        draw_speeds(panel, rows, builds)?;
    }
    sheet.present()?;
    Ok(true)
}

fn draw_speeds(panel: &DrawingArea<SVGBackend, Shift>, rows: &[&Row], builds: &[Build]) -> Result<()> {
    let points = |build| rows.iter().filter_map(move |row| size_and_gigaflops(row, build));
    let all = builds.iter().flat_map(|&build| points(build));
    let (largest, fastest) = all.fold((2.0, 1.0), |(x, y), (size, speed)| (size.max(x), speed.max(y)));
    let mut chart = ChartBuilder::on(panel)
        .caption(&rows[0].name, FONT)
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(52)
        .build_cartesian_2d((1.0..largest * 1.2).log_scale().base(2.0), 0.0..fastest * 1.1)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(FONT)
        .x_labels(16)
        .x_label_formatter(&|size| format!("{size:.0}"))
        .y_label_formatter(&|speed| format!("{speed:.0}"))
        .x_desc("size")
        .y_desc("GFLOP/s")
        .draw()?;
    for &build in builds {
        chart.draw_series(LineSeries::new(points(build), colour(build)))?;
        chart
            .draw_series(points(build).map(|point| EmptyElement::at(point) + mark(build)))?
            .label(build.title())
            .legend(move |point| EmptyElement::at(point) + mark(build));
    }
    let mut legend = chart.configure_series_labels();
    Ok(legend.position(SeriesLabelPosition::UpperLeft).label_font(FONT).background_style(WHITE).draw()?)
}

fn size_and_gigaflops(row: &Row, build: Build) -> Option<(f64, f64)> {
    let Size::Square(side) = row.size? else { return None };
    let side = f64::from(side);
    Some((side, 2.0 * side.powi(3) / row.samples.get(&build)?.seconds / 1e9))
}

fn colour(build: Build) -> RGBColor {
    match build {
        Build::Plain => RGBColor(0xaa, 0xaa, 0xaa),
        Build::Tessel => RGBColor(0x00, 0x72, 0xb2),
        Build::Threads => RGBColor(0x00, 0x9e, 0x73),
        Build::Polly => RGBColor(0xd5, 0x5e, 0x00),
        Build::Blas => RGBColor(0x44, 0x44, 0x44),
        Build::Xsmm => RGBColor(0xcc, 0x79, 0xa7),
        Build::Dnnl => RGBColor(0xe6, 0x9f, 0x00),
        Build::Opencv => RGBColor(0x56, 0xb4, 0xe9),
    }
}

/// Marks differ in shape as well as in colour.
fn mark(build: Build) -> Polygon<(i32, i32)> {
    let corners: &[_] = match build {
        Build::Plain => &[(-4, -2), (4, -2), (4, 2), (-4, 2)],
        Build::Tessel => &[(-2, -4), (2, -4), (4, -2), (4, 2), (2, 4), (-2, 4), (-4, 2), (-4, -2)],
        Build::Threads => &[(0, -5), (5, 0), (0, 5), (-5, 0)],
        Build::Polly => &[(0, -5), (5, 4), (-5, 4)],
        Build::Blas => &[(-3, -3), (3, -3), (3, 3), (-3, 3)],
        Build::Xsmm => &[(0, 5), (5, -4), (-5, -4)],
        Build::Dnnl => &[(5, 0), (-4, 5), (-4, -5)],
        Build::Opencv => &[(-5, 0), (4, 5), (4, -5)],
    };
    Polygon::new(corners, colour(build))
}
