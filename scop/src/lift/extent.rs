//! The least and greatest values that an expression takes over the iterations of a statement.

use std::collections::HashMap;

use isl_rs::DimType;
use tessel_model::arith::{Atom, Cond, Int, Substitution, Var};
use tessel_model::{Error, Result, isl};

use super::symbols::Symbols;
use crate::coefficients::{MOST_WEIGHT, is_wild, is_wild_cond, replaced, times, weight};
use crate::polynomial::{self, has_products, is_counter, unfolded, varies};

/// The points `0 <= counter[d] <= lasts[d]` at which a condition holds.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Space {
    pub lasts: Vec<Int>,
    /// Wherever its part for the loops around a loop holds, that loop has an iteration.
    pub condition: Cond,
}

impl Space {
    /// The points, in the counters of [`Space::rebased`].
    pub fn domain(&self) -> Cond {
        let bounds = self.lasts.iter().enumerate().map(|(depth, last)| Int::counter(depth).within(0, last));
        unfolded(&(Cond::all(bounds) & self.condition.clone()).substitute(&self.rebased()))
    }

    /// Each counter in terms of one that starts at its loop's lower bound, where that is a maximum or a quotient.
    /// Domains and subscripts are then linear.
    pub fn rebased(&self) -> impl Fn(Var) -> Option<Int> + use<> {
        let mut counters: Vec<Int> = Vec::new();
        let find =
            |counters: &[Int], var| if let Var::Counter(depth) = var { counters.get(depth).cloned() } else { None };
        for (depth, last) in self.lasts.iter().enumerate() {
            let last = last.substitute(&|var| find(&counters, var));
            // With several ends, each has the start taken from it.
            let least =
                last.terms().find_map(|term| if let (Atom::Min(ends), 1) = term { Some((term.0, ends)) } else { None });
            let ends = least.map_or(vec![last.clone()], |(least, ends)| {
                ends.iter().map(|end| last.clone() - least.clone() + end).collect()
            });
            let start = polynomial::terms_where(&ends[0], |atom, factor| {
                let is_in_all = ends.iter().all(|end| end.terms().any(|term| term == (atom, factor)));
                factor == -1 && matches!(atom, Atom::Max(_) | Atom::Floor(..)) && is_in_all
            });
            counters.push(start + Int::counter(depth));
        }
        move |var| find(&counters, var)
    }

    pub fn substitute(&self, with: Substitution) -> Self {
        Self {
            lasts: self.lasts.iter().map(|last| last.substitute(with)).collect(),
            condition: self.condition.substitute(with),
        }
    }

    pub fn is_wild(&self) -> bool {
        let bounds = self.lasts.iter().map(|last| last.clone().at_least(0));
        is_wild_cond(&(Cond::all(bounds) & self.condition.clone()))
    }

    /// The greatest value over the loops alone, whatever the condition says, if each counter occurs linearly.
    pub fn eliminate(&self, value: &Int) -> Result<Option<Int>> {
        let mut value = value.clone();
        for (depth, last) in self.lasts.iter().enumerate().rev() {
            let counter = Var::Counter(depth);
            let factor = value.coefficient(counter);
            if (value.clone() - Int::from(counter) * factor).uses(counter) {
                return Ok(None);
            }
            value = replaced(&value, counter, &if factor > 0 { last.clone() } else { Int::default() })?;
        }
        Ok(Some(value))
    }
}

fn added(a: Int, b: Int) -> Result<Int> {
    if weight(&a) + weight(&b) > 7 * MOST_WEIGHT { Err(Error::Overflow) } else { Ok(a + b) }
}

pub fn at_first(cond: &Cond) -> Cond {
    cond.substitute(&|var| is_counter(var).then(Int::default))
}

/// Answers that hold where the parameters satisfy a context.
pub struct Extents {
    pub context: Cond,
    greatest: HashMap<(Int, Space), Int>,
    occupied: HashMap<Space, Cond>,
}

impl Extents {
    pub fn new(context: Cond) -> Self {
        Self { context, greatest: HashMap::new(), occupied: HashMap::new() }
    }

    /// The parameters for which a space has a point.
    pub fn occupied(&mut self, space: &Space) -> Result<Cond> {
        if space.condition == Cond::TRUE {
            return Ok(Cond::TRUE);
        }
        if let Some(known) = self.occupied.get(space) {
            return Ok(known.clone());
        }
        let found = self.exists(&space.domain(), space.lasts.len())?;
        self.occupied.insert(space.clone(), found.clone());
        Ok(found)
    }

