//! `-tessel-export`: a file for each SCoP.

use std::hash::{DefaultHasher, Hash, Hasher};

use inkwell::values::FunctionValue;
use tessel_llvm::remark;
use tessel_model::Scop;
use tessel_tools::export::{self, Format};

use crate::settings::Settings;

/// Leaves room in a file name of 255 bytes.
const LONGEST_SYMBOL: usize = 200;

pub struct Exporter<'a, 'ctx> {
    function: FunctionValue<'ctx>,
    settings: &'a Settings,
    written: usize,
}

impl<'a, 'ctx> Exporter<'a, 'ctx> {
    pub fn new(function: FunctionValue<'ctx>, settings: &'a Settings) -> Self {
        Self { function, settings, written: 0 }
    }

    /// Writes `SYMBOL.NUMBER.FORMAT`, where the number counts the function's SCoPs from 1.
    pub fn write(&mut self, scop: &Scop) {
        let Some(directory) = &self.settings.export else { return };
        self.written += 1;
        let (symbol, format) =
            (self.function.get_name().to_string_lossy(), self.settings.format.unwrap_or(Format::OpenScop));
        let path = directory.join(format!("{}.{}.{}", stem(&symbol), self.written, format.name()));
        let line = scop.loops.first().map_or(0, |outermost| outermost.location.line);
        match export::everything(scop, format) {
            Ok(text) => {
                if let Err(error) = std::fs::write(&path, format!("# {symbol}:{line}\n{text}")) {
                    remark::error(self.function, &format!("cannot write {}: {error}", path.display()));
                }
            }
            Err(error) => remark::warning(self.function, &format!("cannot export {symbol}:{line}: {error}")),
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
