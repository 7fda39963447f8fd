//! `-tessel-export`: a file for each SCoP.

use std::hash::{DefaultHasher, Hash, Hasher};

use inkwell::values::FunctionValue;
use tessel_llvm::debug::Place;
use tessel_llvm::{ir, remark};
use tessel_model::Scop;
use tessel_search::{Plan, recipe};
use tessel_tools::export::{self, Format};

use crate::settings::Settings;

/// Leaves room in a file name of 255 bytes.
const LONGEST_SYMBOL: usize = 200;

pub struct Exporter<'a, 'ctx> {
    function: FunctionValue<'ctx>,
    settings: &'a Settings,
    written: usize,
    /// For `schedule`: the lines of the nests of each SCoP so far, and its steps.
    orders: Vec<(Vec<u32>, String)>,
}

impl<'a, 'ctx> Exporter<'a, 'ctx> {
    pub fn new(function: FunctionValue<'ctx>, settings: &'a Settings) -> Self {
        Self { function, settings, written: 0, orders: Vec::new() }
    }

    /// Writes `SYMBOL.NUMBER.FORMAT`, where the number counts the function's SCoPs from 1.
    pub fn write(&mut self, scop: &Scop) {
        let (symbol, format) = (self.function.get_name().to_string_lossy(), self.format());
        if self.settings.export.is_none() || format == Format::Schedule {
            return;
        }
        self.written += 1;
        let line = scop.loops.first().map_or(0, |outermost| outermost.location.line);
        match export::everything(scop, format) {
            Ok(text) => self.save(self.written, &format!("# {symbol}:{line}\n{text}")),
            Err(error) => remark::warning(self.function, &format!("cannot export {symbol}:{line}: {error}")),
        }
    }

    /// Adds the order of a plan to `SYMBOL.1.schedule`, which is a schedule file for the whole function.
    pub fn write_order(&mut self, nests: &[Option<Place>], scop: &Scop, plan: &Plan) {
        if self.settings.export.is_none() || self.format() != Format::Schedule {
            return;
        }
        let lines: Vec<_> = nests.iter().flatten().map(|place| place.shown().line()).collect();
        let steps = match plan.program.scop.statements == scop.statements {
            true => recipe::steps_of(scop, &plan.schedule),
            false => {
                "  # Tessel rewrites these statements in a way that no steps express, and keeps that choice.\n".into()
            }
        };
        self.orders.push((lines, steps));

        let symbol = self.function.get_name().to_string_lossy();
        let name = ir::demangle(&symbol);
        let comment = if name == symbol { String::new() } else { format!("  # {name}") };
        let orders: String = (0..self.orders.len()).map(|at| self.order(at)).collect();
        self.save(1, &format!("tessel-schedule {}\n\nfunction {symbol}{comment}\n{orders}\n", recipe::VERSION));
    }

    /// Steps find their SCoP by its lines, so copies of one nest can only have the same ones.
    fn order(&self, at: usize) -> String {
        let (lines, steps) = &self.orders[at];
        let is_copy = |other: &&(Vec<u32>, String)| lines.is_empty() || other.0.iter().any(|line| lines.contains(line));
        let places: String = lines.iter().map(|line| format!(" @{line}")).collect();
        if self.orders[..at].iter().any(|other| is_copy(&other)) {
            String::new()
        } else if self.orders.iter().filter(is_copy).any(|other| *other != self.orders[at]) {
            format!("  # The copies of the nest{places} get different orders, so Tessel keeps choosing them.\n")
        } else if lines.is_empty() {
            steps.clone()
        } else {
            format!("  scop{places}\n{steps}")
        }
    }

    fn format(&self) -> Format {
        self.settings.format.unwrap_or(Format::OpenScop)
    }

    fn save(&self, number: usize, text: &str) {
        let Some(directory) = &self.settings.export else { return };
        let stem = stem(&self.function.get_name().to_string_lossy());
        let path = directory.join(format!("{stem}.{number}.{}", self.format().name()));
        if let Err(error) = std::fs::write(&path, text) {
            remark::error(self.function, &format!("cannot write {}: {error}", path.display()));
        }
    }
}

fn stem(symbol: &str) -> String {
    let plain = symbol.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"_.$".contains(letter), "_");
    if plain.len() <= LONGEST_SYMBOL {
        return plain;
    }
    let mut hasher = DefaultHasher::new();
    symbol.hash(&mut hasher);
    format!("{}-{:x}", &plain[..LONGEST_SYMBOL], hasher.finish())
}
