//! The checker on traces of `C[i][j] += A[i][k] * B[k][j]` that are made here, with and without faults.
//!
//! They are written in version 1, which holds each value. The lit tests seed faults in real runs.

use tessel_trace::format::{MAGIC, Record, write_header};
use tessel_trace::{Nest, Report, Role, Site, Subject, TraceFile, Verdict, check};

const N: u64 = 5;
const BASES: [u64; 3] = [0x1000, 0x2000, 0x3000];

const MODEL: &str = "scop 1
    params n;
    array f64 A[][n], B[][n], C[][n];
    temporary f64 sum;
    for i: 0 <= i < n {
        for j: 0 <= j < n {
            sum = C[i][j];
            for k: 0 <= k < n { sum = sum * 0.5 + A[i][k] * B[k][j]; }
            C[i][j] = sum;
        }
    }";

#[derive(Clone, Copy)]
struct Event {
    site: u32,
    address: u64,
    value: u64,
}

fn event(site: u32, array: usize, (row, column): (u64, u64), value: f64) -> Event {
    Event { site, address: BASES[array] + 8 * (N * row + column), value: value.to_bits() }
}

fn input((row, column): (u64, u64)) -> f64 {
    (1 + 3 * row + column) as f64
}

fn cells() -> impl Iterator<Item = (u64, u64)> {
    (0..N * N).map(|cell| (cell / N, cell % N))
}

fn original() -> Vec<Event> {
    let mut events = Vec::new();
    for (i, j) in cells() {
        let mut sum = 1.0;
        events.push(event(0, 2, (i, j), sum));
        for k in 0..N {
            events.extend([event(1, 0, (i, k), input((i, k))), event(2, 1, (k, j), input((k, j)))]);
            sum = sum * 0.5 + input((i, k)) * input((k, j));
        }
        events.push(event(3, 2, (i, j), sum));
    }
    events
}

/// Runs the instances that `runs` picks with `k` outermost, so that it stores the partial sums.
fn generated(order: [u64; N as usize], runs: impl Fn(u64, u64, u64) -> bool) -> Vec<Event> {
    let (mut sums, mut events) = ([[1.0; N as usize]; N as usize], Vec::new());
    for k in order {
        for (i, j) in cells().filter(|&(i, j)| runs(i, j, k)) {
            let sum = &mut sums[i as usize][j as usize];
            *sum = *sum * 0.5 + input((i, k)) * input((k, j));
            events.push(event(4, 2, (i, j), *sum));
        }
    }
    events
}

fn legal() -> Vec<Event> {
    generated([0, 1, 2, 3, 4], |_, _, _| true)
}

fn trace(model: &str, generated: Vec<Event>, original: Vec<Event>, complete: bool) -> Vec<u8> {
    let load = |consumed| Role::Load { consumed };
    let roles = [load(false), load(true), load(true), Role::Store { statements: vec![2] }, Role::Generated];
    let sites = roles.into_iter().zip(1..).map(|(role, column)| Site { role, line: 4, column, bytes: 8, bulk: false });
    let subject = Subject::Model(model.into());
    let nest = Nest { function: "product".into(), file: "product.c".into(), line: 2, subject, sites: sites.collect() };
    let mut bytes = [&MAGIC[..], &1u32.to_le_bytes()].concat();
    Record::Description(nest.to_json()).write(7, &mut bytes).unwrap();
    Record::Started.write(7, &mut bytes).unwrap();
    bytes.push(b'C');
    let head = [7, complete.into(), 4, generated.len() as u64, original.len() as u64, N];
    bytes.extend(head.into_iter().chain(BASES).flat_map(u64::to_le_bytes));
    for Event { site, address, value } in generated.into_iter().chain(original) {
        bytes.extend([&site.to_le_bytes()[..], &address.to_le_bytes(), &value.to_le_bytes()].concat());
    }
    Record::Arrivals(1).write(7, &mut bytes).unwrap();
    bytes
}

fn in_version_2(trace: &[u8]) -> Vec<u8> {
    let (mut file, mut bytes) = (TraceFile::new(trace).unwrap(), Vec::new());
    write_header(&mut bytes).unwrap();
    while let Some((_, record)) = file.read().unwrap() {
        record.write(7, &mut bytes).unwrap();
    }
    bytes
}

fn report(model: &str, generated: Vec<Event>) -> Report {
    let bytes = trace(model, generated, original(), true);
    let [old, new] = [check(&bytes[..]).unwrap(), check(&in_version_2(&bytes)[..]).unwrap()];
    assert_eq!(old.to_string(), new.to_string());
    new
}

#[track_caller]
fn assert_mismatch(report: Report, message: &str) {
    assert_eq!(report.nests[0].verdict, Verdict::Mismatch, "{report}");
    assert!(report.to_string().contains(message), "{report}");
}

#[test]
fn a_right_model_and_right_code_pass() {
    let expected = "\
product.c:2: product: passed
  calls: 1 traced of 1
  parameters: n = 5
  trace: 300 accesses, regular and affine
    for i0 = 0 to 5
      for i1 = 0 to 5
        val load@4:1 , C , 40*i0 + 8*i1
        for i2 = 0 to 5
          val load@4:2 , A , 40*i0 + 8*i2
          val load@4:3 , B , 8*i1 + 40*i2
        val store@4:4 , C , 40*i0 + 8*i1
  model: enumerates the same 275 loads and 25 stores
  generated code: wrote the same values to 25 cells, in 125 stores for the original's 25

1 passed, 0 failed, 0 not exercised, 0 not optimized
";
    assert_eq!(report(MODEL, legal()).to_string(), expected);
}

