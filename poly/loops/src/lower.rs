//! Turns a schedule into steps.
//!
//! The bounds of each strip become two locals, which isl sees as parameters. So no set ever holds a tile size,
//! and isl scans only the points of one tile.

use tessel_analysis::profile::Profiles;
use tessel_model::arith::{Cond, Int, Var, counter_value};
use tessel_model::isl::{self, Ast};
use tessel_model::{Access, Array, ArrayId, Expr, Op, Result, Scop, Statement, StatementId, Storage, Type};
use tessel_transform::schedule::check::split_extremes;
use tessel_transform::schedule::storage::Contraction;
use tessel_transform::schedule::{Axis, GRANULE, Loop, Row, Threads, Tree};

use super::boxes::Boxed;
use super::layout::Layout;
use super::range::{self, HUGE, Range, linear_part};
use super::scope::{Level, Scope};
use super::{Claim, For, LoopKind, Program, Request, Scratch, Span, Step};

pub(super) struct Lowering<'a> {
    scop: &'a Scop,
    pub profiles: &'a Profiles,
    pub storage: &'a [Contraction],
    pub boxes: &'a [Boxed],
    least_shared: &'a dyn Fn(&Loop) -> Option<i64>,
    pub out: Program,
    /// One for each contraction.
    layouts: Vec<Layout<'a>>,
    /// Steps that empty the panels of a kernel, and the depth of the loop that they must precede.
    pub resets: Vec<(usize, Step)>,
}

/// The steps that run a checked schedule.
pub fn lower(request: &Request, tree: &Tree) -> Result<Program> {
    let &Request { scop, profiles, storage, boxes, least_shared } = request;
    let _span = tracing::debug_span!("lower").entered();
    let layouts: Vec<_> = storage.iter().map(|each| Layout::new(scop, profiles, tree, each)).collect::<Result<_>>()?;
    let scratch = layouts.iter().map(|layout| layout.scratch(tree)).collect();
    let out = Program { scop: scop.clone(), scratch, steps: Vec::new(), locals: 0 };
    let mut lowering = Lowering { scop, profiles, storage, boxes, least_shared, out, layouts, resets: Vec::new() };
    lowering.out.steps = lowering.tree(tree, &Scope::outermost(scop))?;
    Ok(lowering.out)
}

/// The head of a loop along an axis.
pub(super) struct Head<'a> {
    pub condition: Cond,
    pub span: Span,
    /// Defines the strip's bounds.
    pub prologue: Vec<Step>,
    pub scope: Scope<'a>,
}

impl Head<'_> {
    pub fn around(self, body: Vec<Step>) -> Vec<Step> {
        Step::when(
            self.condition,
            vec![Step::For(For { span: self.span, kind: LoopKind::Closed, body: [self.prologue, body].concat() })],
        )
    }
}

