//! A recognized nest as a sweep around a kernel, with its polynomials as the model's integers.

use tessel_model::arith::{Cond, Int, Var};
use tessel_plr::{Field, Item, Loop, Monomial, Polynomial, Radix, Val};

use super::{Error, MAX_ACCESSES, MAX_SIZES, Result};

/// No coefficient is larger, which leaves room for products with sizes.
const LARGEST: i128 = 1 << 40;

pub struct Nest {
    /// How many runs each loop of the sweep has.
    pub sweep: Vec<i64>,
    /// The excluded bound of each of the kernel's loops.
    pub bounds: Vec<Int>,
    /// In program order.
    pub accesses: Vec<Traced>,
    pub guesses_stores: bool,
}

pub struct Traced {
    /// Indices into [`Nest::bounds`], outermost first.
    pub loops: Vec<usize>,
    pub domain: Cond,
    /// The address where all counters are 0, and the bytes from there.
    pub start: i128,
    pub offset: Int,
    pub reads: bool,
    pub writes: bool,
    /// The address as PLR writes it.
    pub text: String,
}

impl Nest {
    /// `sizes` is the number of loops in the sweep, if it is known.
    pub fn of(item: &Item, sizes: Option<usize>) -> Result<Self> {
        let outer = rectangular_loops(item);
        let count = match sizes {
            Some(named) if named > outer.len() => return Err(Error::NoSuchSweep { named, found: outer.len() }),
            Some(named) => named,
            None => (0..outer.len()).rfind(|&depth| acts_as_size(item, depth)).map_or(0, |last| last + 1),
        };
        if count > MAX_SIZES {
            return Err(Error::TooManySizes);
        }
        let sweep = outer[..count].iter().map(|each| Ok(to_int(&each.bound, 0, 0)?.constant()));
        let sweep = sweep.collect::<Result<_>>()?;
        let mut nest = Self { sweep, bounds: Vec::new(), accesses: Vec::new(), guesses_stores: false };
        let kernel = outer[..count].last().map_or(std::slice::from_ref(item), |innermost| &innermost.body);
        nest.add(kernel, &[], &Cond::TRUE)?;
        if nest.accesses.is_empty() {
            return Err(Error::NoAddress);
        }
        if nest.accesses.iter().all(|access| !access.reads && !access.writes) {
            nest.guess_stores();
        }
        nest.accesses.iter_mut().for_each(|access| access.reads |= !access.writes);
        Ok(nest)
    }

    /// Holds for the counters of the sweep.
    pub fn runs(&self) -> Cond {
        Cond::all(self.sweep.iter().enumerate().map(|(index, count)| Int::param(index).within(0, count - 1)))
    }

    pub fn last_run(&self) -> Vec<i64> {
        self.sweep.iter().map(|count| count - 1).collect()
    }

    fn add(&mut self, items: &[Item], loops: &[usize], domain: &Cond) -> Result<()> {
        for item in items {
            match item {
                Item::Val(val) => self.add_access(val, loops, domain)?,
                Item::Loop(Loop { bound, body }) => {
                    let limit = to_int(bound, 0, self.sweep.len())?;
                    if !limit.is_linear() {
                        return Err(Error::NotAffine(bound.to_string()));
                    }
                    let domain = domain.clone() & Int::counter(loops.len()).within(0, limit.clone() - 1);
                    self.bounds.push(limit);
                    self.add(body, &[loops, &[self.bounds.len() - 1]].concat(), &domain)?;
                }
            }
        }
        Ok(())
    }

    fn add_access(&mut self, val: &Val, loops: &[usize], domain: &Cond) -> Result<()> {
        let (mut numbers, mut tags) = (Vec::new(), Vec::new());
        for field in val.fields() {
            match field {
                Field::Number(number, radix) => numbers.push((number, radix)),
                Field::Tag(tag) => tags.push(tag.split('@').next().unwrap_or(tag).to_lowercase()),
            }
        }
        let has_tag = |words: &[&str]| tags.iter().any(|tag| words.contains(&tag.as_str()));
        let is_fetch = has_tag(&["i", "sb"]);
        // Pin's tools put the instruction's address first.
        let hexadecimal = numbers.iter().rfind(|number| number.1 == Radix::Hexadecimal);
        let Some(&(address, _)) = hexadecimal.or(numbers.first()).filter(|_| !is_fetch) else { return Ok(()) };
        if self.accesses.len() == MAX_ACCESSES {
            return Err(Error::TooManyAccesses);
        }
        let modifies = has_tag(&["m", "modify"]);
        self.accesses.push(Traced {
            loops: loops.into(),
            domain: domain.clone(),
            start: address.constant(),
            offset: to_int(address, address.constant(), self.sweep.len())?,
            reads: modifies || has_tag(&["l", "r", "ld", "rd", "load", "read"]),
            writes: modifies || has_tag(&["s", "w", "st", "wr", "store", "write"]),
            text: address.to_string(),
        });
        Ok(())
    }

