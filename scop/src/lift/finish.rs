//! The last step: clean domains, and only the parameters, arrays and loops that are in use.

use std::collections::{BTreeSet, HashMap};

use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Access, Array, ArrayId, Expr, Input, LoopId, Node, Op, PARAM_LIMIT, Scop, Statement, Storage, isl};

use super::arrays::Arrays;
use super::extent::Space;
use super::names::Names;
use super::operations::input_type;
use super::statements::{Body, Cell, Origin};
use super::symbols::intern;
use super::{Lift, Lifted, Lifter};
use crate::bindings::{Address, Deferred, Definition, Location, Source, SourceLoop, Symbol, location};
use crate::coefficients::{has_wild_divisions, is_wild, weight};
use crate::guard::{Fetch, Rows};
use crate::polynomial::{any_constraint, unfolded};
use crate::{Bindings, Cause, Obstacle, limits};

/// The same statement with other accesses of the same types.
pub fn with_accesses(statement: &Statement, mut change: impl FnMut(&Access) -> Access) -> Statement {
    let write = change(&statement.write);
    let mut rewritten = |expr: &Expr| {
        expr.rewrite(|copy, _, node| match &node.op {
            Op::Read(access) => Some(copy.push(Node::new(node.ty, Op::Read(change(access)), []))),
            _ => None,
        })
    };
    let (value, predicate) = (rewritten(&statement.value), statement.predicate.as_ref().map(rewritten));
    Statement { write, value, predicate, ..statement.clone() }
}

/// Visits the variables of a statement's subscripts and indices.
pub fn visit_vars(statement: &Statement, visit: &mut dyn FnMut(Var)) {
    statement.accesses().flat_map(|access| &access.subscripts).for_each(|subscript| subscript.visit_vars(visit));
    for node in statement.expressions().flat_map(Expr::nodes) {
        if let Op::Index(value) = &node.op {
            value.visit_vars(visit);
        }
    }
}