impl<'a> Lowering<'a> {
    pub fn scop(&self) -> &'a Scop {
        self.scop
    }

    pub fn local(&mut self) -> Var {
        self.out.locals += 1;
        Var::Local(self.out.locals - 1)
    }

    /// Names a value, unless it is simple.
    pub fn define(&mut self, value: Int, steps: &mut Vec<Step>) -> Int {
        if value.is_linear() { value } else { self.name(value, steps).into() }
    }

    pub fn name(&mut self, value: Int, steps: &mut Vec<Step>) -> Var {
        let var = self.local();
        steps.push(Step::Let(var, value));
        var
    }

    /// A new temporary that each thread has for itself.
    pub fn buffer(&mut self, name: String, element: Type, extents: Vec<Int>) -> ArrayId {
        let array = ArrayId(self.out.scop.arrays.len());
        self.out.scop.arrays.push(Array { name, element, storage: Storage::Temporary });
        let extents = extents.into_iter().map(|extent| Int::maximum([extent, 1.into()])).collect();
        self.out.scratch.push(Scratch { array, extents, private: true });
        array
    }

    /// The range of a row over the whole SCoP.
    pub fn whole_range(&self, row: &Row, statements: &[StatementId]) -> Result<Range> {
        Scope::outermost(self.scop()).range(self.scop(), row, statements)
    }

    /// The cell of its buffer that an access means.
    pub fn relocate(&self, access: &Access, scope: &Scope) -> Access {
        match self.storage.iter().zip(&self.layouts).find(|(each, _)| each.array == access.array) {
            Some((_, layout)) => layout.cell(access, scope),
            None => access.clone(),
        }
    }

    pub fn tree(&mut self, tree: &'a Tree, scope: &Scope<'a>) -> Result<Vec<Step>> {
        let Tree::Loop(Loop { axis, .. }) = tree else { return self.node(tree, scope) };
        self.cut(axis, &tree.statements(), scope, &|lowering, scope| lowering.node(tree, scope))
    }

    fn node(&mut self, tree: &'a Tree, scope: &Scope<'a>) -> Result<Vec<Step>> {
        let (mut rows, mut leaf) = (Vec::new(), tree);
        let is_uncut = self.next_cut(&tree.statements(), scope).is_none();
        while is_uncut && let Tree::Loop(Loop { axis: Axis { row, size: 1 }, threads: Threads::One, body }) = leaf {
            rows.push(row);
            leaf = body;
        }
        let steps = match (tree, leaf) {
            (_, Tree::Statements(statements)) => return self.scan(statements, &rows, scope, &|_| Cond::TRUE, true),
            (Tree::Sequence(parts), _) => {
                return Ok(parts.iter().map(|part| self.tree(part, scope)).collect::<Result<Vec<_>>>()?.concat());
            }
            (Tree::Loop(inner @ Loop { threads: Threads::Abreast(width), .. }), _) => {
                self.abreast(inner, *width, scope)?
            }
            (Tree::Loop(inner), _) if inner.is_shared() => self.shared_loop(inner, scope)?,
            (Tree::Loop(inner), _) => {
                let head = self.head(&inner.axis, &inner.body.statements(), scope, false)?;
                let body = self.tree(&inner.body, &head.scope)?;
                head.around(body)
            }
            (Tree::Kernel(kernel), _) => self.kernel(kernel, scope)?,
            (Tree::Statements(_), _) => unreachable!("a leaf is its own innermost node"),
        };
        Ok([self.take_resets(scope.levels.len()), steps].concat())
    }

    fn take_resets(&mut self, depth: usize) -> Vec<Step> {
        self.resets.extract_if(.., |reset| reset.0 >= depth).map(|reset| reset.1).collect()
    }

    /// If `aligned`, the strips fall on one grid throughout the enclosing strip along the same row.
    pub fn head(
        &mut self,
        axis: &'a Axis,
        statements: &[StatementId],
        scope: &Scope<'a>,
        aligned: bool,
    ) -> Result<Head<'a>> {
        let Range { condition, low: first, high: last } = scope.range(self.scop(), &axis.row, statements)?;
        let outer = scope.strip_along(&axis.row, statements);
        let lower = match outer.filter(|_| aligned) {
            Some(outer) => (first.clone() - &outer.low).floor_div(axis.size) * axis.size + &outer.low,
            None => first.clone(),
        };
        let (var, mut prologue) = (self.local(), Vec::new());
        let origin = Int::from(var);
        let (low, high): (Int, Int) = match axis.size {
            1 => (origin.clone(), origin.clone()),
            size => {
                let low = if lower == first {
                    var
                } else {
                    self.name(Int::maximum([origin.clone(), first.clone()]), &mut prologue)
                };
                (low.into(), self.name(Int::minimum([origin.clone() + (size - 1), last.clone()]), &mut prologue).into())
            }
        };
        // An aligned origin lies before `first`, so it can be in range when `first` is not.
        let condition = if lower == first { condition } else { condition & first.clone().at_most(&last) };
        let facts = split_extremes(low.clone(), &first, &high)
            & split_extremes(high.clone(), &low, &last)
            & (high.clone() - &low).below(axis.size);
        let mut scope = scope.clone();
        scope.known = scope.known & linear_part(condition.clone() & facts);
        scope.levels.push(Level { axis, origin, low, high });
        Ok(Head { condition, span: Span { var, lower, upper: last, step: axis.size }, prologue, scope })
    }

    fn shared_loop(&mut self, each: &'a Loop, scope: &Scope<'a>) -> Result<Vec<Step>> {
        let statements = each.body.statements();
        let mut head = self.head(&each.axis, &statements, scope, false)?;
        let (size, length) = (each.axis.size, self.local());
        let hot = self.profiles.hottest(&statements);
        let even = self.profiles[hot]
            .slants
            .iter()
            .enumerate()
            .all(|(counter, ties)| ties[..counter].iter().all(|&count| count == 0));
        let granule = if each.threads == Threads::Parallel && size % GRANULE == 0 { GRANULE } else { size };
        if let Some(Step::Let(_, high)) = head.prologue.last_mut() {
            *high = Int::minimum([Int::from(head.span.var) + length - 1, head.span.upper.clone()]);
        }
        let mut before = Vec::new();
        let body = match (&*each.body, each.threads) {
            (Tree::Loop(next), Threads::Wavefront) => self.wavefront(next, &head, &mut before)?,
            (body, _) => self.tree(body, &head.scope)?,
        };
        let worthwhile = match (self.least_shared)(each) {
            None => Cond::TRUE,
            Some(least) => {
                let extents = range::extents(self.scop[hot].depth(), &scope.domain(self.scop, hot), &scope.known)?;
                range::product(&extents).at_least(least) & (head.span.lower.clone() + granule).at_most(&head.span.upper)
            }
        };
        // Each thread has its own panels, which it must empty itself.
        let setup = self.take_resets(0);
        before.push(Step::Parallel {
            worthwhile,
            setup,
            claim: Claim { length, granule, even },
            each: For { span: head.span, kind: LoopKind::Closed, body: [head.prologue, body].concat() },
        });
        Ok(Step::when(head.condition, before))
    }

    /// Each strip of the shared loop publishes how far along `next` it has come, and trails the strip before it.
    fn wavefront(&mut self, next: &'a Loop, shared: &Head<'a>, before: &mut Vec<Step>) -> Result<Vec<Step>> {
        let (statements, span) = (next.body.statements(), &shared.span);
        let axis = shared.scope.levels[shared.scope.levels.len() - 1].axis;
        let strips = self.whole_range(&axis.row, &statements)?.extent().ceil_div(axis.size);
        let progress = self.buffer("progress".into(), Type::Int(64), vec![strips + 2, 8.into()]);
        self.out.scratch.iter_mut().filter(|each| each.array == progress).for_each(|each| each.private = false);
        let cell = |strip: Int| Access { array: progress, subscripts: vec![strip, 0.into()] };
        let (strip, count) = (self.local(), (span.upper.clone() - &span.lower).floor_div(span.step) + 1);
        before.push(Step::Publish(cell(0.into()), HUGE.into()));
        before.push(Step::closed_loop(strip, 1.into(), count, vec![Step::Publish(cell(strip.into()), (-HUGE).into())]));

        let above = (Int::from(span.var) - &span.lower).floor_div(span.step);
        let trail = |reach: Int, body: Vec<Step>| {
            [
                vec![Step::Await(cell(above.clone()), reach.clone())],
                body,
                vec![Step::Publish(cell(above.clone() + 1), reach)],
            ]
            .concat()
        };
        let head = self.head(&next.axis, &statements, &shared.scope, false)?;
        let body =
            trail(head.scope.levels[head.scope.levels.len() - 1].high.clone(), self.tree(&next.body, &head.scope)?);
        Ok([self.take_resets(shared.scope.levels.len()), head.around(body), trail(HUGE.into(), Vec::new())].concat())
    }

    /// Scalar loops over the instances in `scope` that satisfy `filter`, along `rows` and then in their original order.
    pub fn scan(
        &mut self,
        statements: &[StatementId],
        rows: &[&Row],
        scope: &Scope,
        filter: &dyn Fn(StatementId) -> Cond,
        open: bool,
    ) -> Result<Vec<Step>> {
        let scop = self.scop();
        let domain = |&id: &StatementId| {
            let time = rows.iter().map(|row| row[&id].clone()).chain(scop.original_time(id)).collect();
            (scope.domain(scop, id) & filter(id), scop[id].depth(), time)
        };
        let domains: Vec<(Cond, usize, Vec<Int>)> = statements.iter().map(domain).collect();
        // Facts about the tiles further out would only slow isl down.
        let is_relevant = |var: Var| domains.iter().any(|domain| domain.0.mentions(&|used| used == var));
        let known = Cond::all(
            scope.known.clone().into_conjuncts().into_iter().filter(|fact| !fact.mentions(&|var| !is_relevant(var))),
        );
        let ast = isl::scan(&domains, &known, self.out.locals)?;
        self.out.locals += domains.iter().map(|domain| domain.2.len()).max().unwrap_or(0);
        let run = |index: usize, counters: &[Int]| {
            let id = statements[index];
            // Under `if (x == 0)` isl writes 0 for x, which hides that the cell is the one in a register.
            let own = |(at, value): (usize, &Int)| {
                let is_its_loop = |level: &&Level| level.axis.size == 1 && level.axis.row[&id] == Int::counter(at);
                let level = scope.levels.iter().find(is_its_loop).filter(|_| !scope.abreast.is_empty());
                level.map_or(value, |level| &level.low).clone()
            };
            let counters: Vec<_> = counters.iter().enumerate().map(own).collect();
            scop[id]
                .map_accesses(&|access| self.relocate(access, scope))
                .substitute(&|var| counter_value(&counters, var))
        };
        Ok(steps_of(ast, open, &run))
    }
}

