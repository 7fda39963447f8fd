//! The sizes that an expected gain is for, and those at which the new code is entered.

use tessel_analysis::profile::Profiles;
use tessel_model::Scop;
use tessel_model::arith::{Atom, Cond, Int, Named, Var};
use tessel_search::{Plan, Version};

pub fn size_name(scop: &Scop, size: &Int) -> String {
    Named(size, &|var| name(scop, var)).to_string()
}

fn name(scop: &Scop, var: Var) -> String {
    if let Var::Param(index) = var { scop.params[index].clone() } else { var.to_string() }
}

/// What follows the expected gain in a remark. `shape` has the parameters that a profile has given.
pub fn of_gain(scop: &Scop, plan: &Plan, shape: Option<&Vec<i64>>) -> String {
    let sizes = Profiles::of(scop).sizes;
    let spelled = |params: &[i64]| {
        let values = sizes.list.iter().map(|size| format!("{} = {}", size_name(scop, &size.value), size.at(params)));
        values.collect::<Vec<_>>().join(", ")
    };
    let params = plan.shape.as_ref().or(shape).cloned().unwrap_or_else(|| sizes.params(&sizes.typical()));
    let source = if shape.is_some() { ", as in the profile" } else { "" };
    let at = if sizes.list.is_empty() { String::new() } else { format!(" for {}{source}", spelled(&params)) };
    let version = |Version { plan, .. }: &Version| {
        let report = plan.reports.iter().find(|report| !report.steps.is_empty())?;
        Some(format!("; another version for {} ({report})", spelled(plan.shape.as_ref()?)))
    };
    let versions: String = plan.versions.iter().filter_map(version).collect();
    at + &versions + &entry(scop, plan).map(|test| format!("; entered if {test}")).unwrap_or_default()
}

/// The test of the sizes, if there is one.
pub fn entry(scop: &Scop, plan: &Plan) -> Option<String> {
    (plan.entry != Cond::TRUE).then(|| Named(&plain(&plan.entry), &|var| name(scop, var)).to_string())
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