impl Lifter<'_> {
    pub(super) fn finish(mut self, body: Body, mut arrays: Arrays) -> Lift<Lifted> {
        if let Some(ahead) = &body.ahead {
            self.extents.context = self.extents.context.clone() & Self::block_context(ahead);
        }
        let (mut used_arrays, mut used_loops) = (Vec::new(), Vec::new());
        let statements = self.final_statements(&body, &mut used_arrays, &mut used_loops)?;
        let (model_arrays, locations) = used_arrays.iter().map(|&id| self.array(id, &body, &mut arrays)).unzip();
        let loops = used_loops.iter().map(|id| {
            let place = match body.loops[id.0] {
                Origin::Loop(header) => self.region.cfg.loop_start(header),
                Origin::Transfer(call) => call.place(),
            };
            let ends_early = matches!(body.loops[id.0], Origin::Loop(header) if self.running(Some(header)).is_some());
            tessel_model::Loop {
                name: arrays.names.loops[id.0].clone(),
                location: location(place),
                source_value: None,
                ends_early,
            }
        });
        let mut scop = Scop {
            params: Vec::new(),
            context: Cond::TRUE,
            inputs: Vec::new(),
            arrays: model_arrays,
            loops: loops.collect(),
            statements,
        };
        for &input in &body.inputs {
            scop.inputs
                .push(Input { name: arrays.names.add(self.name_of(input), &["x", "y", "z"]), ty: input_type(input)? });
        }

        let order = self.order_symbols(&mut scop)?;
        let symbols: Vec<_> = order.iter().map(|&index| self.symbol(index, &mut arrays.names)).collect();
        scop.params.iter_mut().zip(&symbols).for_each(|(name, symbol)| name.clone_from(&symbol.name));
        let mut bindings = self.bindings(body, symbols, locations);
        let of_kernels =
            bindings.ahead.iter_mut().flat_map(|ahead| &mut ahead.kernels).flat_map(|kernel| &mut kernel.results);
        for (_, source) in bindings.results.iter_mut().chain(of_kernels) {
            if let Source::Cell(cell) = source {
                *cell = intern(&mut used_arrays, ArrayId(*cell));
            }
        }
        if bindings.ahead.is_some() && used_arrays.len() > scop.arrays.len() {
            // The assumptions leave a kernel no iteration.
            return Err(Obstacle::NoEffect.into());
        }
        let is_last_resort = self.lessons.follows_data || self.lessons.part.is_some();
        let mut lifted = Lifted { scop, bindings, guard: self.guard, is_last_resort, windows: self.windows };
        lifted.renumber(&order);
        Ok(lifted)
    }

    fn final_statements(
        &self,
        body: &Body,
        arrays: &mut Vec<ArrayId>,
        loops: &mut Vec<LoopId>,
    ) -> Lift<Vec<Statement>> {
        let mut domains: HashMap<&Space, Cond> = HashMap::new();
        let mut statements = Vec::new();
        for (origin, draft) in body.drafts.iter().enumerate() {
            if !domains.contains_key(&draft.space) {
                domains.insert(&draft.space, self.domain(&draft.space).map_err(|obstacle| obstacle.at(draft.origin))?);
            }
            let renumbered = |access: &Access| Access {
                array: ArrayId(intern(arrays, access.array)),
                subscripts: access.subscripts.clone(),
            };
            let statement = Statement {
                loops: draft.statement.loops.iter().map(|&id| LoopId(intern(loops, id))).collect(),
                domain: domains[&draft.space].clone(),
                origin,
                ..with_accesses(&draft.statement.substitute(&draft.space.rebased()), renumbered)
            };
            if statement.accesses().flat_map(|access| &access.subscripts).any(is_too_large) {
                return Err(Obstacle::Subscript(Cause::Large).at(draft.origin).into());
            }
            let is_written = |array| body.drafts.iter().any(|other| other.statement.write.array == array);
            let ordered = draft.statement.accesses().filter(|access| is_written(access.array));
            let subscripts: Vec<_> = ordered.flat_map(|access| &access.subscripts).collect();
            if subscripts.iter().copied().any(is_wild) || has_wild_divisions(subscripts) {
                return Err(Obstacle::Subscript(Cause::Scattered).at(draft.origin).into());
            }
            let is_result = matches!(body.cells.get(draft.statement.write.array.0), Some(Cell::Ahead(..)));
            let statement = match &body.ahead {
                Some(ahead) => self.in_block(statement, is_result, ahead)?,
                None => statement,
            };
            statements.extend(super::pieces::pieces(statement, &self.model_context(&|_| true))?);
        }
        limits::STATEMENTS.admits(statements.len())?;
        Ok(statements)
    }

    fn domain(&self, space: &Space) -> Result<Cond, Obstacle> {
        let (mut domain, context) = (space.domain(), self.model_context(&|_| true));
        let mut is_tidy = !any_constraint(&domain, &has_pieces);
        if space.condition != Cond::TRUE {
            let bounds = Space { condition: Cond::TRUE, lasts: space.lasts.clone() }.domain();
            let needed = isl::gist(
                &unfolded(&space.condition.substitute(&space.rebased())),
                &(bounds.clone() & context.clone()),
            )?;
            is_tidy = !any_constraint(&bounds, &has_pieces) && needed.inequalities().is_some();
            domain = bounds & needed;
        }
        if !is_tidy {
            domain = isl::gist(&isl::simplify(&(domain & context.clone()))?, &context)?;
        }
        limits::DISJUNCTS.admits(domain.clone().into_disjuncts().len())?;
        if any_constraint(&domain, &is_too_large) { Err(Obstacle::Bound(Cause::Large)) } else { Ok(domain) }
    }

    /// The inequalities of the context in parameters that pass a test.
    fn model_context(&self, is_known: &dyn Fn(Var) -> bool) -> Cond {
        let parts = self.extents.context.clone().into_conjuncts().into_iter();
        Cond::all(parts.filter(|part| matches!(part, Cond::NonNegative(_)) && !part.mentions(&|var| !is_known(var))))
    }

    fn array(&self, id: ArrayId, body: &Body, arrays: &mut Arrays) -> (Array, Location) {
        let mut scalar = |value, element: tessel_model::Type, storage, stem| Array {
            name: arrays.names.add(self.name_of(value).filter(|_| value.is(tessel_llvm::ir::Opcode::Phi)), &[stem]),
            element,
            storage,
        };
        match body.cells.get(id.0) {
            Some(&Cell::Temporary(_, value, ty)) => (scalar(value, ty, Storage::Temporary, "tmp"), Location::Temporary),
            Some(&Cell::Result(target, ty)) => {
                let storage = Storage::Memory { strides: Vec::new(), align: ty.bytes() as u32 };
                (scalar(target.value(), ty, storage, "result"), Location::Result)
            }
            Some(&Cell::Ahead(target, ty)) => {
                let (storage, location) =
                    self.in_buffer(id.0, ty, body, body.ahead.as_ref().expect("its block has a size"));
                (scalar(target.value(), ty, storage, "results"), location)
            }
            _ => {
                let group = &arrays.groups[id.0 - body.cells.len()];
                let location = if group.storage == Storage::Temporary {
                    Location::Temporary
                } else {
                    Location::Memory(group.address())
                };
                (Array { name: group.name.clone(), element: group.ty, storage: group.storage.clone() }, location)
            }
        }
    }

    /// The symbols that the model mentions, then the others. Gives the model its context and room for the names.
    fn order_symbols(&self, scop: &mut Scop) -> Lift<Vec<usize>> {
        let mut used = BTreeSet::new();
        let mut note = |var| used.extend(if let Var::Param(index) = var { Some(index) } else { None });
        for statement in &scop.statements {
            statement.domain.visit_vars(&mut note);
            visit_vars(statement, &mut note);
        }
        scop.arrays.iter_mut().flat_map(strides).for_each(|stride| stride.visit_vars(&mut note));
        limits::PARAMETERS.admits(used.len())?;
        scop.params = vec![String::new(); used.len()];
        scop.context = self.model_context(&|var| matches!(var, Var::Param(index) if used.contains(&index)));
        Ok(used.iter().copied().chain((0..self.symbols.params.len()).filter(|index| !used.contains(index))).collect())
    }

    fn symbol(&self, index: usize, names: &mut Names) -> Symbol {
        let definition = self.symbols.params[index].clone();
        let wanted = match &definition {
            Definition::Value { value, .. } => self.name_of(*value),
            Definition::Distance(to, _) => self.name_of(*to).map(|name| format!("{name}_bytes")),
            Definition::PerRow(_) => Some("row_length".into()),
            _ => None,
        };
        Symbol { name: names.parameter(wanted), definition }
    }

    fn bindings(&self, body: Body, symbols: Vec<Symbol>, arrays: Vec<Location>) -> Bindings {
        let (region, cfg) = (self.region, self.region.cfg);
        let loops = region.loops.iter().map(|own| SourceLoop {
            header: cfg.block(own.header),
            latches: cfg.latches(own.header).map(|latch| cfg.block(latch)).collect(),
            depth: own.depth,
            place: cfg.loop_start(own.header),
        });
        Bindings {
            entry: cfg.block(region.nests[0]),
            entering: region.entering(region.nests[0]).into_iter().map(|edge| cfg.block(edge.0)).collect(),
            exit: cfg.block(region.exit),
            symbols,
            inputs: body.inputs,
            arrays,
            origins: body.drafts.iter().map(|draft| draft.origin).collect(),
            results: body.results,
            loops: loops.collect(),
            instructions: region.instructions.clone(),
            invariants: self.invariants.equal.clone(),
            ahead: body.ahead,
            deferred: body.deferred,
            picked: self.picked.clone(),
        }
    }
}

