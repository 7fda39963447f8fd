//! The meaning of an expression as a statement's value.

use std::collections::BTreeMap;

use super::Parsed;
use super::operators::{FUNCTIONS, INFIX, named_type, split_suffix, usual_type};
use super::syntax::{Form, Syntax, Variables, ints, whole_number};
use crate::{Access, ArrayId, Expr, InputId, Node, NodeId, Op, Operator, Scop, Storage, Type};

/// Builds the expressions of one statement.
pub struct Values<'a> {
    scop: &'a Scop,
    variables: Variables<'a>,
    nodes: Expr,
    lets: BTreeMap<String, NodeId>,
}

impl<'a> Values<'a> {
    pub fn new(scop: &'a Scop, variables: Variables<'a>) -> Self {
        Self { scop, variables, nodes: Expr::default(), lets: BTreeMap::new() }
    }

    pub fn define(&mut self, name: &str, value: &Syntax) -> Parsed<()> {
        let node = self.node(value, None)?;
        self.lets.insert(name.into(), node);
        Ok(())
    }

    pub fn expr(&mut self, value: &Syntax, ty: Type) -> Parsed<Expr> {
        let root = self.typed(value, ty)?;
        Ok(self.nodes.rooted_at(root))
    }

    pub fn access(&self, access: &Syntax) -> Parsed<Access> {
        let Form::Name(name, subscripts) = &access.form else { return access.fail("expected an array's cell") };
        let Some(array) = self.scop.arrays.iter().position(|array| array.name == *name).map(ArrayId) else {
            return access.fail(match (self.variables)(name) {
                Some(_) => format!("`{name}` is a mathematical integer; give it a type, as in `i32({name})`"),
                None => format!("no array is called `{name}`"),
            });
        };
        let dimensions = match &self.scop[array].storage {
            Storage::Memory { strides, .. } | Storage::Rows { strides, .. } => Some(strides.len()),
            Storage::Temporary => {
                let mut earlier = self.scop.statements.iter().flat_map(|statement| statement.accesses());
                earlier.find(|other| other.array == array).map(|other| other.subscripts.len())
            }
        };
        match dimensions {
            Some(count) if count != subscripts.len() => {
                access.fail(format!("`{name}` takes {count} subscripts, not {}", subscripts.len()))
            }
            _ => Ok(Access { array, subscripts: ints(subscripts, self.variables)? }),
        }
    }

    fn typed(&mut self, value: &Syntax, ty: Type) -> Parsed<NodeId> {
        let node = self.node(value, Some(ty))?;
        match self.nodes[node].ty {
            found if found == ty => Ok(node),
            found => value.fail(format!("expected a value of type {ty}, found {found}")),
        }
    }

    fn push(&mut self, ty: Type, op: Op, operands: impl Into<Vec<NodeId>>) -> Parsed<NodeId> {
        Ok(self.nodes.push(Node::new(ty, op, operands)))
    }

    /// A whole number takes the type `hint`.
    fn node(&mut self, value: &Syntax, hint: Option<Type>) -> Parsed<NodeId> {
        if let Some((negative, digits)) = literal(value) {
            let Some((ty, bits)) = constant(negative, digits, hint) else {
                return value
                    .fail(format!("`{digits}` is not a number of a known type; write `i32(1)`, `1.0` or `1.0f`"));
            };
            return self.push(ty, Op::Constant(bits), []);
        }
        match &value.form {
            Form::Name(name, subscripts) if subscripts.is_empty() && self.lets.contains_key(name) => {
                Ok(self.lets[name])
            }
            Form::Name(name, subscripts)
                if subscripts.is_empty()
                    && let Some(index) = self.scop.inputs.iter().position(|input| input.name == *name) =>
            {
                self.push(self.scop.inputs[index].ty, Op::Input(InputId(index)), [])
            }
            Form::Name(..) | Form::Number(_) => {
                let access = self.access(value)?;
                self.push(self.scop[access.array].element, Op::Read(access), [])
            }
            Form::Sign(sign, operands) => self.sign(value, sign, operands, hint),
            Form::Function(name, operands) => self.function(value, name, operands),
            Form::Call(name, operands) => {
                let (callee, suffix) = split_suffix(name);
                self.named(value, Op::Call(callee.into()), suffix, operands)
            }
        }
    }

    /// Whole numbers take the type of the first other operand.
    fn operands(&mut self, operands: &[Syntax], hint: Option<Type>) -> Parsed<Vec<NodeId>> {
        let mut nodes = Vec::new();
        for operand in operands {
            let whole = literal(operand).is_some_and(|(_, digits)| whole_number(digits).is_some());
            nodes.push(if whole { None } else { Some(self.node(operand, None)?) });
        }
        let hint = nodes.iter().flatten().next().map(|&node| self.nodes[node].ty).or(hint);
        nodes
            .into_iter()
            .zip(operands)
            .map(|(node, operand)| node.map_or_else(|| self.node(operand, hint), Ok))
            .collect()
    }

    /// Two operands of one type, and that type.
    fn pair(&mut self, value: &Syntax, operands: &[Syntax], hint: Option<Type>) -> Parsed<(Vec<NodeId>, Type)> {
        let nodes = self.operands(operands, hint)?;
        match (self.nodes[nodes[0]].ty, self.nodes[nodes[1]].ty) {
            (left, right) if left == right => Ok((nodes, left)),
            (left, right) => value.fail(format!("the operands have different types, {left} and {right}")),
        }
    }

