//! Random models that are valid by construction: every temporary is written before it is read.

use fastrand::Rng;
use tessel_model::Scop;

const SCALARS: [&str; 4] = ["s", "t", "u", "v"];
const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// A model in the parameters `n` and `m`, both at least 1. With `scalars`, it is rich in what LLVM leaves of them.
pub fn scop(seed: u64, scalars: bool) -> Scop {
    let mut writer = Writer { rng: Rng::with_seed(seed), depth: 0, scalars, cells: Vec::new(), budget: 0, branches: 0 };
    writer.budget = if scalars { 12 } else { writer.rng.usize(1..5) };
    let nests: String = (0..writer.rng.usize(1..3)).map(|_| writer.for_loop(Writer::body)).collect();
    let locals: String = (1..=writer.branches).map(|number| format!(", local{number}")).collect();
    let starts = if scalars { "s = 0.0; t = 1.0; u = alpha; v = 2.0; p = true;" } else { "" };
    let text = format!(
        "scop 1 params n, m; context n >= 1 and m >= 1; input f64 alpha;
        array f64 A[][64], B[][64], C[][64], x[], y[], out; temporary f64 s, t, u, v{locals}; temporary i1 p;
        {starts} {nests}"
    );
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

struct Writer {
    rng: Rng,
    depth: usize,
    scalars: bool,
    /// The cells named so far, with the depth that each needs. Naming them again makes dependences.
    cells: Vec<(String, usize)>,
    /// The statements left to write.
    budget: usize,
    branches: usize,
}

impl Writer {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.rng.usize(..count) == 0
    }

    fn counter(&mut self) -> &'static str {
        if self.depth == 0 { "0" } else { self.pick(&COUNTERS[..self.depth]) }
    }

    fn for_loop(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        let (outer, name) = (self.counter(), COUNTERS[self.depth]);
        let lower = self.pick(&["0", "0", "0", "1", outer]);
        let upper = self.pick(&["n", "n", "m", if outer == "0" { "m" } else { outer }]);
        self.depth += 1;
        let body = body(self);
        self.depth -= 1;
        self.cells.retain(|cell| cell.1 <= self.depth);
        format!("for {name}: {lower} <= {name} < {upper} {{\n{body}}}\n")
    }

    fn body(&mut self) -> String {
        let mut text = String::new();
        while text.is_empty() || self.budget > 0 && !self.one_in(3) {
            text += &match self.rng.usize(..10) {
                0..3 if self.depth < 3 => self.for_loop(Self::body),
                3..6 if self.depth < 3 && self.scalars => self.carried_value(),
                6 if self.scalars => self.branch(),
                3..7 if self.depth < 3 && !self.scalars => self.for_loop(Self::body),
                _ => self.statement(),
            };
        }
        text
    }

    /// An accumulator or a forwarded load, in one of the shapes that LLVM gives them or nearly so.
    fn carried_value(&mut self) -> String {
        let (phi, next, cell) = (self.pick(&SCALARS), self.pick(&SCALARS), self.cell());
        let start = match self.rng.usize(..3) {
            0 => format!("{phi} = 0.0;\n"),
            1 => format!("{cell} = 0.0;\n{phi} = 0.0;\n"),
            _ => format!("{phi} = {cell};\n"),
        };
        let update = self.for_loop(|writer| {
            if writer.one_in(4) {
                let (value, test) = (writer.value(1), writer.pick(&["p", "p", "p ^ true"]));
                let other = if writer.one_in(4) { writer.statement() } else { String::new() };
                return format!(
                    "p = {value} < {phi};\n{cell} = {value} if {test};\n{other}{phi} = p ? {value} : {phi};\n"
                );
            }
            let update = format!("{next} = {phi} * 0.5 + {};\n", writer.value(1));
            let store = match writer.rng.usize(..4) {
                0 => format!("{cell} = {next};\n"),
                1 => format!("{} = {next};\n", writer.cell()),
                _ => String::new(),
            };
            let other = if writer.one_in(3) { writer.statement() } else { String::new() };
            format!("{update}{store}{other}{phi} = {next};\n")
        });
        self.budget = self.budget.saturating_sub(4);
        format!("{start}{update}{cell} = {phi}{};\n", self.pick(&["", "", " * alpha"]))
    }

    /// A data-dependent branch, with a scalar of its own that is read only where it was written.
    fn branch(&mut self) -> String {
        self.branches += 1;
        self.budget = self.budget.saturating_sub(3);
        let local = format!("local{}", self.branches);
        let test = format!("p = {} > 0.0;\n{local} = {} if p;\n", self.value(0), self.value(1));
        let (otherwise, predicate) = match self.one_in(2) {
            true => (format!("{local} = {} if p ^ true;\n", self.value(0)), ""),
            false => (String::new(), " if p"),
        };
        format!("{test}{otherwise}{} = {} + {local}{predicate};\n", self.place(), self.value(0))
    }

    fn statement(&mut self) -> String {
        self.budget = self.budget.saturating_sub(1);
        if self.scalars && self.one_in(10) {
            return format!("p = {} > 0.0;\n", self.value(0));
        }
        let target = self.place();
        let (value, ordered) = match self.rng.usize(..12) {
            0 => (format!("@exp({})", self.value(0)), self.pick(&["", " ordered"])),
            1..5 if self.scalars => (self.value(0), ""),
            5..9 => (format!("{target} + {} * {}", self.place(), self.value(0)), ""),
            _ => (self.value(2), ""),
        };
        let predicate = match self.rng.usize(..16) {
            0 => format!(" if {} > 0.0", self.value(0)),
            1 | 2 if self.scalars => self.pick(&[" if p", " if p ^ true"]).into(),
            _ => String::new(),
        };
        let statement = format!("{target} = {value}{predicate}");
        let (a, b) = (self.counter(), self.counter());
        match self.rng.usize(..16) {
            0 => format!("{statement} where {a} % 2 = 0{ordered};\n"),
            1 => format!("{statement} where {a} != {b} + 1{ordered};\n"),
            2 => format!("{statement} where {a} = 0{ordered};\n"),
            3 => {
                let between = if self.one_in(2) { self.statement() } else { String::new() };
                format!("{statement} where {a} <= 1{ordered};\n{between}{statement} where {a} > 1{ordered};\n")
            }
            _ => format!("{statement}{ordered};\n"),
        }
    }

    fn value(&mut self, height: usize) -> String {
        match self.rng.usize(..12) {
            _ if height > 0 => {
                let right = self.rng.usize(..height);
                format!("({} {} {})", self.value(height - 1), self.pick(&["+", "-", "*"]), self.value(right))
            }
            0 => self.pick(&["alpha", "0.0"]).into(),
            1 => format!("sitofp.f64(i32({}))", self.counter()),
            _ => self.place(),
        }
    }

    fn place(&mut self) -> String {
        if self.scalars && self.one_in(2) { self.pick(&SCALARS).into() } else { self.cell() }
    }

    fn cell(&mut self) -> String {
        if !self.cells.is_empty() && self.one_in(3) {
            return self.cells[self.rng.usize(..self.cells.len())].0.clone();
        }
        let cell = match self.pick(&["A", "A", "B", "B", "C", "C", "x", "x", "y", "out"]) {
            "out" => "out".into(),
            vector @ ("x" | "y") => format!("{vector}[{}]", self.subscript()),
            matrix => format!("{matrix}[{}][{}]", self.subscript(), self.subscript()),
        };
        self.cells.push((cell.clone(), self.depth));
        cell
    }

    fn subscript(&mut self) -> String {
        let (a, b) = (self.counter(), self.counter());
        match self.rng.usize(..24) {
            0 | 1 => format!("{a} - 1"),
            2 | 3 => format!("{a} + 1"),
            4 => format!("{a} + {b}"),
            5 => format!("n - {a}"),
            6 => format!("2*{a}"),
            7 => "0".into(),
            _ => a.into(),
        }
    }
}
