//! isl's loop generator, which isl-rs does not bind, and its result as plain data.

use isl_rs::{ASTExpr, ASTExprOpType as Op, ASTExprType, ASTNode, DimType, PwAff, Space, UnionMap};

use super::{context, named_var, to_map, to_set, val_to_i64};
use crate::arith::{Cond, Int, Var};
use crate::{Error, Result};

unsafe extern "C" {
    fn isl_ast_build_from_context(set: usize) -> usize;
    fn isl_ast_build_free(build: usize) -> usize;
    fn isl_ast_build_node_from_schedule_map(build: usize, schedule: usize) -> usize;
    fn isl_ast_build_expr_from_pw_aff(build: usize, value: usize) -> usize;
    fn isl_ast_node_get_type(node: usize) -> i32;
    fn isl_options_set_ast_build_atomic_upper_bound(context: usize, value: i32) -> i32;
    fn isl_options_set_ast_build_detect_min_max(context: usize, value: i32) -> i32;
}

// isl-rs numbers the types of nodes from 0, and isl from 1.
const FOR_NODE: i32 = 1;
const IF_NODE: i32 = 2;
const BLOCK_NODE: i32 = 3;
const USER_NODE: i32 = 5;

/// Loops that visit the points of some domains.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ast {
    Block(Vec<Ast>),
    /// The bounds are inclusive.
    For {
        var: Var,
        lower: Int,
        upper: Int,
        step: i64,
        body: Box<Ast>,
    },
    If {
        cond: Cond,
        then: Box<Ast>,
        otherwise: Box<Ast>,
    },
    /// A point of the domain with this index.
    Visit {
        index: usize,
        counters: Vec<Int>,
    },
}

/// Scans each `(domain, dimensions, time)` in the lexicographic order of the times, where `known` holds.
///
/// The loop over time dimension `d` counts in `Var::Local(first_local + d)`.
pub fn scan(domains: &[(Cond, usize, Vec<Int>)], known: &Cond, first_local: usize) -> Result<Ast> {
    let length = domains.iter().map(|domain| domain.2.len()).max().unwrap_or(0);
    let mut schedule = UnionMap::empty(Space::params_alloc(&context(), 0)?)?;
    for (index, (domain, dims, time)) in domains.iter().enumerate() {
        let mut time = time.clone();
        time.resize(length, 0.into());
        schedule =
            schedule.add_map(to_map(domain, *dims, &time)?.set_tuple_name(DimType::In, &format!("S{index}"))?)?;
    }
    let build = Build::new(to_set(known, 0)?.params()?.align_params(schedule.get_space()?)?)?;
    schedule.do_not_free_on_drop();
    // SAFETY: the build is live, and isl takes the schedule, which is no longer freed here.
    let ptr = checked(unsafe { isl_ast_build_node_from_schedule_map(build.0, schedule.ptr) })?;
    Reader { first_local }.node(&ASTNode { ptr, should_free_on_drop: true })
}

/// `value` as a selection among its pieces.
pub(super) fn expression(value: &PwAff) -> Result<Int> {
    let mut value = value.copy()?;
    let (params, dims) = (value.dim(DimType::Param)? as u32, value.dim(DimType::In)? as u32);
    value = value.move_dims(DimType::Param, params, DimType::In, 0, dims)?.project_domain_on_params()?;
    for depth in 0..dims {
        let name = Space::params_alloc(&context(), 1)?.set_dim_name(DimType::Param, 0, &format!("i{depth}"))?;
        value = value.set_dim_id(DimType::Param, params + depth, name.get_dim_id(DimType::Param, 0)?)?;
    }
    let build = Build::new(value.copy()?.domain()?)?;
    value.do_not_free_on_drop();
    // SAFETY: the build is live, and isl takes the value, which is no longer freed here.
    let ptr = checked(unsafe { isl_ast_build_expr_from_pw_aff(build.0, value.ptr) })?;
    Reader { first_local: 0 }.int(&ASTExpr { ptr, should_free_on_drop: true })
}

struct Build(usize);

impl Build {
    fn new(mut known: isl_rs::Set) -> Result<Self> {
        known.do_not_free_on_drop();
        // SAFETY: the context lives as long as the thread, and isl takes the set, which is no longer freed here.
        checked(unsafe {
            isl_options_set_ast_build_atomic_upper_bound(context().ptr, 1);
            isl_options_set_ast_build_detect_min_max(context().ptr, 1);
            isl_ast_build_from_context(known.ptr)
        })
        .map(Self)
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        // SAFETY: this is the only owner of the build.
        unsafe { isl_ast_build_free(self.0) };
    }
}

fn checked(ptr: usize) -> Result<usize> {
    match ptr {
        0 if super::budget_is_spent() => Err(Error::Budget),
        0 => Err(Error::Isl("no loops could be generated".into())),
        _ => Ok(ptr),
    }
}

fn unexpected<T>(what: &str) -> Result<T> {
    Err(Error::Isl(format!("an unexpected {what} in the generated loops")))
}

