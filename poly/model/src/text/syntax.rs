//! One expression grammar for subscripts, conditions and values, and its meaning as integers and conditions.

use super::operators::{UNARY, precedence};
use super::tokens::{Token, Tokens};
use super::{Parsed, fail};
use crate::Location;
use crate::arith::{Atom, Cond, Int, Var};

/// Keeps the recursion within a thread's stack.
const MAX_NESTING: usize = 200;

/// The most terms in an integer, at all depths. Products and remainders multiply them.
const MAX_TERMS: usize = 1000;

#[derive(Debug, Clone)]
pub struct Syntax {
    pub location: Location,
    pub form: Form,
}

#[derive(Debug, Clone)]
pub enum Form {
    Number(String),
    /// A name and its subscripts.
    Name(String, Vec<Syntax>),
    Function(String, Vec<Syntax>),
    /// `@callee(..)`.
    Call(String, Vec<Syntax>),
    /// A sign or keyword with no to three operands.
    Sign(&'static str, Vec<Syntax>),
}

/// An integer expression that is all of `text`, such as `n/2 + 1`.
pub fn parse_int(text: &str, variables: &dyn Fn(&str) -> Option<Var>) -> Parsed<Int> {
    let mut tokens = Tokens::new(text)?;
    let syntax = expression(&mut tokens)?;
    if *tokens.peek() == Token::End { syntax.int(variables) } else { tokens.expected("the end of the expression") }
}

pub fn expression(tokens: &mut Tokens) -> Parsed<Syntax> {
    binding(tokens, 0, 0)
}

/// An expression with no infix operator on the outside.
pub fn operand(tokens: &mut Tokens) -> Parsed<Syntax> {
    binding(tokens, UNARY, 0)
}

/// An expression whose operators bind at least as tightly as `least`.
fn binding(tokens: &mut Tokens, least: u8, mut nesting: usize) -> Parsed<Syntax> {
    let mut left = prefix(tokens, nesting)?;
    while let &Token::Fixed(sign) = tokens.peek()
        && let Some(level) = precedence(sign).filter(|&level| level >= least)
    {
        let location = tokens.location();
        tokens.advance();
        nesting += 1;
        let mut operands = vec![left];
        if sign == "?" {
            operands.push(binding(tokens, 0, nesting)?);
            tokens.expect(":")?;
        }
        operands.push(binding(tokens, level + u8::from(sign != "?"), nesting)?);
        left = Syntax { location, form: Form::Sign(sign, operands) };
    }
    Ok(left)
}

fn prefix(tokens: &mut Tokens, nesting: usize) -> Parsed<Syntax> {
    let (location, token) = (tokens.location(), tokens.peek().clone());
    if nesting > MAX_NESTING {
        return fail(location, format!("the expression nests more than {MAX_NESTING} deep; split it with `let`"));
    }
    tokens.advance();
    let form = match token {
        Token::Number(digits) => Form::Number(digits),
        Token::Fixed(word @ ("true" | "false")) => Form::Sign(word, Vec::new()),
        Token::Fixed(sign @ ("-" | "!")) => Form::Sign(sign, vec![prefix(tokens, nesting + 1)?]),
        Token::Fixed("@") => Form::Call(tokens.name()?, arguments(tokens, nesting)?),
        Token::Fixed("(") => {
            let inner = binding(tokens, 0, nesting + 1)?;
            return tokens.expect(")").map(|()| inner);
        }
        Token::Name(name) if *tokens.peek() == Token::Fixed("(") => Form::Function(name, arguments(tokens, nesting)?),
        Token::Name(name) => {
            let mut subscripts = Vec::new();
            while tokens.eat("[") {
                subscripts.push(binding(tokens, 0, nesting + 1)?);
                tokens.expect("]")?;
            }
            Form::Name(name, subscripts)
        }
        other => return fail(location, format!("expected an expression, found {other}")),
    };
    Ok(Syntax { location, form })
}

/// A list in parentheses.
pub fn arguments(tokens: &mut Tokens, nesting: usize) -> Parsed<Vec<Syntax>> {
    tokens.expect("(")?;
    let mut list = Vec::new();
    while !tokens.eat(")") {
        if !list.is_empty() && !tokens.eat(",") {
            return tokens.expected("`,` or `)`");
        }
        list.push(binding(tokens, 0, nesting + 1)?);
    }
    Ok(list)
}

pub fn whole_number(digits: &str) -> Option<u64> {
    digits.strip_prefix("0x").map_or_else(|| digits.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
}

/// Finds a counter or a parameter by its name.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<Var>;

impl Syntax {
    pub fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        fail(self.location, message)
    }

    /// Its value as a mathematical integer. `/` and `%` round down.
    pub fn int(&self, variables: Variables) -> Parsed<Int> {
        let int = |part: &Syntax| part.int(variables);
        Ok(match &self.form {
            Form::Number(digits) => match whole_number(digits).and_then(|value| i64::try_from(value).ok()) {
                Some(value) => value.into(),
                None => return self.fail(format!("`{digits}` is not an integer of 64 bits")),
            },
            Form::Name(name, subscripts) => match variables(name) {
                Some(var) if subscripts.is_empty() => var.into(),
                _ => return self.fail(format!("`{name}` is not a parameter or the counter of an enclosing loop")),
            },
            Form::Function(name, parts) => match (name.as_str(), &parts[..]) {
                ("floor", [quotient]) => int(quotient)?,
                ("min", [_, ..]) => Int::minimum(ints(parts, variables)?),
                ("max", [_, ..]) => Int::maximum(ints(parts, variables)?),
                _ => return self.fail("expected `floor(a/b)`, `min(..)` or `max(..)`"),
            },
            Form::Sign(sign, parts) => match (*sign, &parts[..]) {
                ("-", [a]) => -int(a)?,
                ("+" | "-" | "*", [a, b]) => return self.arithmetic(sign, int(a)?, int(b)?),
                ("/", [a, b]) => int(a)?.floor_div(b.divisor(variables)?),
                ("%", [a, b]) => {
                    let (dividend, divisor) = (int(a)?, b.divisor(variables)?);
                    let multiple = self.arithmetic("*", dividend.clone().floor_div(divisor), divisor.into())?;
                    return self.arithmetic("-", dividend, multiple);
                }
                ("?", [cond, a, b]) => Int::select(cond.cond(variables)?, int(a)?, int(b)?),
                _ => return self.fail(format!("`{sign}` does not give an affine integer")),
            },
            Form::Call(..) => return self.fail("a call does not give an affine integer"),
        })
    }

    pub fn arithmetic(&self, sign: &str, a: Int, b: Int) -> Parsed<Int> {
        let size = |value: &Int| {
            let factors = value.terms().map(|term| term.1).chain([value.constant()]);
            factors.map(|factor| u128::from(factor.unsigned_abs())).sum::<u128>()
        };
        let bound = if sign == "*" { size(&a).saturating_mul(size(&b)) } else { size(&a) + size(&b) };
        let terms = if sign == "*" { (terms_in(&a) + 1) * (terms_in(&b) + 1) } else { terms_in(&a) + terms_in(&b) };
        match sign {
            _ if terms > MAX_TERMS => self.fail(format!("multiplied out, it has more than {MAX_TERMS} terms")),
            _ if bound > i64::MAX as u128 => self.fail("a coefficient does not fit 64 bits"),
            "+" => Ok(a + b),
            "-" => Ok(a - b),
            _ => Ok(a * b),
        }
    }

    fn divisor(&self, variables: Variables) -> Parsed<i64> {
        match self.int(variables)?.as_constant() {
            Some(divisor) if divisor > 0 => Ok(divisor),
            _ => self.fail("the divisor must be a positive constant"),
        }
    }

    pub fn cond(&self, variables: Variables) -> Parsed<Cond> {
        let Form::Sign(sign, parts) = &self.form else { return self.fail("expected a condition") };
        match (*sign, &parts[..]) {
            ("true" | "false", []) => Ok((*sign == "true").into()),
            ("!", [a]) => Ok(!a.cond(variables)?),
            ("and", [a, b]) => Ok(a.cond(variables)? & b.cond(variables)?),
            ("or", [a, b]) => Ok(a.cond(variables)? | b.cond(variables)?),
            (_, [left, right]) if let Some(compare) = comparison(sign) => match &left.form {
                // A chain, such as `0 <= i < n`.
                Form::Sign(inner, pair) if comparison(inner).is_some() => {
                    Ok(left.cond(variables)? & compare(pair[1].int(variables)?, right.int(variables)?))
                }
                _ => Ok(compare(left.int(variables)?, right.int(variables)?)),
            },
            _ => self.fail("expected a condition"),
        }
    }
}

fn terms_in(value: &Int) -> usize {
    let mut count = value.terms().filter(|(atom, _)| !matches!(atom, Atom::Var(_))).count();
    value.visit_vars(&mut |_| count += 1);
    count
}

pub fn ints(parts: &[Syntax], variables: Variables) -> Parsed<Vec<Int>> {
    parts.iter().map(|part| part.int(variables)).collect()
}

fn comparison(sign: &str) -> Option<fn(Int, Int) -> Cond> {
    Some(match sign {
        "<" => Int::below,
        "<=" => Int::at_most,
        ">" => Int::above,
        ">=" => Int::at_least,
        "=" | "==" => Int::equals,
        "!=" => |a, b| !a.equals(b),
        _ => return None,
    })
}
