//! The shapes of a picture of a plane of iterations. The page's style sheet colours them by their classes.

use svg::node::element::path::Data;
use svg::node::element::{Circle, Path, Rectangle, Text};
use svg::{Document, Node};

use super::plane::{Plane, Point};

/// The side of the drawing, and the room for labels around it, in pixels.
const SIDE: f64 = 280.0;
const MARGIN: f64 = 44.0;

/// A picture of single points has this many to a side.
pub const CLOSE_UP: i64 = 10;
/// A picture of areas has at most this many samples to a side.
pub const SAMPLES: i64 = 140;

pub type Shape = Box<dyn Node>;

/// The outer loop runs down, and the inner one to the right.
pub struct Canvas<'a> {
    plane: &'a Plane,
    /// The pixels for one iteration of each loop.
    scale: [f64; 2],
}

impl<'a> Canvas<'a> {
    pub fn new(plane: &'a Plane) -> Self {
        Self { plane, scale: [0, 1].map(|axis| SIDE / plane.side(axis).max(CLOSE_UP) as f64) }
    }

    /// The y and x of a place in a point's cell: its corner at 0, its middle at 0.5.
    fn pixel(&self, point: Point, within: f64) -> [f64; 2] {
        [0, 1].map(|axis| ((point[axis] - self.plane.lower[axis]) as f64 + within) * self.scale[axis])
    }

    pub fn dot(&self, point: Point, chosen: bool) -> Shape {
        let [y, x] = self.pixel(point, 0.5);
        Circle::new().set("cx", rounded(x)).set("cy", rounded(y)).set("r", if chosen { 4.5 } else { 2.5 }).into()
    }

    pub fn arrow(&self, ends: [Point; 2], flow: bool, bold: bool) -> Shape {
        let [[y0, x0], [y1, x1]] = ends.map(|point| self.pixel(point, 0.5));
        let length = (x1 - x0).hypot(y1 - y0);
        let (dx, dy) = ((x1 - x0) / length * 5.0, (y1 - y0) / length * 5.0);
        let at = |x, y| (rounded(x), rounded(y));
        let (tail, tip) = (at(x0 + dx, y0 + dy), at(x1 - dx, y1 - dy));
        let (left_barb, right_barb) = (at(-dx + dy / 2.0, -dy - dx / 2.0), at(-dx - dy / 2.0, -dy + dx / 2.0));
        let data = Data::new().move_to(tail).line_to(tip).move_by(left_barb).line_to(tip).line_by(right_barb);
        let class = [if flow { "flow" } else { "reuse" }, if bold { "bold" } else { "faint" }].join(" ");
        Path::new().set("class", class).set("d", data).into()
    }

    fn rectangle(&self, class: &str, lower: Point, upper: Point) -> Shape {
        let ([top, left], [bottom, right]) = (self.pixel(lower, 0.0), self.pixel(upper, 1.0));
        let corner = Rectangle::new().set("class", class).set("x", rounded(left)).set("y", rounded(top));
        corner.set("width", rounded(right - left)).set("height", rounded(bottom - top)).into()
    }

    pub fn frame(&self, lower: Point, upper: Point) -> Shape {
        self.rectangle("box", lower, upper)
    }

    /// The domain in the class that `shade` gives each point. Equal neighbours share a rectangle.
    pub fn areas(&self, shade: impl Fn(Point) -> &'static str) -> Vec<Shape> {
        let Plane { lower, upper, .. } = *self.plane;
        // An odd step does not miss every point of a domain with an even stride.
        let step = [0, 1].map(|axis| ((self.plane.side(axis) - 1) / SAMPLES + 1) | 1);
        let starts = |axis: usize| (lower[axis]..=upper[axis]).step_by(step[axis] as usize);
        let class = |point| self.plane.contains(point).then(|| shade(point));
        let rows: Vec<(i64, Vec<_>)> =
            starts(0).map(|outer| (outer, starts(1).map(|inner| (inner, class([outer, inner]))).collect())).collect();
        let mut shapes = Vec::new();
        for band in rows.chunk_by(|a, b| a.1 == b.1) {
            for run in band[0].1.chunk_by(|a, b| a.1 == b.1) {
                let last = [band[band.len() - 1].0, run[run.len() - 1].0];
                let end = [0, 1].map(|axis| (last[axis] + step[axis] - 1).min(upper[axis]));
                shapes.extend(run[0].1.map(|class| self.rectangle(class, [band[0].0, run[0].0], end)));
            }
        }
        shapes
    }

    /// The picture of `shapes`, with the names of the two loops.
    pub fn document(&self, title: &str, counters: [String; 2], shapes: Vec<Shape>) -> Document {
        let extent = SIDE + MARGIN + 8.0;
        let empty = Document::new().set("viewBox", (-MARGIN, -MARGIN, extent, extent));
        let empty = empty.set("role", "img").set("aria-label", title);
        self.labels(counters).into_iter().chain(shapes).fold(empty, Document::add)
    }

    fn labels(&self, [outer, inner]: [String; 2]) -> [Shape; 6] {
        let Plane { lower, upper, .. } = *self.plane;
        let [[top, left], [bottom, right]] = [lower, upper].map(|point| self.pixel(point, 0.5));
        let text = |class, x: f64, y: f64, text: String| {
            Text::new(text).set("class", class).set("x", x.round()).set("y", y.round())
        };
        [
            text("start", left - 3.0, -8.0, lower[1].to_string()),
            text("end", right + 3.0, -8.0, upper[1].to_string()),
            text("middle name", (left + right) / 2.0, -22.0, format!("{inner} →")),
            text("end", -6.0, top + 8.0, lower[0].to_string()),
            text("end", -6.0, bottom + 4.0, upper[0].to_string()),
            // Turned to run down the side, where a name of any length has room.
            text("middle name", (top + bottom) / 2.0, 32.0, format!("{outer} →")).set("transform", "rotate(90)"),
        ]
        .map(Shape::from)
    }
}

/// To a hundredth of a pixel, which keeps the page small.
fn rounded(pixels: f64) -> f32 {
    ((pixels * 100.0).round() / 100.0) as f32
}
