//! SVG pictures of a nest's deepest statement: its iterations and dependences, its tiles and its inner box.

use tessel_analysis::dataflow::{Dependences, Kind};
use tessel_analysis::inner_box::{self, Sizes};
use tessel_model::arith::{Int, Var};
use tessel_model::{Result, Scop, StatementId, isl};
use tessel_report::{Cut, Details};

use super::canvas::{CLOSE_UP, Canvas, SAMPLES, Shape};
use super::plane::{Plane, Point, are_coupled, best_axes};

pub struct Picture {
    pub title: &'static str,
    pub svg: String,
    pub caption: String,
}

/// Those that apply to the nest and can be computed within the budget. A single loop has none.
pub fn of(scop: &Scop, details: &Details) -> Vec<Picture> {
    let statements = details.statements.iter().map(|&index| StatementId(index));
    let weight = |&id: &StatementId| (scop[id].depth(), scop[id].reads().count());
    let Some(statement) = statements.rev().max_by_key(weight) else { return Vec::new() };
    let subject = Subject { scop, statement, details };
    let painters: [&dyn Fn() -> Result<Option<Picture>>; 4] =
        [&|| subject.iterations(), &|| subject.tiles(false), &|| subject.tiles(true), &|| subject.inner_box()];
    painters.into_iter().filter_map(|paint| isl::with_budget(super::BUDGET, paint).ok().flatten()).collect()
}

struct Subject<'a> {
    scop: &'a Scop,
    statement: StatementId,
    details: &'a Details,
}

