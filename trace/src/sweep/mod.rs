//! The parameters, the arrays and the subscripts of a kernel, from the nest of its addresses over a sweep of sizes.
//!
//! This is section 4.2 of Ketterlin's paper. The outer loops of the nest are the sweep, and stand for the sizes:
//!
//! ```text
//! for i0 = 0 to 5                                     params N, M;
//!   for i1 = 0 to 5                                   array f64 A[][M];
//!     for i2 = 0 to 10 + i0                           for i: 0 <= i < N {
//!       for i3 = 0 to 10 + i1                           for j: 0 <= j < M {
//!         val 0x1000 + 80*i2 + 8*i1*i2 + 8*i3             A[i][j] = @f();
//! ```
//!
//! Until [`sizes`] has found what each size is, `Var::Param(d)` is the counter of the sweep's loop `d`.

mod arrays;
mod nest;
mod shape;
mod sizes;
mod statements;

use tessel_model::arith::{Cond, Int, Named, Var};
use tessel_model::{Array, Scop, Storage, Type, isl};
use tessel_plr::Item;

use arrays::Recovered;
use nest::Nest;
use sizes::Sizes;

const SIZE_NAMES: [&str; 6] = ["N", "M", "P", "Q", "R", "T"];

/// The most accesses in a nest, and the most loops of a sweep.
const MAX_ACCESSES: usize = 256;
const MAX_SIZES: usize = SIZE_NAMES.len();

pub struct Kernel {
    pub scop: Scop,
    /// What was found, and what was assumed, in words.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the largest nest has more than {MAX_ACCESSES} accesses")]
    TooManyAccesses,
    #[error("the sweep has more than {MAX_SIZES} sizes")]
    TooManySizes,
    #[error("{named} sizes are named, but the largest nest starts with a sweep of at most {found}")]
    NoSuchSweep { named: usize, found: usize },
    #[error("`{0}` cannot name a size: give different names, made of letters and digits")]
    BadName(String),
    #[error("no entry of the largest nest has a number to take for an address")]
    NoAddress,
    #[error("`{0}` is not affine in the kernel's counters, with whole coefficients that fit 40 bits")]
    NotAffine(String),
    #[error("the addresses `{0}` are not those of an array with affine subscripts and extents")]
    NoShape(String),
    #[error(transparent)]
    Model(#[from] tessel_model::Error),
}

type Result<T> = std::result::Result<T, Error>;

/// `names` are those of the sizes, from the outermost loop of the sweep on. With none, the sweep is guessed.
pub fn recover(item: &Item, names: &[String]) -> Result<Kernel> {
    let nest = Nest::of(item, (!names.is_empty()).then_some(names.len()))?;
    let params = size_names(names, nest.sweep.len())?;
    let arrays = arrays::recover(&nest)?;
    let sizes = Sizes::of(&nest, &arrays);
    let mut scop = Scop {
        context: sizes.smallest(),
        params,
        inputs: Vec::new(),
        arrays: Vec::new(),
        loops: Vec::new(),
        statements: Vec::new(),
    };
    let mut notes: Vec<_> = scop.params.iter().enumerate().map(|(index, name)| sizes.describe(index, name)).collect();
    for array in &arrays {
        let extents: Vec<_> = array.extents.iter().map(|extent| sizes.express(extent)).collect();
        let name = unused_name(('A'..='Z').map(String::from).chain((1..).map(|n| format!("A{n}"))), &scop);
        notes.push(describe(&name, array, &extents, &scop.params));
        scop.arrays.push(declare(name, array.bytes, &extents));
    }
    statements::add(&mut scop, &nest, &arrays, &sizes);
    if nest.guesses_stores {
        notes.push("No tag tells loads from stores, so the last access of each run is taken for a store.".into());
    }
    notes.push("A trace shows no arithmetic: @f stands for it.".into());
    Ok(Kernel { scop, notes })
}

fn size_names(given: &[String], count: usize) -> Result<Vec<String>> {
    for (at, name) in given.iter().enumerate() {
        let is_word =
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || given[..at].contains(name) {
            return Err(Error::BadName(name.clone()));
        }
    }
    Ok(if given.is_empty() { SIZE_NAMES[..count].iter().map(|&name| name.into()).collect() } else { given.into() })
}

/// The first of endless candidates that is no parameter and no array.
fn unused_name(mut candidates: impl Iterator<Item = String>, scop: &Scop) -> String {
    let is_free = |name: &String| !scop.params.contains(name) && scop.arrays.iter().all(|array| array.name != *name);
    candidates.find(is_free).expect("there is no last number")
}

fn declare(name: String, bytes: i64, extents: &[Int]) -> Array {
    let mut strides: Vec<Int> = Vec::new();
    for extent in extents {
        strides = strides.into_iter().map(|stride| stride * extent).chain([bytes.into()]).collect();
    }
    let element = match bytes {
        8 => Type::F64,
        4 => Type::F32,
        _ => Type::Int(8 * bytes as u32),
    };
    Array { name, element, storage: Storage::Memory { strides, align: bytes as u32 } }
}

/// `A: N x M cells of 8 bytes, at 0x1000`
fn describe(name: &str, array: &Recovered, extents: &[Int], params: &[String]) -> String {
    let name_of = |var| if let Var::Param(index) = var { params[index].clone() } else { var.to_string() };
    let side = |extent: &Int| match Named(extent, &name_of).to_string() {
        text if text.contains(' ') && extents.len() > 1 => format!("({text})"),
        text => text,
    };
    let shape = match extents {
        [] => "one cell".into(),
        _ => extents.iter().map(side).collect::<Vec<_>>().join(" x ") + " cells",
    };
    format!("{name}: {shape} of {} bytes, at {:#x} in the first run", array.bytes, array.start)
}

/// The least value in the run of the sweep with these counters, if the domain has a point there.
fn least_at(value: &Int, domain: &Cond, run: &[i64]) -> Result<Option<i64>> {
    let counter = |var| if let Var::Param(index) = var { Some(run[index].into()) } else { None };
    Ok(isl::least(&value.substitute(&counter), &domain.substitute(&counter))?)
}