    fn sign(&mut self, value: &Syntax, sign: &str, operands: &[Syntax], hint: Option<Type>) -> Parsed<NodeId> {
        match (sign, operands) {
            ("true" | "false", []) => self.push(Type::Int(1), Op::Constant((sign == "true").into()), []),
            ("-", [operand]) => {
                let operand = self.node(operand, hint)?;
                match self.nodes[operand].ty {
                    Type::Int(_) => value.fail("write the negative of an integer as `0 - x`"),
                    ty => self.push(ty, Op::Apply(Operator::FNeg), [operand]),
                }
            }
            ("?", [cond, arms @ ..]) => {
                let cond = self.typed(cond, Type::Int(1))?;
                let (arms, ty) = self.pair(value, arms, hint)?;
                self.push(ty, Op::Apply(Operator::Select), [cond, arms[0], arms[1]])
            }
            (_, [_, _]) if let Some(&(_, on_ints, on_floats)) = INFIX.iter().find(|row| row.0 == sign) => {
                let (nodes, ty) = self.pair(value, operands, hint)?;
                let Some(operator) = (if ty.is_float() { on_floats } else { Some(on_ints) }) else {
                    return value.fail(format!("`{sign}` does not apply to {ty}"));
                };
                self.push(usual_type(operator, ty), Op::Apply(operator), nodes)
            }
            _ => value.fail(format!("`{sign}` applies to affine conditions, not to values")),
        }
    }

    fn function(&mut self, value: &Syntax, name: &str, operands: &[Syntax]) -> Parsed<NodeId> {
        let (stem, suffix) = split_suffix(name);
        match (name, operands) {
            (_, [inner]) if let Some(ty) = named_type(name) => match literal(inner) {
                Some(_) => self.typed(inner, ty),
                None if ty.is_float() => value.fail("an index has an integer type; convert it with `sitofp`"),
                None => self.push(ty, Op::Index(inner.int(self.variables)?), []),
            },
            ("reassoc", [inner]) => {
                let inner = self.node(inner, None)?;
                let node = Node { reassoc: true, ..self.nodes[inner].clone() };
                Ok(self.nodes.push(node))
            }
            ("rare", _) => self.rare_call(value, operands),
            (_, [address]) if stem == "gather" => {
                let address = self.typed(address, Type::Int(64))?;
                self.push(suffix.unwrap_or(Type::Int(64)), Op::Gather, [address])
            }
            _ => match FUNCTIONS.iter().find(|row| row.0 == stem) {
                Some(&(_, _, count)) if count != operands.len() => {
                    value.fail(format!("`{stem}` takes {count} operands"))
                }
                Some(&(_, operator, _)) => self.named(value, Op::Apply(operator), suffix, operands),
                None => {
                    let intrinsic = format!("llvm.{}", stem.strip_prefix("llvm.").unwrap_or(stem));
                    self.named(value, Op::Intrinsic(intrinsic), suffix, operands)
                }
            },
        }
    }

    fn named(&mut self, value: &Syntax, op: Op, suffix: Option<Type>, operands: &[Syntax]) -> Parsed<NodeId> {
        let nodes = self.operands(operands, None)?;
        let first = nodes.first().map(|&node| self.nodes[node].ty);
        let usual = if let Op::Apply(operator) = op { first.map(|ty| usual_type(operator, ty)) } else { first };
        let Some(ty) = suffix.or(usual) else { return value.fail("give the result's type as a suffix, as in `.f64`") };
        self.push(ty, op, nodes)
    }

    fn rare_call(&mut self, value: &Syntax, operands: &[Syntax]) -> Parsed<NodeId> {
        let usage = "expected `rare(condition, usual, @callee(..))`, with the field of an aggregate result as a fourth";
        let [cond, usual, Syntax { form: Form::Call(callee, arguments), .. }, rest @ ..] = operands else {
            return value.fail(usage);
        };
        let part = match rest {
            [] => None,
            [Syntax { form: Form::Number(digits), .. }] if let Ok(part) = digits.parse() => Some(part),
            _ => return value.fail(usage),
        };
        let (cond, usual) = (self.typed(cond, Type::Int(1))?, self.node(usual, None)?);
        let nodes = [vec![cond, usual], self.operands(arguments, None)?].concat();
        self.push(self.nodes[usual].ty, Op::RareCall { callee: callee.clone(), part }, nodes)
    }
}

/// Whether a number is negative, and its digits.
fn literal(value: &Syntax) -> Option<(bool, &str)> {
    match &value.form {
        Form::Number(digits) => Some((false, digits)),
        Form::Sign("-", operands) if let [Syntax { form: Form::Number(digits), .. }] = &operands[..] => {
            Some((true, digits))
        }
        _ => None,
    }
}

/// The type and the bits of a number. A hexadecimal one gives the bits themselves.
fn constant(negative: bool, digits: &str, hint: Option<Type>) -> Option<(Type, u64)> {
    let signed = format!("{}{digits}", if negative { "-" } else { "" });
    let single = |text: &str| Some((Type::F32, text.parse::<f32>().ok()?.to_bits().into()));
    let double = |text: &str| Some((Type::F64, text.parse::<f64>().ok()?.to_bits()));
    let Some(whole) = whole_number(digits) else {
        return signed.strip_suffix('f').map_or_else(|| double(&signed), single);
    };
    match hint? {
        Type::Int(bits) => {
            let mask = u64::MAX >> (64 - bits);
            (whole <= mask).then(|| (Type::Int(bits), if negative { whole.wrapping_neg() & mask } else { whole }))
        }
        ty if digits.starts_with("0x") => (!negative).then_some((ty, whole)),
        Type::F32 => single(&signed),
        Type::F64 => double(&signed),
    }
}