fn has_pieces(value: &Int) -> bool {
    value.terms().any(|term| matches!(term.0, Atom::Min(_) | Atom::Max(_) | Atom::Select(_)))
}

fn is_too_large(value: &Int) -> bool {
    weight(value) > i128::from(PARAM_LIMIT)
}

fn strides(array: &mut Array) -> &mut [Int] {
    match &mut array.storage {
        Storage::Memory { strides, .. } | Storage::Rows { strides, .. } => strides,
        Storage::Temporary => &mut [],
    }
}

impl Lifted {
    /// Makes the symbol `order[n]` the parameter `n`.
    fn renumber(&mut self, order: &[usize]) {
        let position = |index| order.iter().position(|&known| known == index).expect("every symbol has a place");
        let with = |var| if let Var::Param(index) = var { Some(Int::param(position(index))) } else { None };
        let (mut ints, mut conds): (Vec<&mut Int>, Vec<&mut Cond>) = (Vec::new(), vec![&mut self.scop.context]);
        let mut addresses: Vec<&mut Address> = Vec::new();
        let mut rows: Vec<&mut Rows> = Vec::new();

        self.scop.statements.iter_mut().for_each(|statement| *statement = statement.substitute(&with));
        ints.extend(self.scop.arrays.iter_mut().flat_map(strides));
        if let Some(ahead) = &mut self.bindings.ahead {
            for symbol in [&mut ahead.first, &mut ahead.count, &mut ahead.total, &mut ahead.width] {
                *symbol = position(*symbol);
            }
        }
        if let Some(Deferred { block, starts, size, strides, .. }) = &mut self.bindings.deferred {
            for symbol in block.iter_mut().chain(starts.iter_mut().flatten()).chain(size).chain(strides) {
                *symbol = position(*symbol);
            }
        }
        for symbol in &mut self.bindings.symbols {
            match &mut symbol.definition {
                Definition::Computed(value) | Definition::Converted { integer: value, .. } => ints.push(value),
                Definition::Quotient(a, b) => ints.extend([a, b]),
                _ => {}
            }
        }
        addresses.extend(
            self.bindings
                .arrays
                .iter_mut()
                .filter_map(|at| if let Location::Memory(address) = at { Some(address) } else { None }),
        );
        for (_, source) in &mut self.bindings.results {
            for (holds, address) in
                if let Source::Pointer(alternatives) = source { &mut alternatives[..] } else { &mut [] }
            {
                conds.push(holds);
                addresses.push(address);
            }
        }
        conds.extend(self.guard.tests.iter_mut().flat_map(|test| [&mut test.holds, &mut test.at_first]));
        for fetch in &mut self.guard.fetches {
            match fetch {
                Fetch::Hoisted { when, .. } => conds.push(when),
                Fetch::Uniform(uniform) => {
                    uniform.symbol = position(uniform.symbol);
                    addresses.extend(&mut uniform.fields);
                    rows.push(&mut uniform.rows);
                }
            }
        }
        ints.extend(self.guard.scans.iter_mut().flat_map(crate::guard::Scan::integers));
        if let Some(tolerance) = &mut self.guard.tolerance {
            ints.extend(
                tolerance.factors.iter_mut().chain([&mut tolerance.sum]).flat_map(crate::guard::Scan::integers),
            );
        }
        let early =
            self.guard.precautions.iter_mut().flat_map(|each| each.loaded.iter_mut().chain([&mut each.written]));
        let mut ranges: Vec<_> = self.guard.ranges.iter_mut().chain(early).collect();
        for lookup in &mut self.guard.lookups {
            conds.push(&mut lookup.holds);
            ranges.push(&mut lookup.range);
            for extremes in &mut lookup.extremes {
                extremes.symbols = extremes.symbols.map(position);
                ints.extend(extremes.scan.integers());
            }
        }
        for range in ranges {
            ints.extend([&mut range.start, &mut range.end]);
            addresses.push(&mut range.base);
            rows.extend(&mut range.rows);
        }
        ints.extend(addresses.into_iter().map(|address| &mut address.offset));
        ints.extend(rows.into_iter().flat_map(|rows| [&mut rows.first, &mut rows.last]));
        ints.into_iter().for_each(|value| *value = value.substitute(&with));
        conds.into_iter().for_each(|cond| *cond = cond.substitute(&with));
    }
}
