//! A picture of the pieces of a set with two dimensions and no parameters.

use anyhow::{Context, Result};
use svg::node::element::path::Data;
use svg::node::element::{Circle, Path, Polygon, Rectangle, Text, Title};
use svg::{Document, Node};
use tessel_analysis::inner_box::Side;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::isl;

use super::Answer;

const PLOT: [f64; 2] = [720.0, 480.0];
/// Left and top.
const MARGIN: [f64; 2] = [110.0, 36.0];
const LEGEND_WIDTH: f64 = 230.0;

/// Single points are drawn when they are at least this many pixels apart.
const DOT_PITCH: f64 = 7.0;

const SIDES: [(Side, &str); 5] = [
    (Side::Before(0), "#f0c987"),
    (Side::Before(1), "#a9d6b5"),
    (Side::Inside, "#5b93cf"),
    (Side::After(1), "#d9b8dc"),
    (Side::After(0), "#eeaa9b"),
];

const INK: &str = "#333";

type Point = [f64; 2];

pub fn draw(answer: &Answer) -> Result<String> {
    let view = View::of(&answer.set.points)?;
    let (width, height) = (MARGIN[0] + view.size(0) + LEGEND_WIDTH, MARGIN[1] + view.size(1).max(190.0) + 50.0);
    let (width, height) = (width.round(), height.round());
    let mut out = Document::new().set("width", width).set("height", height).set("viewBox", (0, 0, width, height));
    out = out.set("font-family", "sans-serif").set("font-size", 13);
    out.append(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"));
    for (index, side, points) in answer.split.pieces() {
        let colour = SIDES.iter().find(|known| known.0 == side).context("a side in the plane")?.1;
        for polytope in points.into_disjuncts() {
            let corners: Vec<_> = view.outline(polytope).into_iter().flat_map(|corner| view.pixel(corner)).collect();
            let piece = Polygon::new().set("points", corners).add(Title::new(answer.label(index, side)));
            out.append(painted(piece, colour));
        }
    }
    draw_dots(&mut out, &view, &answer.set.points);
    draw_axes(&mut out, &view, answer);
    draw_legend(&mut out, MARGIN[0] + view.size(0) + 24.0, answer);
    Ok(format!("{out}\n"))
}

/// The bounding box of the set. Each point has a cell of its own, so the pieces touch.
struct View {
    lower: [i64; 2],
    upper: [i64; 2],
    /// Pixels from one point to the next.
    pitch: [f64; 2],
}

impl View {
    fn of(points: &Cond) -> Result<Self> {
        let least = |dim: usize, sign: i64| -> Result<i64> {
            Ok(sign * isl::least(&(Int::counter(dim) * sign), points)?.context("the set is unbounded")?)
        };
        let (lower, upper) = ([least(0, 1)?, least(1, 1)?], [least(0, -1)?, least(1, -1)?]);
        let fitting = [0, 1].map(|dim| (PLOT[dim] / (upper[dim] as f64 - lower[dim] as f64 + 1.0)).min(48.0));
        let common = fitting[0].min(fitting[1]);
        let pitch = if fitting[0].max(fitting[1]) <= 4.0 * common { [common; 2] } else { fitting };
        Ok(Self { lower, upper, pitch })
    }

    fn size(&self, dim: usize) -> f64 {
        ((self.upper[dim] as f64 - self.lower[dim] as f64 + 1.0) * self.pitch[dim]).round()
    }

    fn pixel(&self, [x, y]: Point) -> Point {
        [
            MARGIN[0] + (x - self.lower[0] as f64 + 0.5) * self.pitch[0],
            MARGIN[1] + (self.upper[1] as f64 + 0.5 - y) * self.pitch[1],
        ]
        .map(rounded)
    }

    /// The corners of a polytope. A stride, which has no outline, is left to the dots.
    fn outline(&self, polytope: Cond) -> Vec<Point> {
        let ([left, bottom], [right, top]) =
            (self.lower.map(|at| at as f64 - 0.5), self.upper.map(|at| at as f64 + 0.5));
        let rows = polytope.into_conjuncts().into_iter().filter_map(|part| part.inequalities()).flatten();
        rows.fold(vec![[left, bottom], [right, bottom], [right, top], [left, top]], |outline, row| clip(&outline, &row))
    }
}

/// The part of a convex polygon where `row` is at least -1/2.
fn clip(polygon: &[Point], row: &Int) -> Vec<Point> {
    let factor = |dim| row.coefficient(Var::Counter(dim)) as f64;
    let height = |[x, y]: Point| factor(0) * x + factor(1) * y + row.constant() as f64 + 0.5;
    let mut kept = Vec::new();
    for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        if height(from) >= 0.0 {
            kept.push(from);
        }
        if (height(from) >= 0.0) != (height(to) >= 0.0) {
            let share = height(from) / (height(from) - height(to));
            kept.push([0, 1].map(|dim| from[dim] + share * (to[dim] - from[dim])));
        }
    }
    kept
}

