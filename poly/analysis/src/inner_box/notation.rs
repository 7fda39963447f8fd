//! A set as a user writes it, in isl's notation.

use isl_rs::{DimType, Set};
use tessel_model::arith::{Cond, Var};
use tessel_model::isl::{self, Obstacle, Unreadable};

use super::Sizes;

/// The exact linear programs grow quickly with each of these, and isl's budget does not count their work.
const MAX_DIMENSIONS: usize = 12;
const MAX_PARAMETERS: usize = 8;
const MAX_POLYTOPES: usize = 16;
const MAX_CONSTRAINTS: usize = 64;

/// A bounded set with points, and the user's names for its variables.
#[derive(Debug, Clone)]
pub struct NamedSet {
    pub params: Vec<String>,
    pub counters: Vec<String>,
    pub points: Cond,
}

#[derive(Debug, thiserror::Error)]
pub enum SetError {
    #[error("the set is malformed at column {column}: {problem}")]
    Malformed { column: usize, problem: String },
    #[error("the set is over a limit: {0}")]
    Limit(String),
    #[error("the set has no dimensions; name them as in `{{ [i, j] : ... }}`")]
    NoDimensions,
    #[error("the set is empty")]
    Empty,
    #[error("the set is empty at {0}")]
    EmptyAt(String),
    #[error("the set is unbounded: `{counter}` has no {end} bound")]
    Unbounded { counter: String, end: &'static str },
    #[error("the parameter `{0}` has no value")]
    MissingParameter(String),
    #[error("the set has no parameter `{0}`")]
    UnknownParameter(String),
    #[error("the parameter `{0}` has two values")]
    RepeatedParameter(String),
    #[error(transparent)]
    Model(#[from] tessel_model::Error),
}

impl From<isl_rs::LibISLError> for SetError {
    fn from(error: isl_rs::LibISLError) -> Self {
        Self::Model(error.into())
    }
}

impl NamedSet {
    pub fn parse(text: &str) -> Result<Self, SetError> {
        let mut set = isl::read_set(text).map_err(|place| malformed(text, place))?;
        let (params, counters) = (names(&set, DimType::Param)?, names(&set, DimType::Set)?);
        if counters.is_empty() {
            return Err(SetError::NoDimensions);
        }
        within(counters.len(), MAX_DIMENSIONS, "dimensions")?;
        within(params.len(), MAX_PARAMETERS, "parameters")?;
        within(set.n_basic_set()? as usize, MAX_POLYTOPES, "polytopes")?;
        if set.is_empty()? {
            return Err(SetError::Empty);
        }
        check_bounds(&set, &counters)?;
        for index in 0..params.len() {
            set = set.set_dim_name(DimType::Param, index as u32, &Var::Param(index).to_string())?;
        }
        let points = isl::set_to_cond(&set.flatten()?.coalesce()?)?;
        for polytope in points.clone().into_disjuncts() {
            within(polytope.into_conjuncts().len(), MAX_CONSTRAINTS, "constraints in a polytope")?;
        }
        Ok(Self { params, counters, points })
    }

    /// The set for a value of each parameter.
    pub fn at(&self, values: &[(String, i64)]) -> Result<Self, SetError> {
        if let Some((name, _)) = values.iter().find(|(name, _)| !self.params.contains(name)) {
            return Err(SetError::UnknownParameter(name.clone()));
        }
        let mut sizes = Sizes::default();
        for (index, name) in self.params.iter().enumerate() {
            let mut given = values.iter().filter(|value| value.0 == *name).map(|value| value.1);
            let value = given.next().ok_or_else(|| SetError::MissingParameter(name.clone()))?;
            if given.any(|other| other != value) {
                return Err(SetError::RepeatedParameter(name.clone()));
            }
            sizes.set(Var::Param(index), value);
        }
        let points = sizes.instantiate(&self.points)?;
        if !isl::is_satisfiable(&points)? {
            let values: Vec<_> = values.iter().map(|(name, value)| format!("{name}={value}")).collect();
            return Err(SetError::EmptyAt(values.join(", ")));
        }
        Ok(Self { params: Vec::new(), counters: self.counters.clone(), points })
    }
}

fn within(count: usize, limit: usize, what: &str) -> Result<(), SetError> {
    if count <= limit { Ok(()) } else { Err(SetError::Limit(format!("it has more than {limit} {what}"))) }
}

fn malformed(text: &str, Unreadable { offset, obstacle }: Unreadable) -> SetError {
    let problem = match obstacle {
        Obstacle::End => "it ends too early".into(),
        Obstacle::UnknownName(name) => {
            format!("unexpected `{name}`; a parameter must be declared, as in `[{name}] -> {{ ... }}`")
        }
        Obstacle::Word(word) => {
            format!("unexpected `{word}`; a set looks like `[n] -> {{ [i, j] : 0 <= j <= i < n }}`")
        }
        Obstacle::Limit(limit) => return SetError::Limit(limit),
    };
    SetError::Malformed { column: text[..offset].chars().count() + 1, problem }
}

fn names(set: &Set, kind: DimType) -> Result<Vec<String>, SetError> {
    let name = |at: u32| match set.has_dim_name(kind, at)? {
        true => Ok(set.get_dim_name(kind, at)?.into()),
        false => Ok(Var::Counter(at as usize).to_string()),
    };
    (0..set.dim(kind)? as u32).map(name).collect()
}

fn check_bounds(set: &Set, counters: &[String]) -> Result<(), SetError> {
    for (dim, counter) in (0..).zip(counters) {
        let others = counters.len() as u32 - dim - 1;
        let shadow = set.copy()?.project_out(DimType::Set, dim + 1, others)?.project_out(DimType::Set, 0, dim)?;
        let shadow = shadow.remove_divs()?;
        let ends = [
            ("lower", shadow.dim_has_lower_bound(DimType::Set, 0)?),
            ("upper", shadow.dim_has_upper_bound(DimType::Set, 0)?),
        ];
        if let Some(&(end, _)) = ends.iter().find(|end| !end.1) {
            return Err(SetError::Unbounded { counter: counter.clone(), end });
        }
    }
    Ok(())
}
