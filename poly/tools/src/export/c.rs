//! A statement as one line of C, for tools that paste it into the loops they generate.
//!
//! Arrays are subscripted as the model shapes them, and integers are signed. `floord`, `min` and `max` are the
//! macros that CLooG and Pluto define.

use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Access, Expr, FloatTest, IntTest, Node, NodeId, Op, Operator, Scop, Statement, Type};

pub fn statement(scop: &Scop, statement: &Statement) -> String {
    let mut printer = Printer { scop, statement, shared: 0 };
    let store = printer
        .with_value(&statement.value, |value| format!("{} = {value};", access(scop, statement, &statement.write)));
    match &statement.predicate {
        Some(predicate) => printer.with_value(predicate, |test| format!("if ({test}) {store}")),
        None => store,
    }
}

pub fn access(scop: &Scop, statement: &Statement, access: &Access) -> String {
    let name = |var| scop.name(statement, var);
    let subscripts = access.subscripts.iter().map(|value| format!("[{}]", int(value, &name)));
    scop[access.array].name.clone() + &subscripts.collect::<String>()
}

pub fn int(value: &Int, name: &dyn Fn(Var) -> String) -> String {
    let scaled = |(atom, factor): (&Atom, i64)| match factor {
        1 => self::atom(atom, name),
        -1 => format!("-{}", self::atom(atom, name)),
        _ => format!("{factor}*{}", self::atom(atom, name)),
    };
    let mut terms: Vec<_> = value.terms().map(scaled).collect();
    if value.constant() != 0 || terms.is_empty() {
        terms.push(value.constant().to_string());
    }
    terms.join(" + ").replace("+ -", "- ")
}

fn atom(atom: &Atom, name: &dyn Fn(Var) -> String) -> String {
    let fold = |function: &str, values: &[Int]| {
        values.iter().map(|value| int(value, name)).reduce(|a, b| format!("{function}({a}, {b})")).unwrap_or_default()
    };
    match atom {
        Atom::Var(var) => name(*var),
        Atom::Floor(value, divisor) => format!("floord({}, {divisor})", int(value, name)),
        Atom::Min(values) => fold("min", values),
        Atom::Max(values) => fold("max", values),
        Atom::Select(parts) => {
            format!("({} ? {} : {})", cond(&parts.0, name), int(&parts.1, name), int(&parts.2, name))
        }
        Atom::Product(factors) => factors.iter().map(|factor| self::atom(factor, name)).collect::<Vec<_>>().join("*"),
    }
}

pub fn cond(test: &Cond, name: &dyn Fn(Var) -> String) -> String {
    let join = |parts: &[Cond], sign| {
        format!("({})", parts.iter().map(|part| cond(part, name)).collect::<Vec<_>>().join(sign))
    };
    match test {
        Cond::NonNegative(value) => format!("{} >= 0", int(value, name)),
        Cond::Zero(value) => format!("{} == 0", int(value, name)),
        _ if let Some(known) = test.as_constant() => u8::from(known).to_string(),
        Cond::All(parts) => join(parts, " && "),
        Cond::Any(parts) => join(parts, " || "),
    }
}

struct Printer<'a> {
    scop: &'a Scop,
    statement: &'a Statement,
    /// The number of variables declared so far.
    shared: usize,
}

impl Printer<'_> {
    /// The statement that `user` makes of the value of `expr`, after a variable for each part that is used twice.
    fn with_value(&mut self, expr: &Expr, user: impl FnOnce(&str) -> String) -> String {
        let (mut texts, mut declarations) = (Vec::<String>::new(), String::new());
        for (at, node) in expr.nodes().iter().enumerate() {
            let operands: Vec<_> = node.operands.iter().map(|&id| (expr[id].ty, texts[id.0].as_str())).collect();
            let mut text = self.node(node, &operands);
            let uses = expr.nodes().iter().flat_map(|user| &user.operands).filter(|&&id| id == NodeId(at)).count();
            if uses > 1 && !node.operands.is_empty() {
                self.shared += 1;
                declarations += &format!("{} _v{} = {text}; ", type_name(node.ty), self.shared);
                text = format!("_v{}", self.shared);
            }
            texts.push(text);
        }
        let text = user(&texts[expr.root().0]);
        if declarations.is_empty() { text } else { format!("{{ {declarations}{text} }}") }
    }

    fn node(&self, node: &Node, operands: &[(Type, &str)]) -> String {
        let list = |from: usize| operands[from..].iter().map(|operand| operand.1).collect::<Vec<_>>().join(", ");
        match &node.op {
            Op::Read(cell) => access(self.scop, self.statement, cell),
            Op::Constant(bits) => constant(node.ty, *bits),
            Op::Input(input) => self.scop[*input].name.clone(),
            Op::Index(value) => {
                format!("({})({})", type_name(node.ty), int(value, &|var| self.scop.name(self.statement, var)))
            }
            Op::Apply(operator) => match (node.ty, apply(*operator, node.ty, operands)) {
                (Type::Int(8 | 16), text) => format!("({}){text}", type_name(node.ty)),
                (_, text) => text,
            },
            Op::Intrinsic(name) => intrinsic(name.trim_start_matches("llvm."), node.ty, operands, &list(0)),
            Op::Call(callee) => format!("{callee}({})", list(0)),
            Op::Gather => format!("(*(const {} *)({}))", type_name(node.ty), list(0)),
            Op::RareCall { callee, part } => {
                let part = part.map_or("", |part| if part == 0 { "__real__ " } else { "__imag__ " });
                format!("({} ? {part}{callee}({}) : {})", operands[0].1, list(2), operands[1].1)
            }
        }
    }
}

