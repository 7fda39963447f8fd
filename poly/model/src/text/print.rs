//! The model as text.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use super::VERSION;
use super::names::{Names, quoted};
use super::operators::{FUNCTIONS, INFIX, UNARY, precedence, usual_type};
use crate::arith::{Atom, Cond, Int, Named, Var};
use crate::{Array, Expr, Location, LoopId, Node, NodeId, Op, Operator, Scop, Statement, Storage, Type};

/// A value that is this many operations deep gets a name, so that the parser can read any expression.
const MAX_HEIGHT: usize = 40;

impl Display for Scop {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let printer = Printer { scop: self, names: Names::of(self) };
        printer.declarations(out)?;
        printer.items(out, 0..self.statements.len(), 0, &[])
    }
}

/// `expr` on one line, where `leaf` spells each read, input and index. Shared values follow `with`.
pub fn expr_to_string(expr: &Expr, leaf: &dyn Fn(&Node) -> String) -> String {
    let mut lets = Vec::new();
    let text = value(expr, leaf, &mut lets);
    if lets.is_empty() { text } else { format!("{text} with {}", lets.join(", ")) }
}

struct Printer<'a> {
    scop: &'a Scop,
    names: Names,
}

impl Printer<'_> {
    fn int(&self, loops: &[LoopId], value: &Int) -> String {
        Named(value, &|var| self.names.var(loops, var)).to_string()
    }

    fn cond(&self, loops: &[LoopId], cond: &Cond) -> String {
        Named(cond, &|var| self.names.var(loops, var)).to_string()
    }

    fn declarations(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "scop {VERSION}")?;
        if !self.names.params.is_empty() {
            writeln!(out, "params {};", self.names.params.join(", "))?;
        }
        if self.scop.context != Cond::TRUE {
            writeln!(out, "context {};", self.cond(&[], &self.scop.context))?;
        }
        let inputs = self.scop.inputs.iter().zip(&self.names.inputs);
        let inputs = inputs.map(|(input, name)| (format!("input {}", input.ty), name.clone()));
        let arrays = self.scop.arrays.iter().zip(&self.names.arrays).map(|(array, name)| self.array(array, name));
        for group in inputs.chain(arrays).collect::<Vec<_>>().chunk_by(|a, b| a.0 == b.0) {
            let items: Vec<_> = group.iter().map(|item| item.1.as_str()).collect();
            writeln!(out, "{} {};", group[0].0, items.join(", "))?;
        }
        Ok(())
    }

    /// The start of an array's declaration, and its own part.
    fn array(&self, array: &Array, name: &str) -> (String, String) {
        let (kind, strides, align) = match &array.storage {
            Storage::Memory { strides, align } => ("array", strides, align),
            Storage::Rows { strides, align } => ("rows", strides, align),
            Storage::Temporary => return (format!("temporary {}", array.element), name.into()),
        };
        let texts = |values: &[Int]| values.iter().map(|value| self.int(&[], value)).collect::<Vec<_>>();
        let layout = match shape(strides, array.element).filter(|_| kind == "array") {
            Some(sizes) => texts(&sizes).iter().fold("[]".to_owned(), |all, size| format!("{all}[{size}]")),
            None if strides.is_empty() && kind == "array" => String::new(),
            None => format!(" strides({})", texts(strides).join(", ")),
        };
        let align = if *align as usize == array.element.bytes() { String::new() } else { format!(" align {align}") };
        (format!("{kind} {}", array.element), format!("{name}{layout}{align}"))
    }

    /// The statements in `range`, which share `depth` loops whose headers have stated `known`.
    fn items(&self, out: &mut Formatter, range: Range<usize>, depth: usize, known: &[Cond]) -> fmt::Result {
        let indent = "  ".repeat(depth);
        let mut start = range.start;
        for group in
            self.scop.statements[range].chunk_by(|a, b| a.depth() > depth && a.loops.get(depth) == b.loops.get(depth))
        {
            if let Some(&id) = group[0].loops.get(depth) {
                let bounds = shared_bounds(group, depth, known);
                let header = self.bounds(&group[0].loops[..=depth], bounds.clone());
                let early = if self.scop[id].ends_early { " early" } else { "" };
                writeln!(
                    out,
                    "{indent}for {}{header}{early}{} {{",
                    self.names.loops[id.0],
                    place(self.scop[id].location)
                )?;
                self.items(out, start..start + group.len(), depth + 1, &[known, &bounds].concat())?;
                writeln!(out, "{indent}}}")?;
            } else {
                self.statement(out, start, &indent, known)?;
            }
            start += group.len();
        }
        Ok(())
    }

    /// `: 0 <= i < n`, for the last of `loops`.
    fn bounds(&self, loops: &[LoopId], mut bounds: Vec<Cond>) -> String {
        let var = Var::Counter(loops.len() - 1);
        let counter = self.names.var(loops, var);
        let mut take = |sign: i64| {
            let (position, bound) = bounds.iter().enumerate().find_map(|(position, cond)| {
                let Cond::NonNegative(value) = cond else { return None };
                let bound = Int::from(var) - value.clone() * sign;
                (!bound.uses(var)).then_some((position, bound))
            })?;
            bounds.remove(position);
            Some(bound)
        };
        let lower = take(1).map_or(String::new(), |lower| format!("{} <= ", self.int(loops, &lower)));
        let upper = take(-1).map_or(String::new(), |upper| match upper.constant() {
            -1 => format!(" < {}", self.int(loops, &(upper + 1))),
            _ => format!(" <= {}", self.int(loops, &upper)),
        });
        let range = (lower.len() + upper.len() > 0).then(|| format!("{lower}{counter}{upper}"));
        let parts: Vec<_> = range.into_iter().chain(bounds.iter().map(|cond| self.cond(loops, cond))).collect();
        if parts.is_empty() { String::new() } else { format!(": {}", parts.join(" and ")) }
    }

    fn statement(&self, out: &mut Formatter, index: usize, indent: &str, known: &[Cond]) -> fmt::Result {
        let statement = &self.scop.statements[index];
        let loops = &statement.loops;
        let leaf = |node: &Node| match &node.op {
            Op::Read(access) => self.names.access(loops, access),
            Op::Input(input) => self.names.inputs[input.0].clone(),
            Op::Index(value) => format!("{}({})", node.ty, self.int(loops, value)),
            _ => unreachable!("only reads, inputs and indices are leaves"),
        };
        let mut lets = Vec::new();
        let mut text = value(&statement.value, &leaf, &mut lets);
        if let Some(predicate) = &statement.predicate {
            text += &format!(" if {}", value(predicate, &leaf, &mut lets));
        }
        let rest =
            Cond::all(statement.domain.clone().into_conjuncts().into_iter().filter(|cond| !known.contains(cond)));
        if rest != Cond::TRUE {
            text += &format!(" where {}", self.cond(loops, &rest));
        }
        if statement.ordered {
            text += " ordered";
        }
        text += &place(statement.location);
        if statement.origin != index {
            text += &format!(" origin {}", statement.origin);
        }
        lets.iter().try_for_each(|definition| writeln!(out, "{indent}let {definition};"))?;
        writeln!(out, "{indent}{} = {text};", self.names.access(loops, &statement.write))
    }
}

