//! What a sweep's cases add up to.

use crate::case::{Case, LOSS, Path, SUSPECT};
use std::collections::BTreeMap;
use std::fmt;

/// An estimate is good if it is within this factor of the measured gain.
const TOLERANCE: f64 = 2.0;
/// A forced plan that gains this much is worth listing.
const MISSED: f64 = 1.5;
/// The longest list.
const LISTED: usize = 12;

pub struct Summary<'a>(pub &'a [Case]);

#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    pub cases: usize,
    pub fast: usize,
    pub fallbacks: usize,
    pub suspects: usize,
    pub losses: usize,
    /// The geometric mean of the gains.
    pub mean: f64,
    pub worst: f64,
    /// The cases with an expected gain, and those of them in which it was good.
    pub estimates: usize,
    pub good_estimates: usize,
}

impl Totals {
    pub fn of(cases: &[&Case]) -> Self {
        let count = |test: &dyn Fn(&Case) -> bool| cases.iter().filter(|case| test(case)).count();
        let gains = cases.iter().map(|case| case.gain());
        Self {
            cases: cases.len(),
            fast: count(&|case| case.path == Path::Fast),
            fallbacks: count(&|case| case.path == Path::Fallback),
            suspects: count(&|case| case.gain() < SUSPECT),
            losses: count(&|case| case.gain() < LOSS),
            mean: (gains.clone().map(f64::ln).sum::<f64>() / cases.len() as f64).exp(),
            worst: gains.fold(f64::INFINITY, f64::min),
            estimates: count(&|case| case.expected.is_some()),
            good_estimates: count(&|case| error(case).is_some_and(|error| error <= TOLERANCE)),
        }
    }

    /// No loss, and fewer than one suspect in a hundred cases.
    pub fn is_never_slower(&self) -> bool {
        self.losses == 0 && 100 * self.suspects < self.cases
    }
}

/// The factor between the expected gain and the measured one.
fn error(case: &Case) -> Option<f64> {
    let ratio = case.expected? / case.gain?;
    Some(ratio.max(ratio.recip()))
}

impl Summary<'_> {
    pub fn totals(&self) -> Totals {
        Totals::of(&self.0.iter().collect::<Vec<_>>())
    }

    fn table(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        self.0.iter().for_each(|case| kinds.entry(case.kind).or_default().push(case));
        writeln!(
            f,
            "kind          cases  fast fallback <{SUSPECT}  <{LOSS}  worst   mean  estimates within {TOLERANCE}x"
        )?;
        for (kind, totals) in
            kinds.iter().map(|(kind, cases)| (*kind, Totals::of(cases))).chain([("all", self.totals())])
        {
            let Totals { cases, fast, fallbacks, suspects, losses, mean, worst, estimates, good_estimates } = totals;
            write!(f, "{kind:<13} {cases:>5} {fast:>5} {fallbacks:>8} {suspects:>5} {losses:>5} ")?;
            writeln!(f, "{worst:>6.2} {mean:>6.2}  {good_estimates} of {estimates}")?;
        }
        Ok(())
    }

    /// The cases with the highest scores, one for each kernel.
    fn list(
        &self,
        f: &mut fmt::Formatter,
        title: &str,
        score: impl Fn(&Case) -> Option<f64>,
        figures: impl Fn(&Case) -> String,
    ) -> fmt::Result {
        let mut scored: Vec<_> = self.0.iter().filter_map(|case| Some((score(case)?, case))).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        writeln!(f, "\n{title}: {} cases", scored.len())?;
        let mut seeds = Vec::new();
        for (_, case) in scored {
            if seeds.len() < LISTED && !seeds.contains(&case.seed) {
                seeds.push(case.seed);
                writeln!(f, "  {} {case}\n        {}", figures(case), case.remark)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let slowdown = |case: &Case| (case.gain() < SUSPECT).then(|| case.gain().recip());
        self.list(f, "Slower", slowdown, |case| format!("{:.2}x", case.gain()))?;
        let both = |case: &Case| format!("{:.2}x, expected {:.2}x", case.gain(), case.expected.unwrap_or(f64::NAN));
        self.list(f, "Misjudged", |case| error(case).filter(|&error| error > TOLERANCE), both)?;
        let tried = self.0.iter().filter(|case| case.forced.is_some()).count();
        let missed = |case: &Case| case.forced.filter(|&gain| gain >= MISSED);
        let title = format!("A forced plan gains {MISSED}x or more, of {tried} tried");
        self.list(f, &title, missed, |case| format!("{:.2}x", case.forced.unwrap_or(f64::NAN)))?;
        writeln!(f)?;
        self.table(f)?;
        let totals = self.totals();
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
        let (suspects, good) =
            (percent(totals.suspects, totals.cases), percent(totals.good_estimates, totals.estimates));
        write!(f, "\n{} cases: {} under {LOSS}x, {suspects:.1}% under {SUSPECT}x. ", totals.cases, totals.losses)?;
        write!(f, "{good:.0}% of {} estimates are within {TOLERANCE}x.", totals.estimates)
    }
}
