//! What the planner needs to know of one statement, as numbers.

use tessel_model::arith::{Cond, Int, Var, main_counter};
use tessel_model::{Access, ArrayId, Op, Scop, Statement, StatementId, Storage};

use crate::dependences::reduction_operator;
use crate::temporaries::is_per_point;

/// The trip count assumed for a run-time bound, by the rank of the largest array that the counter indexes.
const TYPICAL_EXTENT: [f64; 5] = [50.0, 4000.0, 1500.0, 200.0, 48.0];

/// The same for a grid of one dimension that a time loop sweeps.
const TYPICAL_LINE: f64 = 2_000_000.0;

/// The same for a window that slides along another loop, in arrays of one dimension and of more.
const TYPICAL_WINDOW: [f64; 2] = [128.0, 9.0];

pub struct Profile {
    /// For each two counters, how many bounds tie them together.
    pub slants: Vec<Vec<usize>>,
    /// The typical trip count of each loop.
    pub extents: Vec<f64>,
    /// Whether it is a guess, since a bound is known only at run time.
    pub is_guess: Vec<bool>,
    pub instances: f64,
    /// The write comes first. No two are the same access.
    pub references: Vec<Reference>,
    /// The size of the widest value, which decides the lanes of a vector.
    pub widest: usize,
    pub is_reduction: bool,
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

/// The profile of each statement of a SCoP.
pub struct Profiles(Vec<Profile>);

impl Profiles {
    pub fn of(scop: &Scop) -> Self {
        Self(Profile::all(scop))
    }

    /// The statement that does the most work, the first among equals.
    pub fn hottest(&self, statements: &[StatementId]) -> StatementId {
        let rank = |&id: &StatementId| (self[id].instances as u64).saturating_mul(self[id].weight());
        statements.iter().copied().rev().max_by_key(rank).expect("a group has a statement")
    }
}

impl std::ops::Index<StatementId> for Profiles {
    type Output = Profile;

    fn index(&self, id: StatementId) -> &Profile {
        &self.0[id.0]
    }
}

impl Profile {
    fn all(scop: &Scop) -> Vec<Self> {
        let per_point: Vec<_> = scop.array_ids().map(|array| is_per_point(scop, array)).collect();
        let mut classes = Vec::new();
        let mut ranks = vec![0; scop.loops.len()];
        for statement in &scop.statements {
            for access in statement.accesses().filter(|access| scop[access.array].storage != Storage::Temporary) {
                let rank = access.subscripts.iter().filter(|value| value.as_constant().is_none()).count();
                for (depth, id) in statement.loops.iter().enumerate() {
                    if uses(access, depth) {
                        ranks[id.0] = ranks[id.0].max(rank.min(TYPICAL_EXTENT.len() - 1));
                    }
                }
            }
        }
        let mut all: Vec<_> = scop
            .statements
            .iter()
            .map(|statement| Self::new(scop, statement, &ranks, &per_point, &mut classes))
            .collect();
        // Where a clamped subscript is pinned, the statement runs only along the border of the part where it moves.
        let freedom: Vec<usize> =
            all.iter().map(|profile| profile.references.iter().map(Reference::rank).sum()).collect();
        for (at, statement) in scop.statements.iter().enumerate().filter(|(_, statement)| statement.depth() > 1) {
            let is_inner_piece = |(other, &free): (&Statement, &usize)| {
                (other.origin, &other.loops, &other.write) == (statement.origin, &statement.loops, &statement.write)
                    && free > freedom[at]
            };
            if scop.statements.iter().zip(&freedom).any(is_inner_piece) {
                let extents = &mut all[at].extents;
                extents[statement.depth() - 1] = 1.0;
                all[at].instances = extents.iter().product();
            }
        }
        all
    }

