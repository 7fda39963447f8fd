//! The names by which two builds know the same nest. Neither lines nor debug information go into them.

use std::collections::HashMap;
use std::hash::Hasher;

use fnv::FnvHasher;
use inkwell::values::FunctionValue;
use tessel_llvm::cfg::{BlockId, Cfg};
use tessel_llvm::edit;
use tessel_llvm::ir::{self, Block, Value};

use super::SEEN_HINT;

/// Of a function before it changes.
pub struct Keys {
    pub host: String,
    /// By the header of each loop. Only looked up, so its order is never seen.
    loops: HashMap<Block, Loop>,
}

pub struct Loop {
    pub key: u64,
    /// The headers of the loops within it, at any depth.
    pub inner: Vec<Block>,
    /// An earlier run of the pass has dealt with it.
    pub was_seen: bool,
    latches: Vec<Block>,
}

impl Keys {
    pub fn of(function: FunctionValue) -> Self {
        let cfg = Cfg::of(function).expect("the function has loops");
        let (mut loops, mut equals) = (HashMap::new(), HashMap::<u64, u64>::new());
        for header in cfg.blocks().filter(|&block| cfg.is_header(block)) {
            let hash = fingerprint(&cfg, header);
            let number = equals.entry(hash).and_modify(|count| *count += 1).or_default();
            let inner = cfg.members(header).iter().filter(|&&block| block != header && cfg.is_header(block));
            let latches: Vec<_> = cfg.latches(header).map(|latch| cfg.block(latch)).collect();
            let was_seen = latches[0].terminator().loop_hints().iter().any(|hint| hint == SEEN_HINT);
            // Programs that read JSON keep 53 bits of a number.
            let key = (hash >> 12) + *number;
            let inner = inner.map(|&block| cfg.block(block)).collect();
            loops.insert(cfg.block(header), Loop { key, inner, was_seen, latches });
        }
        Self { host: host_name(&function.get_name().to_string_lossy()), loops }
    }

    /// `None` for a loop that Tessel has made.
    pub fn get(&self, header: Block) -> Option<&Loop> {
        self.loops.get(&header)
    }

    /// Adds a hint to a loop and to those within it.
    pub fn hint(&self, header: Block, hint: &str) {
        let inner = self.get(header).into_iter().flat_map(|own| &own.inner);
        for each in inner.chain([&header]).filter_map(|&header| self.get(header)) {
            edit::add_loop_hint(&each.latches, hint);
        }
    }
}

/// Of a loop's operations, types, constants and callees.
fn fingerprint(cfg: &Cfg, header: BlockId) -> u64 {
    let mut hasher = FnvHasher::default();
    for instruction in cfg.members(header).iter().flat_map(|&block| cfg.block(block).instructions()) {
        let callee = instruction.callee_name().map(|name| host_name(&name));
        let constants: Vec<_> = instruction.operands().into_iter().filter_map(Value::as_bits).collect();
        hasher.write(format!("{:?}{:?}{callee:?}{constants:?}", instruction.opcode(), instruction.kind()).as_bytes());
    }
    hasher.finish()
}

/// Without the hashes that ThinLTO and rustc add, which change with the flags.
fn host_name(symbol: &str) -> String {
    let name = ir::demangle(symbol.split('.').next().unwrap_or(symbol));
    match name.rsplit_once("::h") {
        Some((path, hash)) if hash.len() == 16 && hash.chars().all(|c| c.is_ascii_hexdigit()) => path.into(),
        _ => name,
    }
}
