//! The parameters and base pointers that polynomials mention.
//!
//! A parameter is a `Var::Param`. A pointer is a polynomial too: a `Var::Local` that names its base, plus bytes.

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Kind, Value};
use tessel_model::PARAM_LIMIT;
use tessel_model::arith::{Atom, Cond, Int, Var};

use crate::bindings::Definition;
use crate::polynomial::{self, factors, gcd, product, varies};

#[derive(Default)]
pub struct Symbols {
    pub params: Vec<Definition>,
    pub bases: Vec<Base>,
    /// `(p, factor, q)` for each parameter `p` that was taken to be `factor * q`.
    pub multiples: Vec<(Var, i64, Var)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Base {
    Fixed(Value),
    /// The pointer that is stored at this address.
    Row(Int),
    /// The pointers that a phi takes in turn, one for each iteration of its loop.
    Rotating(BlockId, Vec<Int>),
    /// A phi whose step is being worked out.
    Pending(Value),
}

pub fn intern<T: PartialEq>(all: &mut Vec<T>, item: T) -> usize {
    all.iter().position(|known| *known == item).unwrap_or_else(|| {
        all.push(item);
        all.len() - 1
    })
}

pub fn is_base(var: Var) -> bool {
    matches!(var, Var::Local(_))
}

/// The index of a pointer's base, and its offset.
pub fn split_pointer(pointer: &Int) -> Option<(usize, Int)> {
    let base = pointer
        .terms()
        .find_map(|term| if let (&Atom::Var(Var::Local(base)), 1) = term { Some(base) } else { None })?;
    Some((base, pointer.clone() - Int::local(base))).filter(|parts| !parts.1.mentions(&is_base))
}

impl Symbols {
    pub fn param(&mut self, definition: Definition) -> Int {
        Int::param(intern(&mut self.params, definition))
    }

    pub fn base(&mut self, base: Base) -> Int {
        Int::local(intern(&mut self.bases, base))
    }

    /// The value of the host that a parameter is, or is an exact fraction of.
    pub fn value_of(&self, var: Var) -> Option<Value> {
        let Var::Param(index) = var else { return None };
        match self.params[index] {
            Definition::Value { value, .. } => Some(value),
            _ => self.value_of(self.multiples.iter().find(|multiple| multiple.2 == var)?.0),
        }
    }

    /// The same value in a form that isl takes: each product of parameters becomes a parameter.
    pub fn affine(&mut self, value: &Int) -> Option<Int> {
        let products = polynomial::terms_where(value, |atom, _| matches!(atom, Atom::Product(_)));
        if varies(&products) || products.mentions(&is_base) {
            return None;
        }
        let named =
            products.terms().map(|(atom, factor)| self.param(Definition::Computed(atom.clone().into())) * factor);
        Some(named.sum::<Int>() + value - &products)
    }

    pub fn affine_cond(&mut self, cond: &Cond) -> Option<Cond> {
        let mut parts = |parts: &[Cond]| parts.iter().map(|part| self.affine_cond(part)).collect::<Option<Vec<_>>>();
        match cond {
            Cond::All(all) => parts(all).map(Cond::all),
            Cond::Any(any) => parts(any).map(Cond::any),
            Cond::NonNegative(value) => self.affine(value).map(Cond::non_negative),
            Cond::Zero(value) => self.affine(value).map(Cond::zero),
        }
    }

    /// Puts the products back that [`Symbols::affine`] named.
    pub fn expanded(&self, value: &Int) -> Int {
        value.substitute(&|var| match var {
            Var::Param(index) => match &self.params[index] {
                Definition::Computed(inner) if polynomial::degree(inner) > 1 => Some(self.expanded(inner)),
                _ => None,
            },
            _ => None,
        })
    }

    /// `value / divisor`, and the condition on the parameters under which nothing is left over.
    pub fn divide_exactly(&mut self, value: &Int, divisor: i64) -> Option<(Int, Cond)> {
        let (mut whole, mut exact) = (Int::from(value.constant()), Cond::TRUE);
        for (atom, factor) in value.terms() {
            let (mut parts, missing) = (factors(atom).to_vec(), divisor / gcd(factor, divisor));
            if missing == 1 {
                whole = whole + product(&parts) * factor;
                continue;
            }
            let is_param = |atom: &Atom| matches!(atom, Atom::Var(Var::Param(_)));
            let is_known = |atom: &Atom| self.multiples.iter().any(|multiple| Atom::Var(multiple.0) == *atom);
            let at = parts.iter().position(is_known).or_else(|| parts.iter().position(is_param))?;
            let Atom::Var(param) = parts.remove(at) else { return None };
            let fraction = self.param(Definition::Computed(Int::from(param).floor_div(missing)));
            fraction.visit_vars(&mut |var| _ = intern(&mut self.multiples, (param, missing, var)));
            exact = exact & Int::from(param).equals(fraction.clone() * missing);
            whole = whole + product(&parts) * fraction * missing * factor;
        }
        Some((polynomial::divide_exactly(&whole, &divisor.into())?, exact))
    }

    /// Replaces the difference of two fixed bases by a parameter, which is positive if `is_before` guesses right.
    pub fn with_distance(&mut self, value: Int, is_before: impl Fn(Value, Value) -> bool) -> Int {
        let fixed = |sign: i64| {
            value.terms().find_map(|term| match term {
                (&Atom::Var(Var::Local(index)), factor) if factor == sign => match self.bases[index] {
                    Base::Fixed(pointer) => Some((index, pointer)),
                    _ => None,
                },
                _ => None,
            })
        };
        let Some((to, from)) = fixed(1).zip(fixed(-1)) else { return value };
        let is_known = |to, from| self.params.contains(&Definition::Distance(to, from));
        let reversed = is_known(from.1, to.1) || (!is_known(to.1, from.1) && is_before(to.1, from.1));
        let distance = match reversed {
            true => -self.param(Definition::Distance(from.1, to.1)),
            false => self.param(Definition::Distance(to.1, from.1)),
        };
        value - Int::local(to.0) + Int::local(from.0) + distance
    }

    /// A bound on the magnitude of a value, where counter `d` is at most `lasts[d]`.
    pub fn magnitude(&self, value: &Int, lasts: &[Int]) -> f64 {
        let terms = value.terms().map(|(atom, factor)| (factor as f64).abs() * self.atom_magnitude(atom, lasts));
        terms.sum::<f64>() + (value.constant() as f64).abs()
    }

    fn atom_magnitude(&self, atom: &Atom, lasts: &[Int]) -> f64 {
        let most = |parts: &[&Int]| parts.iter().map(|part| self.magnitude(part, lasts)).fold(0.0, f64::max);
        match atom {
            Atom::Var(Var::Counter(depth)) => self.magnitude(&lasts[*depth], lasts),
            Atom::Var(Var::Param(index)) => match self.params[*index] {
                Definition::Value { value, signed } => match value.kind() {
                    Kind::Int(bits @ ..=32) => (1_i64 << (bits - u32::from(signed))) as f64,
                    _ => PARAM_LIMIT as f64,
                },
                _ => PARAM_LIMIT as f64,
            },
            Atom::Var(Var::Local(_)) => f64::INFINITY,
            Atom::Floor(inner, divisor) => self.magnitude(inner, lasts) / *divisor as f64 + 1.0,
            Atom::Min(parts) | Atom::Max(parts) => most(&parts.iter().collect::<Vec<_>>()),
            Atom::Select(parts) => most(&[&parts.1, &parts.2]),
            Atom::Product(parts) => parts.iter().map(|part| self.atom_magnitude(part, lasts)).product(),
        }
    }
}