fn draw_dots(out: &mut Document, view: &View, points: &Cond) {
    if view.pitch[0].min(view.pitch[1]) < DOT_PITCH {
        return;
    }
    for i in view.lower[0]..=view.upper[0] {
        for j in view.lower[1]..=view.upper[1] {
            if points.holds(&|var| if var == Var::Counter(0) { i } else { j }) {
                let [x, y] = view.pixel([i as f64, j as f64]);
                out.append(Circle::new().set("cx", x).set("cy", y).set("r", 1.8).set("fill", INK));
            }
        }
    }
}

/// The ticks are the first box's corners and the set's extremes, less those that would collide.
fn draw_axes(out: &mut Document, view: &View, answer: &Answer) {
    let (left, bottom) = (MARGIN[0] - 6.0, MARGIN[1] + view.size(1) + 6.0);
    let (right, top) = (MARGIN[0] + view.size(0), MARGIN[1]);
    let mut lines = Data::new().move_to((left, top)).vertical_line_to(bottom).horizontal_line_to(right);
    out.append(text([left, top - 10.0], "middle", &answer.set.counters[1]));
    out.append(text([right + 8.0, bottom + 4.0], "start", &answer.set.counters[0]));
    let inner = &answer.split.boxes[0];
    for dim in 0..2 {
        let mut taken = Vec::new();
        for tick in [inner.lower[dim].constant(), inner.upper[dim].constant(), view.lower[dim], view.upper[dim]] {
            let (at, label) = (view.pixel([tick as f64; 2])[dim], tick.to_string());
            let room = [8.0 * label.len() as f64 + 4.0, 14.0][dim];
            if taken.iter().any(|other: &f64| (other - at).abs() < room) {
                continue;
            }
            taken.push(at);
            let (foot, mark, place, anchor) = match dim {
                0 => ((at, bottom), (0, 5), [at, bottom + 20.0], "middle"),
                _ => ((left, at), (-5, 0), [left - 8.0, at + 4.0], "end"),
            };
            lines = lines.move_to(foot).line_by(mark);
            out.append(text(place, anchor, &label));
        }
    }
    out.append(Path::new().set("d", lines).set("fill", "none").set("stroke", INK));
}

fn draw_legend(out: &mut Document, left: f64, answer: &Answer) {
    for (row, (side, colour)) in (0..).zip(SIDES) {
        let top = MARGIN[1] + 24.0 * f64::from(row);
        out.append(painted(Rectangle::new().set("x", left).set("y", top).set("width", 16).set("height", 16), colour));
        out.append(text([left + 24.0, top + 13.0], "start", &answer.label(0, side).replace("box 1", "a box")));
    }
}

fn painted<T: Node>(mut shape: T, colour: &str) -> T {
    shape.assign("fill", colour);
    shape.assign("stroke", INK);
    shape.assign("stroke-width", 0.7);
    shape
}

fn text([x, y]: Point, anchor: &str, content: &str) -> Text {
    Text::new(content).set("x", rounded(x)).set("y", rounded(y)).set("text-anchor", anchor)
}

/// To a tenth of a pixel, which keeps the file short.
fn rounded(pixels: f64) -> f64 {
    (10.0 * pixels).round() / 10.0
}
