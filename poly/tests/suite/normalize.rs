//! Normalization gives back the source's form, and never changes a result.

use tessel_model::Scop;
use tessel_tools::interpret::{self, Interpreter, values};
use tessel_transform::normalize::{normalize, split};

/// Normalizes, and compares results and footprints at several sizes.
fn normalized(scop: &Scop) -> Scop {
    let new = normalize(scop.clone()).unwrap_or_else(|error| panic!("{error}\n{scop}"));
    let mut compared = 0;
    for sizes in [[1, 1, 1], [2, 3, 1], [5, 4, 3], [3, 6, 4]] {
        let params: Vec<_> = sizes.into_iter().cycle().take(scop.params.len()).collect();
        if !scop.context.holds(&values(&[], &params)) {
            continue;
        }
        let [before, after] = [scop, &new].map(|scop| {
            let mut interpreter = Interpreter::new(scop, &params, sizes[0] as u64);
            interpret::instances(scop, &params).unwrap().iter().for_each(|instance| interpreter.execute(instance));
            (interpreter.effects(), interpreter.footprint())
        });
        assert!(before.0 == after.0, "the results differ at {params:?}:\n{scop}\n{new}");
        assert!(after.1.0.is_subset(&before.1.0), "new cells are touched at {params:?}:\n{scop}\n{new}");
        assert!(after.1.1.is_subset(&before.1.1), "new cells are written at {params:?}:\n{scop}\n{new}");
        compared += 1;
    }
    assert!(compared > 0, "no size fits the context of\n{scop}");
    new
}

/// The loops and statements, without their places in the source.
fn body(scop: &Scop) -> String {
    let mut scop = scop.clone();
    scop.loops.iter_mut().for_each(|each| each.location = Default::default());
    for (index, statement) in scop.statements.iter_mut().enumerate() {
        (statement.origin, statement.location) = (index, Default::default());
    }
    let declares = |line: &&str| {
        ["scop", "params", "context", "input", "array", "rows", "temporary"].contains(&line.split(' ').next().unwrap())
    };
    scop.to_string().lines().skip_while(declares).map(|line| format!("{line}\n")).collect()
}

/// Each file holds a lifted model, and after `# becomes` its normal form as a comment. `TESSEL_BLESS=1` writes that.
#[test]
fn lifted_models_come_out_as_their_sources_were_written() {
    for entry in std::fs::read_dir("lifted").unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let (lifted, expected) = text.split_once("# becomes\n").unwrap_or((&text, ""));
        let scop = lifted.parse().unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let found: String = body(&normalized(&scop)).lines().map(|line| format!("# {line}\n")).collect();
        if std::env::var_os("TESSEL_BLESS").is_some() {
            std::fs::write(&path, format!("{lifted}# becomes\n{found}")).unwrap();
        } else {
            assert!(found == expected, "{path:?} becomes\n{found}");
        }
    }
}

#[test]
fn clean_models_stay_as_they_are() {
    for entry in std::fs::read_dir("models").unwrap() {
        let scop: Scop = std::fs::read_to_string(entry.unwrap().path()).unwrap().parse().unwrap();
        assert_eq!(body(&normalized(&scop)), body(&scop));
    }
}

#[test]
fn random_models_keep_their_results() {
    let (mut before, mut after) = (0, 0);
    for seed in crate::support::seeds(100) {
        println!("seed {seed}");
        let scop = crate::support::random::scop(seed, true);
        before += scop.statements.len();
        after += normalized(&scop).statements.len();
    }
    assert!(3 * after < 2 * before, "{before} statements became {after}");
}

fn sweep(declarations: &str, statement: &str) -> Scop {
    let nest = format!("for k: 1 <= k < n {{ for i: 0 <= i < n {{ for j: 1 <= j <= n {{ {statement}; }} }} }}");
    format!("scop 1 params n; context n >= 2; {declarations}; for t: 0 <= t < 2 {{ {nest} }}").parse().unwrap()
}

#[test]
fn sweeps_that_are_split_at_their_pivots_keep_their_results() {
    let sweeps = [
        sweep("array i32 D[][n]", "D[i][j] = smin(D[i][j], D[i][k] + D[k][j])"),
        sweep(
            "array i64 D[][n], w[]",
            "D[j][i + 1] = 3 * D[j][i + 1] + D[k][i + 1] * (D[j][k + 1] - w[k]) + i64(i - j)",
        ),
        sweep("array f64 D[][n]", "D[i][j] = D[i][k] + D[k][j] if D[i][k] + D[k][j] < D[i][j]"),
        "scop 1 params n; array i64 D[][n]; temporary i64 t; for k: 0 <= k < n { for i: 0 <= i < n {
            t[k][i] = D[i][k]; for j: 0 <= j < n { D[i][j] = D[i][j] + t[k][i] * D[k][j]; } } }"
            .parse()
            .unwrap(),
    ];
    for scop in sweeps {
        for (block, n) in [(1, 3), (3, 7), (4, 8), (16, 5)] {
            let split = split::at_pivots(&scop, block).unwrap().unwrap_or_else(|| panic!("not split:\n{scop}")).scop;
            assert!(interpret::run(&split, &[n], 1) == interpret::run(&scop, &[n], 1), "{split}");
        }
    }
}

#[test]
fn a_sweep_that_reads_other_cells_or_skips_its_pivots_is_not_split() {
    for statement in [
        "D[i][j] = D[i][k] + D[k][j] + D[k][k]",
        "D[i][j] = D[i][k] + D[k][j] where i >= 2",
        "D[i][j] = D[i][k] + D[k][j] where i < j",
    ] {
        assert!(split::at_pivots(&sweep("array i32 D[][n]", statement), 4).unwrap().is_none(), "{statement}");
    }
}