    fn guess_stores(&mut self) {
        self.guesses_stores = true;
        for run in self.accesses.chunk_by_mut(|a, b| a.loops == b.loops) {
            run[run.len() - 1].writes = true;
        }
    }
}

/// The loops with constant bounds that enclose everything else.
fn rectangular_loops(mut item: &Item) -> Vec<&Loop> {
    let mut loops = Vec::new();
    while let Item::Loop(outer) = item
        && outer.bound.depth() == 0
    {
        loops.push(outer);
        // The entries that mark the start of a run do not count.
        let mut inner = outer.body.iter().filter(|item| matches!(item, Item::Loop(_)) || has_number(item));
        let (Some(only), None) = (inner.next(), inner.next()) else { break };
        item = only;
    }
    loops
}

fn has_number(item: &Item) -> bool {
    matches!(item, Item::Val(val) if val.fields().any(|field| matches!(field, Field::Number(..))))
}

/// A size bounds some loop or multiplies some counter. Unlike the counter of a triangle's outer loop, it is no
/// subscript: so it does not both bound a loop and move an address that it multiplies nothing in.
fn acts_as_size(item: &Item, depth: usize) -> bool {
    let (mut bounds, mut multiplies, mut moves) = (false, false, false);
    let has_it = |monomial: Monomial| monomial.powers().nth(depth).is_some_and(|power| power > 0);
    let mut work = vec![item];
    while let Some(item) = work.pop() {
        match item {
            Item::Loop(Loop { bound, body }) => {
                bounds |= bound.terms().any(|term| has_it(term.0));
                work.extend(body.iter());
            }
            Item::Val(val) => {
                let numbers = val.fields().filter_map(|field| match field {
                    Field::Number(number, _) => Some(number),
                    Field::Tag(_) => None,
                });
                for (monomial, _) in numbers.flat_map(Polynomial::terms).filter(|term| has_it(term.0)) {
                    multiplies |= monomial.powers().count() > depth + 1;
                    moves |= monomial.powers().count() == depth + 1;
                }
            }
        }
    }
    multiplies || bounds && (!moves || first_bounds_are_long(item, depth))
}

/// Whether each loop that the counter at `depth` bounds runs several times from the start, unlike a triangle's.
fn first_bounds_are_long(item: &Item, depth: usize) -> bool {
    let Item::Loop(Loop { bound, body }) = item else { return true };
    let slope = bound.terms().find(|term| term.0.powers().nth(depth).is_some_and(|power| power > 0));
    slope.is_none_or(|(_, slope)| slope > 0 && bound.constant() > 2)
        && body.iter().all(|item| first_bounds_are_long(item, depth))
}

/// `polynomial - less` in ordinary powers. The first `sizes` counters are parameters, and it is linear in the others.
fn to_int(polynomial: &Polynomial, less: i128, sizes: usize) -> Result<Int> {
    /// 3!, a multiple of the denominators of the binomial powers that a size may have.
    const SCALE: i64 = 6;
    let not_affine = || Error::NotAffine(polynomial.to_string());
    let mut scaled = Int::default();
    for (monomial, coefficient) in polynomial.terms() {
        let coefficient = if monomial == Monomial::ONE { coefficient - less } else { coefficient };
        let degree =
            |depths: std::ops::Range<usize>| monomial.powers().take(depths.end).skip(depths.start).sum::<usize>();
        if coefficient.abs() > LARGEST || degree(0..sizes) > 3 || degree(sizes..usize::MAX) > 1 {
            return Err(not_affine());
        }
        let (mut term, mut divisor) = (Int::from(SCALE * coefficient as i64), 1);
        for (depth, power) in monomial.powers().enumerate() {
            let var = depth.checked_sub(sizes).map_or(Var::Param(depth), Var::Counter);
            for done in 0..power as i64 {
                (term, divisor) = (term * (Int::from(var) - done), divisor * (done + 1));
            }
        }
        scaled = scaled + term.floor_div(divisor);
    }
    let is_whole = scaled.terms().all(|(_, factor)| factor % SCALE == 0);
    is_whole.then(|| scaled.floor_div(SCALE)).ok_or_else(not_affine)
}