    fn new(
        scop: &Scop,
        statement: &Statement,
        ranks: &[usize],
        per_point: &[bool],
        classes: &mut Vec<(ArrayId, Vec<Int>)>,
    ) -> Self {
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
        let mut typical: Vec<_> = statement.loops.iter().map(|id| TYPICAL_EXTENT[ranks[id.0]]).collect();
        if let [time, line] = statement.loops[..]
            && (ranks[time.0], ranks[line.0]) == (0, 1)
            && ranks.iter().all(|&rank| rank < 2)
        {
            typical[1] = TYPICAL_LINE;
        }
        for (depth, typical) in typical.iter_mut().enumerate().filter(|&(depth, _)| !references[0].moves_with(depth)) {
            let slides = |row: &Vec<i64>| {
                row[depth] != 0 && (0..row.len()).any(|other| row[other] != 0 && references[0].moves_with(other))
            };
            if let Some(source) = references.iter().find(|each| each.coefficients.iter().any(slides)) {
                *typical = TYPICAL_WINDOW[usize::from(source.rank() > 1)];
            }
        }
        let bounds = statement.domain.clone().into_conjuncts();
        let ties = |a: usize, b: usize| {
            bounds
                .iter()
                .filter(|bound| [a, b].iter().all(|&at| bound.mentions(&|var| var == Var::Counter(at))))
                .count()
        };
        let slants = (0..statement.depth()).map(|a| (0..statement.depth()).map(|b| ties(a, b)).collect()).collect();
        let pieces = statement.domain.clone().into_disjuncts();
        let largest = |a: &Vec<f64>, b: &Vec<f64>| a.iter().product::<f64>().total_cmp(&b.iter().product());
        let assuming = |typical: Vec<f64>| {
            pieces.iter().map(|piece| extents(piece.clone(), &typical)).max_by(largest).unwrap_or(typical)
        };
        let otherwise = assuming(typical.iter().map(|extent| extent + 2.0).collect());
        let extents = assuming(typical);
        let nodes = || statement.expressions().flat_map(|expr| expr.nodes());
        Self {
            slants,
            instances: extents.iter().product(),
            is_guess: extents.iter().zip(otherwise).map(|(&extent, other)| extent != other).collect(),
            extents,
            references,
            widest: nodes()
                .filter(|node| !matches!(node.op, Op::Constant(_)))
                .map(|node| node.ty.bytes())
                .fold(statement.value.ty().bytes(), usize::max),
            is_reduction: reduction_operator(statement).is_some(),
            operations: nodes().count(),
        }
    }

    /// A rough measure of the work in one instance.
    pub fn weight(&self) -> u64 {
        self.operations as u64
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
        Some(bytes) if bytes == size && access.subscripts.iter().all(Int::is_linear) => Stride::Unit,
        Some(bytes @ ..=64) => Stride::Near(bytes.max(size)),
        _ => Stride::Far,
    }
}

/// The trip count of each loop of a polyhedron when the loops around it are half way.
fn extents(piece: Cond, typical: &[f64]) -> Vec<f64> {
    let constraints: Vec<_> = piece.into_conjuncts().iter().filter_map(Cond::inequalities).flatten().collect();
    let mut middles: Vec<Option<i64>> = Vec::new();
    let mut extents = Vec::new();
    for (depth, &typical) in typical.iter().enumerate() {
        let var = Var::Counter(depth);
        let own = || constraints.iter().filter(|each| main_counter(each) == Some(depth));
        let bounds = |sign: i64| {
            own().filter(move |each| each.coefficient(var).signum() == sign).map(move |each| {
                let factor = each.coefficient(var).abs();
                (each.replace(var, &0.into()) * -sign, factor)
            })
        };
        let known = |value: &Int| {
            value
                .substitute(&|var| if let Var::Counter(outer) = var { middles[outer].map(Int::from) } else { None })
                .as_constant()
        };
        let (mut extent, mut constant) = (f64::INFINITY, f64::INFINITY);
        for ((low, a), (high, b)) in bounds(1).flat_map(|low| bounds(-1).map(move |high| (low.clone(), high))) {
            let slides = main_counter(&low).is_some() && main_counter(&high).is_some();
            let width = high * a - low * b;
            let slanted = main_counter(&width).is_some();
            extent = extent.min(match known(&width) {
                Some(width) if width < 1 << 24 => {
                    constant = constant.min((width / (a * b) + 1).max(1) as f64);
                    constant
                }
                _ if slanted => typical / 2.0,
                _ if slides => typical.min(4.0 * TYPICAL_WINDOW[1]),
                _ => (typical / a.max(b) as f64).max(1.0),
            });
        }
        // A constant bound beats a guess, unless it is so large that it is probably a mere limit.
        let extent = if constant <= 4.0 * extent { constant } else { extent };
        let extent = if extent.is_finite() { extent } else { typical };
        let start = bounds(1).map(|(low, factor)| known(&low).map(|low| low / factor)).max().flatten();
        let is_known = bounds(-1).any(|(high, _)| known(&high).is_some_and(|high| high < 1 << 24));
        middles.push(start.filter(|_| is_known).map(|start| start + extent as i64 / 2));
        extents.push(extent);
    }
    extents
}
