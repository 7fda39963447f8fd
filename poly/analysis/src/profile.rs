//! What the planner needs to know of one statement, as numbers.

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, ArrayId, Expr, NodeId, Op, Scop, Statement, StatementId, Storage, isl};

use crate::dataflow::same_cell;
use crate::dependences::reduction_operator;
use crate::sizes::Sizes;
use crate::temporaries::is_per_point;
use crate::trips::{Bounds, Trips, Variation};

/// The profile of each statement of a SCoP, at typical sizes until they are given others.
pub struct Profiles {
    all: Vec<Profile>,
    pub sizes: Sizes,
    /// The polyhedra of each statement's domain.
    bounds: Vec<Vec<Bounds>>,
}

pub struct Profile {
    /// For each two counters, how many bounds tie them together.
    pub slants: Vec<Vec<usize>>,
    /// The mean trip count of each loop.
    pub extents: Vec<f64>,
    /// Whether it stands for many trip counts, so that nothing is known of its remainders.
    pub is_guess: Vec<bool>,
    /// Whether the compiler knows it.
    pub is_constant: Vec<bool>,
    /// Whether it differs from one execution of the loop to the next, away from the edges of the domain too.
    pub is_slanted: Vec<bool>,
    /// As [`Trips::slides`].
    pub slides: Vec<bool>,
    /// By how much a step of each counter moves the bounds that tie it to others: the size of a block that it counts.
    pub paces: Vec<f64>,
    pub instances: f64,
    /// The write comes first. No two are the same access.
    pub references: Vec<Reference>,
    /// The size of the widest value, which decides the lanes of a vector.
    pub widest: usize,
    pub is_reduction: bool,
    /// Its innermost loop overwrites a cell that every iteration reads, which fails LLVM's test for overlap.
    pub overlaps_itself: bool,
    /// It is the piece of a statement in which a clamped subscript is pinned, so it runs only along a border.
    is_border: bool,
    operations: usize,
}

pub struct Reference {
    pub access: Access,
    /// Equal for accesses of one SCoP that lie a constant distance apart.
    pub class: usize,
    pub reads: bool,
    pub writes: bool,
    /// How far a step of each counter moves it.
    pub strides: Vec<Stride>,
    /// `[subscript][counter]`.
    pub coefficients: Vec<Vec<i64>>,
    pub bytes: usize,
    /// From one row to the next, if that is a constant.
    pub row_bytes: Option<i64>,
    /// A temporary that lives in a register.
    pub per_point: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Zero,
    /// To the next or the previous cell.
    Unit,
    /// Within a cache line or to the next.
    Near(usize),
    Far,
}

impl Profiles {
    pub fn of(scop: &Scop) -> Self {
        let per_point: Vec<_> = scop.array_ids().map(|array| is_per_point(scop, array)).collect();
        let mut classes = Vec::new();
        let mut all: Vec<_> =
            scop.statements.iter().map(|statement| Profile::new(scop, statement, &per_point, &mut classes)).collect();
        let freedom: Vec<usize> =
            all.iter().map(|profile| profile.references.iter().map(Reference::rank).sum()).collect();
        for (at, statement) in scop.statements.iter().enumerate().filter(|(_, statement)| statement.depth() > 1) {
            let is_inner_piece = |(other, &free): (&Statement, &usize)| {
                (other.origin, &other.loops, &other.write) == (statement.origin, &statement.loops, &statement.write)
                    && free > freedom[at]
            };
            all[at].is_border = scop.statements.iter().zip(&freedom).any(is_inner_piece);
        }
        let polyhedra = |statement: &Statement| {
            let pieces = statement.domain.clone().into_disjuncts().into_iter();
            pieces.map(|piece| Bounds::of(piece, statement.depth())).collect()
        };
        let bounds: Vec<_> = scop.statements.iter().map(polyhedra).collect();
        let mut profiles = Self { all, sizes: Sizes::of(scop, &bounds), bounds };
        profiles.measure(&profiles.sizes.params(&profiles.sizes.typical()), false);
        profiles
    }

    /// Takes the sizes that are typical of another model with the same parameters.
    pub fn size_like(&mut self, other: &Profiles) {
        self.measure(&other.sizes.params(&other.sizes.typical()), false);
    }

    /// Takes these parameters for the typical ones.
    pub fn expect(&mut self, params: &[i64]) {
        self.sizes.list.iter_mut().for_each(|size| size.typical = size.at(params).clamp(1, size.most));
        self.resize(&self.sizes.params(&self.sizes.typical()));
    }

    /// Takes these parameters for a guess at the sizes.
    pub fn size_for(&mut self, params: &[i64]) {
        self.measure(params, false);
    }

    /// Counts the trips for exactly these parameters.
    pub fn resize(&mut self, params: &[i64]) {
        self.measure(params, true);
    }