#[test]
fn faults_in_the_model() {
    for (right, wrong, message) in [
        ("A[i][k]", "A[k][i]", "i = 0, j = 0, k = 1, the model reads A[1][0], which the original does not load"),
        ("A[i][k]", "A[i][n - 1 - k]", "k = 1, the model reads A[0][3], which the original does not load"),
        ("A[i][k]", "A[i][0]", "the model has no access for the original's event 3, load@4:2 of the cell at A+8"),
        ("A[i][k] * ", "", "the model has no access for the original's event 1, load@4:2"),
        ("C[i][j] =", "C[j][i] =", "writes C[1][0], but the original's next store is event 23, store@4:4 of C[0][1]"),
        ("k < n", "k < n - 1", "the model has no access for the original's event 9, load@4:2"),
        ("k < n", "k <= n", "k = 5, the model reads A[0][5]"),
        ("i < n", "i < n - 1", "the model has no access for the original's event 241"),
        ("params n;", "params n; context n >= 6;", "the guard let through parameters that the model rules out"),
    ] {
        assert_mismatch(report(&MODEL.replace(right, wrong), legal()), message);
    }
}

#[test]
fn a_predicate_lets_the_original_skip_stores_but_not_move_them() {
    let model = MODEL.replace("C[i][j] = sum;", "C[i][j] = sum if sum > 0.0;");
    let is_kept = |event: &Event| event.site < 3 || event.address.is_multiple_of(16);
    let (generated, mut original): (Vec<_>, Vec<_>) =
        (legal().into_iter().filter(is_kept).collect(), original().into_iter().filter(is_kept).collect());
    assert_eq!(check(&trace(&model, generated.clone(), original.clone(), true)[..]).unwrap().count(Verdict::Passed), 1);
    original.last_mut().unwrap().address = BASES[2];
    assert_mismatch(check(&trace(&model, generated, original, true)[..]).unwrap(), "store@4:4 of C[0][0]");
}

#[test]
fn faults_in_the_generated_code() {
    let illegal = generated([0, 2, 1, 3, 4], |_, _, _| true);
    assert_mismatch(report(MODEL, illegal), "event 11, store@4:4, leaves 91.34375 in C[0][0], but the generated code");
    let dropped = generated([0, 1, 2, 3, 4], |i, j, k| (i, j, k) != (2, 3, 1));
    assert_mismatch(report(MODEL, dropped), "in C[2][3], but the generated code leaves");
    let unwritten = generated([0, 1, 2, 3, 4], |i, j, _| (i, j) != (4, 4));
    assert_mismatch(report(MODEL, unwritten), "in C[4][4], but the generated code never writes it (wrong: 1 of 25");
    let stray = [legal(), vec![event(4, 1, (1, 2), input((1, 2)))]].concat();
    assert_mismatch(report(MODEL, stray), "its event 125, store@4:5, writes B[1][2], and the original does not");
}

#[test]
fn rounding_may_differ_only_where_the_source_allows_it() {
    let off_by = |bits| legal().into_iter().map(|event| Event { value: event.value + bits, ..event }).collect();
    assert_mismatch(report(MODEL, off_by(1)), "wrong: 25 of 25");
    let loose = MODEL.replace("sum * 0.5 + A[i][k] * B[k][j]", "reassoc(sum * 0.5 + A[i][k] * B[k][j])");
    assert!(report(&loose, off_by(1)).to_string().contains("25 differ by allowed reassociation"));
    assert_mismatch(report(&loose, off_by(1 << 40)), "wrong: 25 of 25");
}

#[test]
fn a_trace_that_stops_early_is_no_pass_but_can_show_a_fault() {
    let start = |model: &str| check(&trace(model, legal(), original()[..100].into(), false)[..]).unwrap();
    assert_eq!(start(MODEL).nests[0].verdict, Verdict::NotExercised);
    assert_mismatch(start(&MODEL.replace("A[i][k]", "A[k][i]")), "the model reads A[1][0]");
}

#[test]
fn a_damaged_file_gives_an_error_or_a_report_and_no_panic() {
    let bytes = trace(MODEL, legal(), original(), true);
    assert_eq!(check(&b"0 1 2"[..]).unwrap_err().to_string(), "this is not a trace that -tessel-trace wrote");
    let newer = [&bytes[..8], &[3], &bytes[9..]].concat();
    assert_eq!(
        check(&newer[..]).unwrap_err().to_string(),
        "the trace has version 3, and this Tessel reads versions 1 to 2"
    );
    assert!(check(&bytes[..bytes.len() / 2]).unwrap().is_cut_short());
    let mut random = fastrand::Rng::with_seed(1);
    let versions = [in_version_2(&bytes), bytes];
    for bytes in versions.iter().cycle().take(1200) {
        let mut damaged = bytes.clone();
        let reach = random.choice([1000, bytes.len()]).unwrap();
        damaged[random.usize(..reach)] = random.u8(..);
        let _ = check(&damaged[..]).map(|report| report.to_string());
    }
}
