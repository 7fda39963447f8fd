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
    /// The loads whose addresses the data picks from two.
    pub picked: Vec<Value>,
    /// Set if the model only computes what some inner loops give, and the original nest still does all the rest.
    pub ahead: Option<Ahead>,
    /// Set if the model is the update of an elimination, and the original nest still does all the rest.
    pub deferred: Option<Deferred>,
}

/// The model applies some pivots to some columns. Its arrays are those columns and then the pivots' own, each from the
/// first pivot's row on. The numbers here are symbols; the guard gives those of the model typical values.
pub struct Deferred {
    /// The loop of the update, which the nest skips.
    pub kernel: Kernel,
    /// The edges that leave the nest, each with whether the update of its iteration comes before it.
    pub exits: Vec<(Block, Block, bool)>,
    /// The model's numbers of pivots, rows and columns.
    pub block: [usize; 3],
    /// In a table of rows, the model's parameters for the first pivot and the first column.
    pub starts: Option<[usize; 2]>,
    /// The rows and the columns of the matrix, and the bytes from one to the next.
    pub size: [usize; 2],
    pub strides: [usize; 2],
}

/// The model fills a buffer for a block of iterations of the outermost loop. The nest then runs, and takes the results
/// of its kernels from there.
pub struct Ahead {
    /// The loops around the kernels, outermost first, as indices into [`Bindings::loops`]. They index the buffer.
    pub around: Vec<usize>,
    pub kernels: Vec<Kernel>,
    /// The symbols for the first iteration of a block, and for their number. The guard gives those of the first block.
    pub first: usize,
    pub count: usize,
    /// The symbols for the iterations of the outermost loop, and for the cells of one iteration in each array.
    pub total: usize,
    pub width: usize,
    /// The writes of the nest that might reach one of the guard's ranges. One that does ends the use of the buffer.
    pub watched: Vec<Watched>,
    /// The functions that the guard must find to be the module's own.
    pub definitions: Vec<Value>,
    /// Calls through a pointer, each with the functions that are known to write nothing. Any other ends the use too.
    pub callbacks: Vec<(Value, Vec<Value>)>,
    /// The edges that leave the nest.
    pub exits: Vec<(Block, Block)>,
}

/// An inner nest that only computes scalars.
pub struct Kernel {
    pub header: Block,
    pub entering: Vec<Block>,
    pub exit: Block,
    /// Each with its array.
    pub results: Vec<(Target, Source)>,
    /// The results that are pointers, each with the base from which its array has the bytes.
    pub bases: Vec<(Target, Value)>,
}

pub struct Watched {
    pub instruction: Value,
    pub pointer: Value,
    pub length: Length,
}

/// A number of bytes.
#[derive(Debug, Clone, Copy)]
pub enum Length {
    Constant(i64),
    /// What the instruction's operand at this position says.
    Operand(u32),
    /// So many cells of this size.
    Cells(Value, i64),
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
    /// The least or the greatest index that a load gives. A [`crate::guard::Lookup`] finds it.
    Extreme { load: Value, signed: bool, is_greatest: bool },
    /// What a chain of floating-point operations, each an operand of the next, makes of an integer, rounded toward
    /// zero. The first converts that integer, and all other operands are invariant.
    Converted { chain: Vec<Value>, integer: Int },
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
    /// This many bytes into the buffer of an [`Ahead`].
    Buffer(i64),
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