fn type_name(ty: Type) -> &'static str {
    match (ty, ty.bytes()) {
        (Type::F32, _) => "float",
        (Type::F64, _) => "double",
        (Type::Int(1), _) => "_Bool",
        (_, 1) => "signed char",
        (_, 2) => "short",
        (_, 4) => "int",
        _ => "long long",
    }
}

fn unsigned((ty, text): (Type, &str)) -> String {
    if ty == Type::Int(1) {
        text.into()
    } else {
        format!("(unsigned {}){text}", type_name(ty).trim_start_matches("signed "))
    }
}

fn constant(ty: Type, bits: u64) -> String {
    let float = |value: f64, finite: String| match value {
        _ if value.is_nan() => "NAN".into(),
        _ if value.is_infinite() => format!("{}INFINITY", if value < 0.0 { "-" } else { "" }),
        _ => finite,
    };
    match ty {
        Type::F32 => float(f32::from_bits(bits as u32).into(), format!("{:?}f", f32::from_bits(bits as u32))),
        Type::F64 => float(f64::from_bits(bits), format!("{:?}", f64::from_bits(bits))),
        Type::Int(1) => bits.to_string(),
        Type::Int(width) => {
            format!("{}{}", (bits as i64) << (64 - width) >> (64 - width), if width > 32 { "LL" } else { "" })
        }
    }
}

fn apply(operator: Operator, ty: Type, operands: &[(Type, &str)]) -> String {
    use Operator::*;
    let (first, name) = (operands[0].1, type_name(ty));
    let signed = |sign: &str| format!("({first} {sign} {})", operands[1].1);
    let as_unsigned = |sign: &str| format!("({name})({} {sign} {})", unsigned(operands[0]), unsigned(operands[1]));
    match operator {
        Add | FAdd => signed("+"),
        Sub | FSub => signed("-"),
        Mul | FMul => signed("*"),
        SDiv | FDiv => signed("/"),
        SRem => signed("%"),
        AShr => signed(">>"),
        And => signed("&"),
        Or => signed("|"),
        Xor => signed("^"),
        UDiv => as_unsigned("/"),
        URem => as_unsigned("%"),
        Shl => as_unsigned("<<"),
        LShr => as_unsigned(">>"),
        FRem => format!("({name})fmod({first}, {})", operands[1].1),
        FNeg => format!("(- {first})"),
        ICmp(test @ (IntTest::Ult | IntTest::Ule | IntTest::Ugt | IntTest::Uge)) => as_unsigned(int_test(test)),
        ICmp(test) => signed(int_test(test)),
        FCmp(test) => float_test(test, first, operands[1].1),
        Select => format!("({first} ? {} : {})", operands[1].1, operands[2].1),
        Trunc if ty == Type::Int(1) => format!("({first} & 1)"),
        SExt | SiToFp if operands[0].0 == Type::Int(1) => format!("({name})-{first}"),
        Trunc | SExt | FpTrunc | FpExt | SiToFp | FpToSi => format!("({name}){first}"),
        ZExt | UiToFp => format!("({name}){}", unsigned(operands[0])),
        FpToUi => format!("({name}){}", unsigned((ty, first))),
        Bitcast => format!("((union {{ {} _from; {name} _to; }}){{ {first} }})._to", type_name(operands[0].0)),
    }
}

fn int_test(test: IntTest) -> &'static str {
    match test {
        IntTest::Eq => "==",
        IntTest::Ne => "!=",
        IntTest::Slt | IntTest::Ult => "<",
        IntTest::Sle | IntTest::Ule => "<=",
        IntTest::Sgt | IntTest::Ugt => ">",
        IntTest::Sge | IntTest::Uge => ">=",
    }
}

/// A test that is true for NaN is the negation of one that is not.
fn float_test(FloatTest(outcomes): FloatTest, a: &str, b: &str) -> String {
    match outcomes {
        0 => "0".into(),
        1..=5 => format!("({a} {} {b})", ["==", ">", ">=", "<", "<="][usize::from(outcomes) - 1]),
        6 => format!("islessgreater({a}, {b})"),
        7 => format!("!isunordered({a}, {b})"),
        _ => format!("!{}", float_test(FloatTest(15 - outcomes), a, b)),
    }
}

/// An intrinsic that C lacks keeps LLVM's name.
fn intrinsic(name: &str, ty: Type, operands: &[(Type, &str)], list: &str) -> String {
    let suffix = if ty == Type::F32 { "f" } else { "" };
    match name {
        "fmuladd" => format!("({} * {} + {})", operands[0].1, operands[1].1, operands[2].1),
        "smin" | "smax" => format!("({}({list}))", &name[1..]),
        "umin" | "umax" => {
            format!("({})({}({}, {}))", type_name(ty), &name[1..], unsigned(operands[0]), unsigned(operands[1]))
        }
        "abs" => format!("({})llabs({list})", type_name(ty)),
        "minnum" | "maxnum" => format!("f{}{suffix}({list})", &name[..3]),
        _ if ty.is_float() => format!("{name}{suffix}({list})"),
        _ => format!("{}({list})", name.replace('.', "_")),
    }
}