    fn measure(&mut self, params: &[i64], is_exact: bool) {
        const ONCE: Trips = Trips { count: 1.0, variation: Variation::Constant, slides: false };
        let volume = |trips: &Vec<Trips>| trips.iter().map(|trip| trip.count).product::<f64>();
        for (profile, polyhedra) in self.all.iter_mut().zip(&self.bounds) {
            let pieces = polyhedra.iter().map(|bounds| bounds.trips(params));
            let largest = pieces.max_by(|a, b| volume(a).total_cmp(&volume(b)));
            let mut trips = largest.unwrap_or_else(|| vec![ONCE; profile.slants.len()]);
            if let Some(last) = trips.last_mut().filter(|_| profile.is_border) {
                last.count = 1.0;
            }
            let is_guess = |variation| match variation {
                Variation::Constant => false,
                Variation::WithParameters => !is_exact,
                Variation::WithCounters => true,
            };
            profile.instances = volume(&trips);
            profile.extents = trips.iter().map(|trip| trip.count).collect();
            profile.is_guess = trips.iter().map(|trip| is_guess(trip.variation)).collect();
            profile.is_slanted = trips.iter().map(|trip| trip.variation == Variation::WithCounters).collect();
            profile.slides = trips.iter().map(|trip| trip.slides).collect();
            profile.is_constant = trips.iter().map(|trip| trip.variation == Variation::Constant).collect();
        }
    }

    /// The statement that does the most work, the first among equals.
    pub fn hottest(&self, statements: &[StatementId]) -> StatementId {
        let work = |id: StatementId| self[id].instances * self[id].operations as f64;
        statements.iter().copied().rev().max_by(|&a, &b| work(a).total_cmp(&work(b))).expect("a group has a statement")
    }
}

impl std::ops::Index<StatementId> for Profiles {
    type Output = Profile;

    fn index(&self, id: StatementId) -> &Profile {
        &self.all[id.0]
    }
}

impl Profile {
    fn new(scop: &Scop, statement: &Statement, per_point: &[bool], classes: &mut Vec<(ArrayId, Vec<Int>)>) -> Self {
        let mut references: Vec<Reference> = Vec::new();
        for access in [&statement.write].into_iter().chain(statement.reads()) {
            if references.iter().any(|known| known.access == *access) {
                continue;
            }
            let key = (access.array, access.subscripts.iter().map(Int::without_constant).collect());
            let class = classes.iter().position(|known| *known == key).unwrap_or_else(|| {
                classes.push(key);
                classes.len() - 1
            });
            let row = |value: &Int| (0..statement.depth()).map(|depth| slope(value, depth)).collect();
            references.push(Reference {
                access: access.clone(),
                class,
                reads: statement.reads().any(|read| read == access),
                writes: references.is_empty(),
                strides: (0..statement.depth()).map(|depth| stride(scop, access, depth)).collect(),
                coefficients: access.subscripts.iter().map(row).collect(),
                bytes: scop[access.array].element.bytes(),
                row_bytes: match &scop[access.array].storage {
                    Storage::Memory { strides, .. } => {
                        strides.iter().rev().nth(1).and_then(Int::as_constant).filter(|&bytes| bytes > 64)
                    }
                    _ => None,
                },
                per_point: per_point[access.array.0],
            });
        }
        let bounds = statement.domain.clone().into_conjuncts();
        let ties = |a: usize, b: usize| {
            bounds
                .iter()
                .filter(|bound| [a, b].iter().all(|&at| bound.mentions(&|var| var == Var::Counter(at))))
                .count()
        };
        let slants = (0..statement.depth()).map(|a| (0..statement.depth()).map(|b| ties(a, b)).collect()).collect();
        let pace = |counter: usize| {
            let tying = bounds.iter().filter_map(Cond::inequalities).flatten();
            let tying =
                tying.filter(|bound| bound.mentions(&|var| matches!(var, Var::Counter(other) if other != counter)));
            tying.map(|bound| bound.coefficient(Var::Counter(counter)).abs()).fold(1, i64::max) as f64
        };
        let paces = (0..statement.depth()).map(pace).collect();
        let nodes = || statement.expressions().flat_map(|expr| expr.nodes());
        Self {
            slants,
            instances: 0.0,
            extents: Vec::new(),
            is_guess: Vec::new(),
            is_constant: Vec::new(),
            is_slanted: Vec::new(),
            slides: Vec::new(),
            paces,
            references,
            widest: statement.expressions().map(widest).fold(statement.value.ty().bytes(), usize::max),
            is_reduction: reduction_operator(statement).is_some(),
            overlaps_itself: overlaps_itself(statement),
            is_border: false,
            operations: nodes().count(),
        }
    }

    /// How many slanted bounds of an inner loop cross a typical block along another counter. A lone bound of a short
    /// loop crosses only the blocks near the diagonal.
    pub fn slanted_edges(&self, inner: usize, block: usize) -> f64 {
        match self.slants[inner][block] {
            1 => (2.0 * self.extents[inner] / self.extents[block]).min(1.0),
            bounds => bounds as f64,
        }
    }