fn place(location: Location) -> String {
    if location == Location::default() { String::new() } else { format!(" at {}:{}", location.line, location.column) }
}

/// The constraints on the counters up to `depth` that all of `group` have, and `known` lacks.
fn shared_bounds(group: &[Statement], depth: usize, known: &[Cond]) -> Vec<Cond> {
    let domains: Vec<_> = group.iter().map(|statement| statement.domain.clone().into_conjuncts()).collect();
    let is_deeper = |var| matches!(var, Var::Counter(other) if other > depth);
    let shared = domains[0].iter().filter(|cond| domains.iter().all(|domain| domain.contains(cond)));
    shared.filter(|cond| !cond.mentions(&is_deeper) && !known.contains(cond)).cloned().collect()
}

/// The sizes of all dimensions but the first, if the strides are those of a C array.
fn shape(strides: &[Int], element: Type) -> Option<Vec<Int>> {
    if strides.last()?.as_constant()? != element.bytes() as i64 {
        return None;
    }
    strides.windows(2).map(|pair| quotient(&pair[0], &pair[1])).collect()
}

/// `dividend / divisor`, if the divisor is one term that divides each of the dividend's.
fn quotient(dividend: &Int, divisor: &Int) -> Option<Int> {
    fn monomials(value: &Int) -> Vec<(Vec<Atom>, i64)> {
        let factors =
            |atom: &Atom| if let Atom::Product(factors) = atom { factors.clone() } else { vec![atom.clone()] };
        let terms = value.terms().map(|(atom, factor)| (factors(atom), factor));
        terms.chain([(Vec::new(), value.constant())]).filter(|term| term.1 != 0).collect()
    }
    let [(atoms, scale)] = &monomials(divisor)[..] else { return None };
    let terms = monomials(dividend).into_iter().map(|(mut factors, factor)| {
        for atom in atoms {
            factors.remove(factors.iter().position(|other| other == atom)?);
        }
        (factor % scale == 0).then(|| factors.into_iter().fold(Int::from(factor / scale), |all, atom| all * atom))
    });
    terms.sum()
}

/// A node's text, how tightly it binds, and how deep it nests.
#[derive(Clone)]
struct Text {
    text: String,
    level: u8,
    height: usize,
}