impl Subject<'_> {
    fn iterations(&self) -> Result<Option<Picture>> {
        let depth = self.scop[self.statement].depth();
        let is_peer = |id: StatementId| self.details.statements.contains(&id.0) && self.scop[id].depth() == depth;
        let mut dependences = Dependences::of(self.scop)?.all;
        dependences.retain(|each| is_peer(each.statement) && is_peer(each.writer.statement));
        let is_crossed = |axis: &usize| {
            dependences.iter().any(|each| each.distance.get(*axis).is_some_and(|&range| range != (Some(0), Some(0))))
        };
        let Some(mut plane) = self.plane(CLOSE_UP, |axes| axes.into_iter().filter(is_crossed).count())? else {
            return Ok(None);
        };
        let cropped = plane.crop(CLOSE_UP)?;

        let mut arrows = std::collections::BTreeMap::new();
        for dependence in &dependences {
            for arrow in plane.arrows(self.scop, dependence)? {
                *arrows.entry(arrow).or_insert(false) |= dependence.kind == Kind::Flow;
            }
        }
        let (canvas, points) = (Canvas::new(&plane), plane.points());
        let Some(&chosen) = points.get(points.len() * 11 / 20) else { return Ok(None) };
        let dots = points.iter().map(|&point| canvas.dot(point, point == chosen));
        let lines = arrows.iter().map(|(&ends, &flow)| canvas.arrow(ends, flow, ends[1] == chosen));
        let legend = match arrows.is_empty() {
            true => "No dependence crosses these loops.",
            false => {
                "An arrow comes from the nearest iteration that must run earlier: red for a value that flows, blue for a cell that is reused."
            }
        };
        Ok(Some(self.picture("Iterations and dependences", &plane, cropped, dots.chain(lines).collect(), legend)))
    }

    fn tiles(&self, registers: bool) -> Result<Option<Picture>> {
        let cuts =
            self.details.cuts.iter().filter(|cut| cut.statement == self.statement.0 && cut.registers == registers);
        let crosses = |cut: &&Cut, axes: [usize; 2]| axes.iter().any(|&axis| cut.coefficients[axis] != 0);
        let crossing = |axes| cuts.clone().filter(|cut| crosses(cut, axes)).collect::<Vec<_>>();
        let is_slanted = |cut: &Cut, axes: [usize; 2]| axes.iter().all(|&axis| cut.coefficients[axis] != 0);
        let score = |axes| crossing(axes).iter().map(|cut| if is_slanted(cut, axes) { 3 } else { 1 }).sum();
        let Some(axes) = best_axes(self.scop[self.statement].depth(), score) else {
            return Ok(None);
        };
        let cuts = crossing(axes);
        let Some(side) = cuts.iter().map(|cut| (cut.size * 7 / 2).max(CLOSE_UP)).max() else { return Ok(None) };
        let Some(mut plane) = Plane::new(self.scop, self.statement, axes, side)? else { return Ok(None) };
        let cropped = plane.crop(side)?;

        let index = |cut: &Cut, point: Point| {
            (cut.coefficients[axes[0]] * point[0] + cut.coefficients[axes[1]] * point[1]).div_euclid(cut.size)
        };
        let shade = |point| {
            let sum: i64 = cuts.iter().enumerate().map(|(at, cut)| index(cut, point) * (1 + at as i64 % 2)).sum();
            ["shade0", "shade1", "shade2", "shade3"][sum.rem_euclid(4) as usize]
        };
        let sizes: Vec<_> = cuts.iter().map(|cut| format!("{} of {}", cut.size, self.direction(cut))).collect();
        let legend =
            format!("A tile spans {}. The sizes are exact; the cuts may start elsewhere.", sizes.join(" and "));
        let title = if registers { "Register tiles" } else { "Cache tiles" };
        Ok(Some(self.picture(title, &plane, cropped, Canvas::new(&plane).areas(shade), &legend)))
    }

    fn inner_box(&self) -> Result<Option<Picture>> {
        let Some(plane) = self.plane(SAMPLES, |_| 0)? else { return Ok(None) };
        let Some((inner, _)) = inner_box::fit(&plane.domain, 2, &true.into())? else { return Ok(None) };
        let corner = |values: &[Int]| [0, 1].map(|axis| Sizes::default().eval(&values[axis]));
        let (lower, upper) = (corner(&inner.lower), corner(&inner.upper));
        let canvas = Canvas::new(&plane);
        let range = |axis: usize| format!("{} <= {} <= {}", lower[axis], self.counter(plane.axes[axis]), upper[axis]);
        let legend = match (lower, upper) == (plane.lower, plane.upper) {
            true => "The domain is a rectangle, so the box is all of it.".into(),
            false => format!("The rectangular core, which full tiles can fill: {} and {}.", range(0), range(1)),
        };
        let shapes = canvas.areas(|_| "shade1").into_iter().chain([canvas.frame(lower, upper)]).collect();
        Ok(Some(self.picture("Inner box", &plane, false, shapes, &legend)))
    }

    /// A slanted border is worth most in a picture.
    fn plane(&self, side: i64, score: impl Fn([usize; 2]) -> usize) -> Result<Option<Plane>> {
        let statement = &self.scop[self.statement];
        let axes =
            best_axes(statement.depth(), |axes| 2 * usize::from(are_coupled(&statement.domain, axes)) + score(axes));
        Ok(axes.map(|axes| Plane::new(self.scop, self.statement, axes, side)).transpose()?.flatten())
    }

    fn counter(&self, depth: usize) -> String {
        self.scop.name(&self.scop[self.statement], Var::Counter(depth))
    }

    fn direction(&self, cut: &Cut) -> String {
        let terms = cut.coefficients.iter().enumerate().map(|(depth, &factor)| Int::counter(depth) * factor);
        let sum = terms.fold(Int::from(0), |sum, term| sum + term);
        tessel_model::arith::Named(&sum, &|var| self.scop.name(&self.scop[self.statement], var)).to_string()
    }

    fn picture(&self, title: &'static str, plane: &Plane, cropped: bool, shapes: Vec<Shape>, legend: &str) -> Picture {
        let statement = &self.scop[self.statement];
        let used = (0..plane.params.len()).filter(|&index| statement.domain.mentions(&|var| var == Var::Param(index)));
        let sizes: Vec<_> =
            used.map(|index| format!("{} = {}", self.scop.params[index], plane.params[index])).collect();
        let caption = format!(
            "{legend} {} statement at line {}{}.",
            if cropped { "A corner of the" } else { "The" },
            statement.location.line,
            if sizes.is_empty() { String::new() } else { format!(", for {}", sizes.join(", ")) },
        );
        let svg = Canvas::new(plane).document(title, plane.axes.map(|depth| self.counter(depth)), shapes).to_string();
        Picture { title, svg, caption }
    }
}
