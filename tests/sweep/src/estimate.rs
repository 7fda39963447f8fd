//! What the cost model expects of a call: asked with `-tessel-sizes`, and read from the messages of the report.

use std::collections::BTreeSet;
use tessel_fuzz::program::{Language, Program};
use tessel_fuzz::source::integer_arguments;
use tessel_harness::Compiler;
use tessel_report::Nest;

/// What stands before each answer in a message.
const ANSWER: &str = "; at ";

/// The values of a kernel's sizes in one call, each as `n=100`.
pub struct Point(Vec<String>);

pub fn points(program: &Program) -> Vec<Point> {
    let point = |arguments: Vec<(String, i64)>| {
        Point(arguments.iter().map(|(name, value)| format!("{name}={value}")).collect())
    };
    integer_arguments(program).into_iter().map(point).collect()
}

/// The same compiler, which also keeps the names of sizes and asks for the gain at each call.
pub fn asking(compiler: &Compiler, programs: &[Program]) -> Compiler {
    let points: BTreeSet<_> = programs.iter().flat_map(points).map(|point| point.0.join(",")).collect();
    let names = if programs[0].language == Language::C { "-fno-discard-value-names" } else { "-g" };
    compiler.flags([names]).tessel([format!("-tessel-sizes={}", Vec::from_iter(points).join("/"))])
}

pub fn without_answers(message: &str) -> &str {
    message.split(ANSWER).next().unwrap_or(message)
}

impl Point {
    /// The gain of the whole kernel, or `None` if the model has a size that is no parameter of the kernel.
    ///
    /// Most of the work is in the nests that are as deep as the deepest rewritten one. They count alike.
    pub fn expected_gain(&self, nests: &[&Nest]) -> Option<f64> {
        let depth = nests.iter().filter(|nest| nest.optimized).map(|nest| nest.depth).max()?;
        let gains = nests.iter().filter(|nest| nest.depth >= depth).map(|nest| self.gain_of(nest));
        let gains = gains.collect::<Option<Vec<_>>>()?;
        Some(gains.len() as f64 / gains.iter().map(|gain| gain.recip()).sum::<f64>())
    }

    fn gain_of(&self, nest: &Nest) -> Option<f64> {
        if !nest.optimized {
            return Some(1.0);
        }
        let is_here = |sizes: &str| sizes.split_terminator(',').all(|size| self.0.iter().any(|own| own == size));
        let mut answers = nest.message.split(ANSWER).skip(1).filter_map(|answer| answer.split_once(": "));
        match answers.find(|(sizes, _)| is_here(sizes))?.1 {
            words if words.starts_with("the original runs") => Some(1.0),
            figure => figure.split_once('x')?.0.parse().ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_nests_answer_for_their_point() {
        let nest =
            |depth, optimized, message: &str| Nest { depth, optimized, message: message.into(), ..Nest::default() };
        let product = nest(3, true, "tiled i; at n=8: the original runs; at n=80: 3.00x");
        let point = |size: &str| Point(vec![size.into(), "m=1".into()]);
        assert_eq!(point("n=80").expected_gain(&[&product, &nest(2, false, "")]), Some(3.0));
        assert_eq!(point("n=80").expected_gain(&[&product, &nest(3, false, "")]), Some(1.5));
        assert_eq!(point("n=8").expected_gain(&[&product]), Some(1.0));
        assert_eq!(point("n=9").expected_gain(&[&product]), None);
        assert_eq!(without_answers(&product.message), "tiled i");
    }
}