/// Spells `expr`, and adds to `lets` the definitions of the values that it uses more than once.
fn value(expr: &Expr, leaf: &dyn Fn(&Node) -> String, lets: &mut Vec<String>) -> String {
    let mut uses = vec![0; expr.nodes().len()];
    expr.nodes().iter().flat_map(|node| &node.operands).for_each(|operand| uses[operand.0] += 1);
    let mut texts: Vec<Text> = Vec::new();
    for (node, uses) in expr.nodes().iter().zip(uses) {
        let (mut text, mut level) = match node.op {
            Op::Read(_) | Op::Input(_) | Op::Index(_) => (leaf(node), UNARY),
            Op::Constant(bits) => (constant(node.ty, bits, uses == 0), UNARY),
            _ => operation(expr, node, &texts),
        };
        if node.reassoc {
            (text, level) = (format!("reassoc({text})"), UNARY);
        }
        let height = node.operands.iter().map(|operand| texts[operand.0].height + 1).max().unwrap_or(0);
        texts.push(if uses > 1 && height > 0 || height > MAX_HEIGHT {
            lets.push(format!("${} = {text}", lets.len()));
            Text { text: format!("${}", lets.len() - 1), level: UNARY, height: 0 }
        } else {
            Text { text, level, height }
        });
    }
    texts.pop().map_or(String::new(), |root| root.text)
}

/// An integer is `bare` where its neighbour gives its type.
fn constant(ty: Type, bits: u64, bare: bool) -> String {
    match ty {
        Type::F64 if f64::from_bits(bits).is_finite() => format!("{:?}", f64::from_bits(bits)),
        Type::F32 if f32::from_bits(bits as u32).is_finite() => format!("{:?}f", f32::from_bits(bits as u32)),
        Type::F32 | Type::F64 => format!("{ty}({bits:#x})"),
        Type::Int(1) => (bits != 0).to_string(),
        Type::Int(width) => {
            let signed = (bits as i64) << (64 - width) >> (64 - width);
            if bare { signed.to_string() } else { format!("{ty}({signed})") }
        }
    }
}

fn operation(expr: &Expr, node: &Node, texts: &[Text]) -> (String, u8) {
    let is_constant = |id: NodeId| matches!(expr[id].op, Op::Constant(_));
    // The operands `ids` rank alike, and each binds at least as tightly as its entry in `levels`.
    let spell = |ids: &[NodeId], levels: &[u8]| -> Vec<String> {
        let known = ids.iter().find(|&&id| !is_constant(id)).map(|&id| expr[id].ty);
        let spelled = ids.iter().enumerate().map(|(position, &id)| match (&expr[id].op, &texts[id.0]) {
            (&Op::Constant(bits), _) => constant(expr[id].ty, bits, known == Some(expr[id].ty)),
            (_, Text { text, level, .. }) if levels.get(position).is_some_and(|least| level < least) => {
                format!("({text})")
            }
            (_, Text { text, .. }) => text.clone(),
        });
        spelled.collect()
    };
    let first = node.operands.first().map(|&id| expr[id].ty);
    let function = |name: &str, usual: Option<Type>| {
        let name = if usual == Some(node.ty) { name.to_owned() } else { format!("{name}.{}", node.ty) };
        format!("{}({})", quoted(&name), spell(&node.operands, &[]).join(", "))
    };
    let text = match &node.op {
        Op::Apply(Operator::Select) => {
            let (cond, arms) = (spell(&node.operands[..1], &[1]), spell(&node.operands[1..], &[1, 0]));
            return (format!("{} ? {} : {}", cond[0], arms[0], arms[1]), 0);
        }
        Op::Apply(Operator::FNeg) if !is_constant(node.operands[0]) => {
            format!("-{}", spell(&node.operands, &[UNARY])[0])
        }
        &Op::Apply(operator) => match INFIX.iter().find(|row| row.1 == operator || row.2 == Some(operator)) {
            Some(&(sign, ..)) => {
                let level = precedence(sign).unwrap_or_default();
                return (spell(&node.operands, &[level, level + 1]).join(&format!(" {sign} ")), level);
            }
            None => {
                let name = FUNCTIONS.iter().find(|row| row.1 == operator).map_or("?", |row| row.0);
                function(name, first.map(|ty| usual_type(operator, ty)))
            }
        },
        Op::Intrinsic(name) => {
            let short = name.strip_prefix("llvm.").filter(|short| FUNCTIONS.iter().all(|row| row.0 != *short));
            function(short.unwrap_or(name), first)
        }
        Op::Call(callee) => format!("@{}", function(callee, first)),
        Op::Gather => function("gather", first),
        Op::RareCall { callee, part } => {
            let (cond, usual) = (&texts[node.operands[0].0].text, &texts[node.operands[1].0].text);
            let part = part.map_or(String::new(), |part| format!(", {part}"));
            format!("rare({cond}, {usual}, @{}({}){part})", quoted(callee), spell(&node.operands[2..], &[]).join(", "))
        }
        Op::Read(_) | Op::Constant(_) | Op::Input(_) | Op::Index(_) => unreachable!("a leaf is no operation"),
    };
    (text, UNARY)
}