    fn exists(&self, cond: &Cond, dims: usize) -> Result<Cond> {
        let context = isl::to_set(&self.context, 0)?.params()?;
        let some = isl::to_set(cond, dims)?.params()?.intersect_params(context.copy()?)?;
        if some.is_empty()? { Ok(Cond::FALSE) } else { isl::set_to_cond(&some.coalesce()?.gist_params(context)?) }
    }

    /// The greatest value of an affine expression, or more for a wild one. Where the space is empty, it is arbitrary.
    pub fn greatest(&mut self, value: &Int, space: &Space) -> Result<Int> {
        if !varies(value) {
            return Ok(value.clone());
        }
        if !space.condition.mentions(&is_counter)
            && let Some(found) = space.eliminate(value)?
        {
            return Ok(found);
        }
        let varying = polynomial::terms_where(value, |atom, _| varies(&atom.clone().into()));
        if is_wild(&varying) && varying.terms().count() > 1 {
            let mut sum = value.clone() - &varying;
            for (atom, factor) in varying.terms() {
                sum = added(sum, self.greatest(&(Int::from(atom.clone()) * factor), space)?)?;
            }
            return Ok(sum);
        }
        let size = polynomial::content(&varying);
        let key = (varying.clone().floor_div(size), space.clone());
        if !self.greatest.contains_key(&key) {
            let found = self.solve(&key.0, space)?;
            self.greatest.insert(key.clone(), found);
        }
        added(times(&self.greatest[&key], &size.into())?, value.clone() - varying)
    }

    /// As [`Self::greatest`], or more where a test cuts a strided window, as `2*x + u < n` does. The exact
    /// answer has a case for each remainder there, and takes isl long.
    pub fn at_most(&mut self, value: &Int, space: &Space) -> Result<Int> {
        let parts = space.condition.clone().into_conjuncts().into_iter();
        let slacks: Vec<_> = parts.filter_map(|part| part.inequalities()).flatten().collect();
        let is_strided = |slack: &Int| {
            let steps = || slack.terms().filter(|term| varies(&term.0.clone().into())).map(|term| term.1.abs());
            steps().any(|step| step == 1) && steps().any(|step| step > 1)
        };
        let is_box = !space.lasts.iter().any(varies);
        if !is_box || !slacks.iter().any(is_strided) {
            return self.greatest(value, space);
        }
        let Some(in_loops) = space.eliminate(value)? else { return self.greatest(value, space) };
        let cuts = slacks.into_iter().map(|slack| slack + value).filter(|bound| !varies(bound));
        Ok(Int::minimum(cuts.chain([in_loops])))
    }

    pub fn least(&mut self, value: &Int, space: &Space) -> Result<Int> {
        Ok(-self.greatest(&-value.clone(), space)?)
    }

    fn solve(&self, value: &Int, space: &Space) -> Result<Int> {
        let dims = space.lasts.len();
        let points = isl::to_set(
            &(space.domain() & self.context.clone() & Int::counter(dims).equals(value.substitute(&space.rebased()))),
            dims + 1,
        )?;
        if points.is_empty()? {
            return Ok(Int::default());
        }
        let values = points.project_out(DimType::Set, 0, dims as u32)?;
        isl::pw_aff_to_int(&values.dim_max(0)?.coalesce()?.gist_params(isl::to_set(&self.context, 0)?.params()?)?)
    }

    /// A bound from above on a polynomial, and the condition on its strides' signs under which it is one.
    ///
    /// Each stride's index is bounded alone, which is loose where loops are tied: in `a[i*n + i + j]` with `j < n - i`,
    /// `i` seems to have the stride `n + 1`. There the constants of the strides get a second try in the last index.
    pub fn bound(&mut self, value: &Int, space: &Space) -> Result<(Int, Cond)> {
        let parts = polynomial::split(value).ok_or(Error::NotAffine)?;
        let terms: Vec<_> = parts.varying.into_iter().map(|(atom, stride)| (Int::from(atom), stride)).collect();
        let (mut bound, signs) = self.bound_by_strides(&terms, space)?;
        let is_slanted = space.lasts.iter().any(varies) || space.condition.mentions(&is_counter);
        if is_slanted && terms.iter().any(|(_, stride)| stride.constant() != 0 && stride.as_constant().is_none()) {
            let apart = terms.iter().flat_map(|(index, stride)| {
                [stride.without_constant(), stride.constant().into()].map(|part| (index.clone(), part))
            });
            let apart: Vec<_> = apart.filter(|(_, stride)| stride.as_constant() != Some(0)).collect();
            let (other, other_signs) = self.bound_by_strides(&apart, space)?;
            let other = Int::minimum([bound.clone(), other]);
            bound = Int::select(self.simplified(&other_signs)?, other, bound);
        }
        Ok((added(bound, parts.rest)?, signs))
    }

