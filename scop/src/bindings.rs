//! What the names of a model stand for in the host function.

use std::collections::HashMap;

use tessel_llvm::debug::Place;
use tessel_llvm::ir::{Block, Value};
use tessel_model::arith::{Cond, Int};

pub struct Bindings {
    /// The header of the first nest, and the blocks that enter it. The guard goes on those edges.
    pub entry: Block,
    pub entering: Vec<Block>,
    /// Where the fast path ends.
    pub exit: Block,
    /// What `Var::Param` means. The model's parameters come first; only the guard knows the rest.
    pub symbols: Vec<Symbol>,
    pub inputs: Vec<Value>,
    /// One for each array of the model.
    pub arrays: Vec<Location>,
    /// An instruction for each statement.
    pub origins: Vec<Value>,
    /// The values that are used after the SCoP.
    pub results: Vec<(Target, Source)>,
    pub loops: Vec<SourceLoop>,
    /// The instructions on the path that the model describes, in program order.
    pub instructions: Vec<Value>,
    /// Maps an instruction whose value the SCoP does not change to the first of its equals. If that is in the
    /// SCoP too, the guard computes a copy; a phi of the first header stands for its value on entry.
    pub invariants: HashMap<Value, Value>,
}

#[derive(Debug, Clone)]
pub struct Symbol {
    pub name: String,
    pub definition: Definition,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Definition {
    /// An invariant integer, extended to 64 bits.
    Value { value: Value, signed: bool },
    /// The bytes from the second pointer to the first.
    Distance(Value, Value),
    /// An expression in earlier symbols that isl need not see.
    Computed(Int),
    /// Rounded down, for a positive divisor.
    Quotient(Int, Int),
    /// An integer that each row of a table stores about itself. A [`crate::guard::Step::Uniform`] finds it.
    PerRow(Value),
}

/// An invariant pointer plus bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub base: Value,
    pub offset: Int,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    Memory(Address),
    /// A cell on the host's stack, for a result.
    Result,
    Temporary,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// A phi of the exit block, which gets one more incoming value.
    Phi(Value),
    /// An instruction with uses beyond the exit.
    Instruction(Value),
}

#[derive(Debug, Clone)]
pub enum Source {
    Invariant(Value),
    /// The array with this index.
    Cell(usize),
    /// The first alternative whose condition holds. One does.
    Pointer(Vec<(Cond, Address)>),
}

pub struct SourceLoop {
    pub header: Block,
    pub latches: Vec<Block>,
    pub depth: usize,
    pub place: Option<Place>,
}

impl Bindings {
    /// The start of the loop that the model puts at `location`, or else of the first loop.
    pub fn place_of(&self, location: tessel_model::Location) -> Option<Place> {
        let is_there = |source: &&SourceLoop| self::location(source.place) == location;
        let transfer =
            || self.origins.iter().map(|origin| origin.place()).find(|&place| self::location(place) == location);
        self.loops.iter().find(is_there).map(|source| source.place).or_else(transfer).unwrap_or(self.loops[0].place)
    }
}

/// A place as the model states it.
pub(crate) fn location(place: Option<Place>) -> tessel_model::Location {
    let place = place.map(Place::shown);
    place.map_or_else(tessel_model::Location::default, |place| tessel_model::Location {
        line: place.line(),
        column: place.column(),
    })
}

impl Target {
    pub fn value(self) -> Value {
        let (Self::Phi(value) | Self::Instruction(value)) = self;
        value
    }
}