fn steps_of(ast: Ast, open: bool, run: &dyn Fn(usize, &[Int]) -> Statement) -> Vec<Step> {
    match ast {
        Ast::Block(parts) => parts.into_iter().flat_map(|part| steps_of(part, open, run)).collect(),
        Ast::For { var, lower, upper, body, .. } if lower == upper => {
            [vec![Step::Let(var, lower)], steps_of(*body, open, run)].concat()
        }
        Ast::For { var, lower, upper, step, body } => {
            let kind = if open { LoopKind::Open } else { LoopKind::Closed };
            vec![Step::For(For { span: Span { var, lower, upper, step }, kind, body: steps_of(*body, open, run) })]
        }
        Ast::If { cond, then, otherwise } => {
            Step::either(cond, steps_of(*then, open, run), steps_of(*otherwise, open, run))
        }
        Ast::Visit { index, counters } => vec![Step::Run(run(index, &counters))],
    }
}

/// `write = value`, at the place of `like` in the source.
pub(super) fn assignment(like: &Statement, write: Access, value: Expr) -> Statement {
    Statement { loops: Vec::new(), domain: Cond::TRUE, write, value, predicate: None, ordered: false, ..*like }
}

pub(super) fn integer(value: Int) -> Expr {
    Expr::leaf(Type::Int(64), Op::Index(value))
}