    fn bound_by_strides(&mut self, terms: &[(Int, Int)], space: &Space) -> Result<(Int, Cond)> {
        let mut by_stride: Vec<(Int, Int)> = Vec::new();
        for (index, coefficient) in terms {
            let (size, stride) = polynomial::primitive(coefficient);
            match by_stride.iter_mut().find(|known| known.0 == stride) {
                Some(known) => known.1 = index.clone() * size + &known.1,
                None => by_stride.push((stride, index.clone() * size)),
            }
        }
        let (mut sum, mut signs) = (Int::default(), Cond::TRUE);
        for (stride, index) in by_stride {
            sum = added(sum, times(&self.at_most(&index, space)?, &stride)?)?;
            signs = signs & stride.at_least(0);
        }
        Ok((sum, signs))
    }

    /// A condition on the parameters under which `cond` holds at every point.
    pub fn everywhere(&mut self, cond: &Cond, space: &Space, symbols: &mut Symbols) -> Result<Cond> {
        let mut each = |parts: &[Cond], this: &mut Self| {
            parts.iter().map(|part| this.everywhere(part, space, symbols)).collect::<Result<Vec<_>>>()
        };
        let multiplies_counter = |value: &Int| {
            value.terms().any(|term| matches!(term.0, Atom::Product(_)) && varies(&term.0.clone().into()))
        };
        let cond = &unfolded(cond);
        let somewhere = match cond {
            Cond::All(parts) => return each(parts, self).map(Cond::all),
            _ if !cond.mentions(&is_counter) => cond.clone(),
            Cond::NonNegative(value) => {
                let (bound, signs) = self.bound(&-value.clone(), space)?;
                signs & polynomial::non_negative(-bound)
            }
            Cond::Any(parts) if polynomial::any_constraint(cond, &multiplies_counter) => {
                return each(parts, self).map(Cond::any);
            }
            _ => {
                let Some(cond) = symbols.affine_cond(cond).filter(|cond| !is_wild_cond(cond)) else {
                    return Ok(Cond::FALSE);
                };
                return Ok(!self
                    .exists(&(space.domain() & unfolded(&!cond.substitute(&space.rebased()))), space.lasts.len())?);
            }
        };
        let somewhere = self.simplified(&somewhere)?;
        if somewhere == Cond::TRUE { Ok(somewhere) } else { Ok(!self.occupied(space)? | somewhere) }
    }

    /// Leaves out the constraints on parameters that the context decides.
    pub fn simplified(&self, cond: &Cond) -> Result<Cond> {
        let each = |parts: &[Cond]| parts.iter().map(|part| self.simplified(part)).collect::<Result<Vec<_>>>();
        match cond {
            Cond::All(parts) => each(parts).map(Cond::all),
            Cond::Any(parts) => match Cond::any(each(parts)?) {
                any @ Cond::Any(_)
                    if !has_products(&any) && !any.mentions(&is_counter) && isl::implies(&self.context, &any)? =>
                {
                    Ok(Cond::TRUE)
                }
                other => Ok(other),
            },
            Cond::NonNegative(value) if self.is_sum_of_sizes(value) => Ok(Cond::TRUE),
            _ if has_products(cond) || cond.mentions(&is_counter) => Ok(cond.clone()),
            _ if self.states(cond) || isl::implies(&self.context, cond)? => Ok(Cond::TRUE),
            _ if !isl::is_satisfiable(&(self.context.clone() & cond.clone()))? => Ok(Cond::FALSE),
            _ => Ok(cond.clone()),
        }
    }

    fn is_sum_of_sizes(&self, value: &Int) -> bool {
        let is_size = |atom: &Atom| self.states(&Int::from(atom.clone()).at_least(0));
        value.constant() >= 0
            && value.terms().all(|(atom, factor)| factor > 0 && polynomial::factors(atom).iter().all(is_size))
    }

    /// Whether the context has this constraint, or the same with a smaller constant.
    pub fn states(&self, cond: &Cond) -> bool {
        let known = if let Cond::All(parts) = &self.context { parts } else { std::slice::from_ref(&self.context) };
        known.iter().any(|known| match (known, cond) {
            (Cond::NonNegative(a), Cond::NonNegative(b)) => a.constant() <= b.constant() && a.terms().eq(b.terms()),
            _ => known == cond,
        })
    }
}