struct Reader {
    first_local: usize,
}

impl Reader {
    fn node(&self, node: &ASTNode) -> Result<Ast> {
        // SAFETY: the node is live, and isl only reads it.
        match unsafe { isl_ast_node_get_type(node.ptr) } {
            BLOCK_NODE => {
                let children = node.block_get_children()?;
                (0..children.size()?).map(|at| self.node(&children.get_at(at)?)).collect::<Result<_>>().map(Ast::Block)
            }
            FOR_NODE => self.for_loop(node),
            IF_NODE => Ok(Ast::If {
                cond: self.cond(&node.if_get_cond()?)?,
                then: Box::new(self.node(&node.if_get_then_node()?)?),
                otherwise: Box::new(match node.if_has_else_node()? {
                    true => self.node(&node.if_get_else_node()?)?,
                    false => Ast::Block(Vec::new()),
                }),
            }),
            USER_NODE => {
                let arguments = arguments(&node.user_get_expr()?)?;
                let Ok(index) = arguments[0].get_id()?.get_name()?[1..].parse() else { return unexpected("call") };
                Ok(Ast::Visit { index, counters: self.ints(&arguments[1..])? })
            }
            _ => unexpected("node"),
        }
    }

    fn for_loop(&self, node: &ASTNode) -> Result<Ast> {
        let var = self.var(&node.for_get_iterator()?)?;
        let lower = self.int(&node.for_get_init()?)?;
        let body = Box::new(self.node(&node.for_get_body()?)?);
        if node.for_is_degenerate()? {
            return Ok(Ast::For { var, upper: lower.clone(), lower, step: 1, body });
        }
        let test = node.for_get_cond()?;
        let limit = self.int(&test.op_get_arg(1)?)?;
        let upper = match test.op_get_type()? {
            Op::Le => limit,
            Op::Lt => limit - 1,
            _ => return unexpected("loop test"),
        };
        Ok(Ast::For { var, lower, upper, step: val_to_i64(&node.for_get_inc()?.get_val()?)?, body })
    }

    fn var(&self, expr: &ASTExpr) -> Result<Var> {
        let id = expr.get_id()?;
        let name = id.get_name()?;
        match name.strip_prefix('c').and_then(|digits| digits.parse::<usize>().ok()) {
            Some(dimension) => Ok(Var::Local(self.first_local + dimension)),
            None => named_var(name),
        }
    }

    fn ints(&self, exprs: &[ASTExpr]) -> Result<Vec<Int>> {
        exprs.iter().map(|expr| self.int(expr)).collect()
    }

    fn int(&self, expr: &ASTExpr) -> Result<Int> {
        match expr.get_type()? {
            ASTExprType::Int => return Ok(val_to_i64(&expr.get_val()?)?.into()),
            ASTExprType::Id => return Ok(self.var(expr)?.into()),
            _ => {}
        }
        let (op, arguments) = (expr.op_get_type()?, arguments(expr)?);
        if matches!(op, Op::Cond | Op::Select) {
            return Ok(Int::select(self.cond(&arguments[0])?, self.int(&arguments[1])?, self.int(&arguments[2])?));
        }
        let values = self.ints(&arguments)?;
        Ok(match (op, &values[..]) {
            (Op::Min, _) => Int::minimum(values),
            (Op::Max, _) => Int::maximum(values),
            (Op::Minus, [a]) => -a.clone(),
            (Op::Add, [a, b]) => a.clone() + b,
            (Op::Sub, [a, b]) => a.clone() - b,
            (Op::Mul, [a, b]) => a.clone() * b,
            (Op::Div | Op::FdivQ | Op::PdivQ, [a, b]) => a.clone().floor_div(b.constant()),
            (Op::PdivR | Op::ZdivR, [a, b]) => a.clone().modulo(b.constant()),
            _ => return unexpected("operator"),
        })
    }

    fn cond(&self, expr: &ASTExpr) -> Result<Cond> {
        if !matches!(expr.get_type()?, ASTExprType::Op) {
            return Ok(!self.int(expr)?.equals(0));
        }
        let (left, right) = (expr.op_get_arg(0)?, expr.op_get_arg(1)?);
        let compare = match expr.op_get_type()? {
            Op::And | Op::AndThen => return Ok(self.cond(&left)? & self.cond(&right)?),
            Op::Or | Op::OrElse => return Ok(self.cond(&left)? | self.cond(&right)?),
            Op::Eq => Int::equals,
            Op::Le => Int::at_most,
            Op::Lt => Int::below,
            Op::Ge => Int::at_least,
            Op::Gt => Int::above,
            _ => return unexpected("test"),
        };
        Ok(compare(self.int(&left)?, self.int(&right)?))
    }
}

fn arguments(expr: &ASTExpr) -> Result<Vec<ASTExpr>> {
    (0..expr.op_get_n_arg()?).map(|at| Ok(expr.op_get_arg(at)?)).collect()
}
