//! The sizes that an expected gain is for, and those at which the new code is entered.
//!
//! A size goes by the names of its parameters if the text of its loop has them. Otherwise those may be made up, or
//! stand for what LLVM has computed, and it is `trips(j)` after its loop.

use tessel_analysis::profile::Profiles;
use tessel_analysis::sizes::Sizes;
use tessel_model::arith::{Atom, Cond, Int, Named, Var};
use tessel_model::{Loop, Scop};
use tessel_scop::Lifted;
use tessel_search::Plan;

/// The run-time sizes of a model, in words.
pub struct Spelling<'a> {
    scop: &'a Scop,
    pub sizes: Sizes,
    /// For each size, its name if it goes by its loop.
    trips: Vec<Option<String>>,
}

impl<'a> Spelling<'a> {
    pub fn of(lifted: &Lifted, scop: &'a Scop) -> Self {
        let sizes = Profiles::of(scop).sizes;
        let mut trips = Vec::new();
        for size in &sizes.list {
            let is_written = |each: &&Loop| {
                let text =
                    crate::names::line_at(lifted.bindings.place_of(each.location)).map(|line| line.to_lowercase());
                let has = |text: &str, name: String| {
                    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name.to_lowercase())
                };
                text.is_none_or(|text| !size.value.mentions(&|var| !has(&text, name(scop, var))))
            };
            let loops = loops_of(scop, &size.value);
            let own = loops.first().filter(|_| !loops.iter().any(is_written));
            trips.push(
                own.map(|each| format!("trips({})", each.name)).filter(|name| !trips.contains(&Some(name.clone()))),
            );
        }
        Self { scop, sizes, trips }
    }

    pub fn names(&self) -> Vec<String> {
        let plain = |size: &Int| Named(size, &|var| name(self.scop, var)).to_string();
        self.sizes
            .list
            .iter()
            .zip(&self.trips)
            .map(|(size, trips)| trips.clone().unwrap_or_else(|| plain(&size.value)))
            .collect()
    }

    fn point(&self, params: &[i64]) -> String {
        let values =
            self.names().into_iter().zip(&self.sizes.list).map(|(name, size)| format!("{name} = {}", size.at(params)));
        values.collect::<Vec<_>>().join(", ")
    }

    /// What follows the expected gain in a remark. `shape` has the parameters that a profile has given.
    pub fn of_gain(&self, plan: &Plan, shape: Option<&Vec<i64>>) -> String {
        let params = plan.shape.as_ref().or(shape).cloned().unwrap_or_else(|| self.sizes.params(&self.sizes.typical()));
        let source = if shape.is_some() { ", as in the profile" } else { "" };
        let at = if self.trips.is_empty() { String::new() } else { format!(" for {}{source}", self.point(&params)) };
        let version = |plan: &Plan| {
            let report = plan.reports.iter().find(|report| !report.steps.is_empty())?;
            Some(format!("; another version for {} ({report})", self.point(plan.shape.as_ref()?)))
        };
        let versions: String = plan.versions.iter().filter_map(version).collect();
        at + &versions + &self.entry(plan).map(|test| format!("; entered if {test}")).unwrap_or_default()
    }

    /// The test of the sizes, if there is one.
    pub fn entry(&self, plan: &Plan) -> Option<String> {
        // A size that goes by its loop is a local, and takes the place of a parameter that no earlier size has.
        let mut test = plain(&plan.entry);
        for (index, size) in self.sizes.list.iter().enumerate().rev().filter(|&(index, _)| self.trips[index].is_some())
        {
            let is_own = |&var: &Var| {
                size.value.coefficient(var).abs() == 1
                    && self.sizes.list[..index].iter().all(|each| !each.value.uses(var))
            };
            let Some(own) = (0..self.scop.params.len()).map(Var::Param).find(is_own) else { continue };
            let value = Int::from(own) + (Int::local(index) - &size.value) * size.value.coefficient(own);
            test = test.map(&|part| part.replace(own, &value));
        }
        let name = |var| match var {
            Var::Local(index) => self.trips[index].clone().unwrap_or_default(),
            _ => name(self.scop, var),
        };
        (test != Cond::TRUE).then(|| Named(&test, &name).to_string())
    }
}

fn name(scop: &Scop, var: Var) -> String {
    if let Var::Param(index) = var { scop.params[index].clone() } else { var.to_string() }
}

/// The loops that have exactly so many iterations.
fn loops_of<'a>(scop: &'a Scop, size: &Int) -> Vec<&'a Loop> {
    let mut loops = Vec::new();
    for statement in &scop.statements {
        let parts = statement.domain.clone().into_conjuncts();
        let bounds: Vec<_> = parts.iter().filter_map(Cond::inequalities).flatten().collect();
        for (counter, &id) in statement.loops.iter().enumerate() {
            let side = |sign| bounds.iter().filter(move |bound| bound.coefficient(Var::Counter(counter)) == sign);
            let fits = side(1).any(|lower| side(-1).any(|upper| lower.clone() + upper + 1 == *size));
            loops.extend(fits.then_some(&scop[id]));
        }
    }
    loops
}

/// The size threshold without the caps that keep its products from overflowing, and without bounds that others imply.
fn plain(entry: &Cond) -> Cond {
    let uncapped = |atom: &Atom| match atom {
        Atom::Min(parts) => Int::minimum(parts.iter().filter(|part| part.as_constant().is_none()).cloned()),
        _ => atom.clone().into(),
    };
    let term = |(atom, factor): (&Atom, i64)| match atom {
        Atom::Product(factors) => factors.iter().map(uncapped).fold(Int::from(factor), |product, next| product * next),
        _ => Int::from(atom.clone()) * factor,
    };
    let parts = entry.map(&|value| value.terms().map(term).sum::<Int>() + value.constant()).into_conjuncts();
    let implies = |strong: &Cond, weak: &Cond| match (strong, weak) {
        (Cond::NonNegative(strong), Cond::NonNegative(weak)) => (weak.clone() - strong).as_constant() > Some(0),
        _ => false,
    };
    Cond::all(parts.iter().filter(|weak| !parts.iter().any(|strong| implies(strong, weak))).cloned())
}