    /// Whether it touches several cells of the row along which it runs, as a stencil does.
    pub fn touches_neighbours(&self) -> bool {
        self.references.iter().any(|first| {
            let mut along = (0..first.strides.len()).filter(|&counter| first.strides[counter] == Stride::Unit);
            along.any(|counter| self.references.iter().any(|other| other.lag_behind(first, counter).is_some()))
        })
    }

    pub fn write(&self) -> &Reference {
        &self.references[0]
    }
}

impl Reference {
    pub fn moves_with(&self, counter: usize) -> bool {
        self.strides[counter] != Stride::Zero
    }

    /// The number of subscripts that move.
    pub fn rank(&self) -> usize {
        self.coefficients.iter().filter(|row| row.iter().any(|&slope| slope != 0)).count()
    }

    /// After how many steps of `counter` this access meets the cell that `write` touched, if it ever does.
    pub fn lag_behind(&self, write: &Reference, counter: usize) -> Option<i64> {
        if self.class != write.class || self.per_point {
            return None;
        }
        let gaps =
            write.access.subscripts.iter().zip(&self.access.subscripts).map(|(a, b)| a.constant() - b.constant());
        let mut lag = None;
        for (gap, row) in gaps.zip(&self.coefficients) {
            match row[counter] {
                0 if gap == 0 => {}
                slope if slope != 0 && gap % slope == 0 && lag.is_none_or(|lag| lag == gap / slope) => {
                    lag = Some(gap / slope)
                }
                _ => return None,
            }
        }
        Some(lag.unwrap_or(1)).filter(|&lag| lag > 0)
    }
}

/// The size of the widest value that fills lanes. The address of a row that is gathered does not.
fn widest(expr: &Expr) -> usize {
    let mut is_in_lanes = vec![false; expr.nodes().len()];
    is_in_lanes[expr.root().0] = true;
    let mut widest = 1;
    for (at, node) in expr.nodes().iter().enumerate().rev() {
        let is_row = |(index, _): (&Int, _)| index.mentions(&|var| expr.gathers_along(NodeId(at), var));
        if is_in_lanes[at] && !matches!(node.op, Op::Constant(_)) {
            widest = widest.max(node.ty.bytes());
            let is_end = expr.gather_parts(NodeId(at)).is_some_and(is_row);
            node.operands.iter().for_each(|operand| is_in_lanes[operand.0] |= !is_end);
        }
    }
    widest
}

fn uses(access: &Access, depth: usize) -> bool {
    access.subscripts.iter().any(|value| value.uses(Var::Counter(depth)))
}

/// The coefficient of a counter, taking any use under a division or a selection for a step of one.
fn slope(value: &Int, depth: usize) -> i64 {
    match value.coefficient(Var::Counter(depth)) {
        0 => value.uses(Var::Counter(depth)).into(),
        factor => factor,
    }
}

fn stride(scop: &Scop, access: &Access, depth: usize) -> Stride {
    let Some((last, leading)) = access.subscripts.split_last().filter(|_| uses(access, depth)) else {
        return Stride::Zero;
    };
    let size = scop[access.array].element.bytes();
    let moves = |value: &Int| slope(value, depth) != 0;
    let bytes = match &scop[access.array].storage {
        Storage::Temporary if leading.iter().any(moves) => return Stride::Far,
        Storage::Temporary => Int::from(slope(last, depth) * size as i64),
        Storage::Rows { .. } if moves(&access.subscripts[0]) => return Stride::Far,
        Storage::Memory { strides, .. } | Storage::Rows { strides, .. } => {
            strides.iter().zip(&access.subscripts).map(|(stride, value)| stride.clone() * slope(value, depth)).sum()
        }
    };
    match bytes.as_constant().map(|bytes| bytes.unsigned_abs() as usize) {
        Some(bytes) if bytes == size && access.subscripts.iter().filter(|value| moves(value)).all(Int::is_linear) => {
            Stride::Unit
        }
        Some(bytes @ ..=64) => Stride::Near(bytes.max(size)),
        _ => Stride::Far,
    }
}

fn overlaps_itself(statement: &Statement) -> bool {
    let Some(inner) = statement.depth().checked_sub(1) else { return false };
    let write = &statement.write;
    let is_in_row = |read: &&Access| {
        let mut pairs = read.subscripts.iter().zip(&write.subscripts);
        read.array == write.array
            && uses(write, inner)
            && !uses(read, inner)
            && pairs.all(|(read, written)| read == written || written.uses(Var::Counter(inner)))
    };
    let is_met = |read| isl::is_satisfiable(&(statement.domain.clone() & same_cell(read, write))).unwrap_or(false);
    statement.reads().filter(is_in_row).any(is_met)
}
