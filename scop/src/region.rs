//! The blocks of a chain on the expected path, in an order in which each loop is one run.

use std::collections::{HashMap, HashSet};

use tessel_llvm::cfg::{BlockId, Cfg};
use tessel_llvm::ir::{Opcode, Value};

use crate::detect::{Part, Scope, screen};
use crate::path::{Choice, Path};
use crate::{Chain, Obstacle, Refusal, Survey, limits};

pub type Edge = (BlockId, BlockId);

pub struct Region<'a> {
    pub survey: &'a Survey<'a>,
    pub cfg: &'a Cfg,
    /// The loop around the chain.
    around: Scope,
    /// The loops that have two counters: one for a group of iterations, and one within it.
    grouped: HashSet<BlockId>,
    /// Set if the model describes only some inner nests.
    pub part: Option<Part>,
    /// The outermost headers.
    pub nests: Vec<BlockId>,
    pub exit: BlockId,
    pub blocks: Vec<BlockId>,
    pub loops: Vec<Loop>,
    pub instructions: Vec<Value>,
    /// The stores and block transfers among them.
    pub writes: Vec<Value>,
    /// Edges that the guard must show are never taken.
    pub avoided: Vec<Edge>,
    /// For each edge that may be taken, the way to it from the header of the innermost loop around both ends.
    edges: HashMap<Edge, Path>,
    paths: HashMap<BlockId, Path>,
    slots: HashMap<Value, usize>,
    next_slot: usize,
}

pub struct Loop {
    pub header: BlockId,
    pub parent: Scope,
    /// Of its counter, or of the inner of its two.
    pub depth: usize,
    /// The way to the loop within its parent.
    pub entry: Path,
    /// Each edge out, and the way to it from the header.
    pub exits: Vec<(Edge, Path)>,
    /// The slot just before the loop.
    pub before: usize,
    /// The first of the slots at the end of its body, one for each phi.
    pub end: usize,
    /// The two slots after those, for the flags of a loop that the data may end. One more comes just after the loop.
    pub flags: usize,
}

impl<'a> Region<'a> {
    /// `dead` edges count as unexpected, besides those that the survey does not expect.
    pub fn new(
        survey: &'a Survey<'a>,
        chain: &Chain,
        dead: &HashSet<Edge>,
        grouped: HashSet<BlockId>,
        part: Option<Part>,
    ) -> Result<Self, Refusal> {
        let nests: Vec<_> = chain.0.iter().map(|&header| survey.id(header)).collect();
        let mut region = Self {
            survey,
            cfg: &survey.cfg,
            around: survey.cfg.outer_loop(nests[0]),
            grouped,
            part,
            exit: nests[0],
            nests,
            blocks: Vec::new(),
            loops: Vec::new(),
            instructions: Vec::new(),
            writes: Vec::new(),
            avoided: Vec::new(),
            edges: HashMap::new(),
            paths: HashMap::new(),
            slots: HashMap::new(),
            // Slot 0 is before everything.
            next_slot: 1,
        };
        let last = *region.nests.last().expect("a chain has a nest");
        loop {
            let node = region.exit;
            region.add_node(node, None, Path::always(), dead)?;
            let leaves = |&&(from, to): &&Edge| region.node_of(from, None) == node && region.node_of(to, None) != node;
            let targets: HashSet<_> = region.edges.keys().filter(leaves).map(|edge| edge.1).collect();
            region.exit = match targets.iter().next() {
                Some(&next) if targets.len() == 1 && (node == last || (node < next && next <= last)) => next,
                _ => return Err(Obstacle::ControlFlow.at(region.terminator(node))),
            };
            if node == last {
                return Ok(region);
            }
        }
    }

    /// Adds a block, or the whole loop of which it is the header.
    fn add_node(&mut self, node: BlockId, scope: Scope, path: Path, dead: &HashSet<Edge>) -> Result<(), Refusal> {
        limits::DISJUNCTS.admits(path.0.len()).map_err(|obstacle| obstacle.at(self.terminator(node)))?;
        if self.cfg.is_header(node) && Some(node) != scope {
            return self.add_loop(node, scope, path, dead);
        }
        for value in self.cfg.block(node).instructions() {
            if self.is_modelled(node) {
                screen::instruction(value)?;
            }
            self.slots.insert(value, self.next_slot);
            self.instructions.push(value);
            let is_write = value.is(Opcode::Store) || screen::Transfer::of(value).is_some();
            self.writes.extend((is_write && self.is_modelled(node)).then_some(value));
            self.next_slot += 1;
        }
        limits::INSTRUCTIONS.admits(self.instructions.len())?;
        self.blocks.push(node);
        self.add_edges(node, &path, dead)?;
        self.paths.insert(node, path);
        Ok(())
    }

    fn add_loop(&mut self, header: BlockId, parent: Scope, entry: Path, dead: &HashSet<Edge>) -> Result<(), Refusal> {
        self.survey.respect_pragmas(header)?;
        let (index, depth) = (self.loops.len(), self.depth(Some(header)) - 1);
        limits::DEPTH.admits(depth + 1).map_err(|obstacle| obstacle.at(self.terminator(header)))?;
        limits::LOOPS.admits(index + 1)?;
        self.loops.push(Loop {
            header,
            parent,
            depth,
            entry,
            exits: Vec::new(),
            before: self.next_slot,
            end: 0,
            flags: 0,
        });
        self.next_slot += 1;
        self.add_node(header, Some(header), Path::always(), dead)?;
        for &node in &self.cfg.members(header)[1..] {
            let ways = self.entering(node);
            if self.node_of(node, Some(header)) == node && !ways.is_empty() {
                let path = Path::union(ways.iter().map(|&edge| self.edge(edge)));
                self.add_node(node, Some(header), path, dead)?;
            }
        }
        self.loops[index].end = self.next_slot;
        self.next_slot += self.cfg.block(header).phis().count();
        self.loops[index].flags = self.next_slot;
        self.next_slot += 3;
        self.add_exits(index)
    }

    /// Seen from outside, a loop picks one of its exits.
    fn add_exits(&mut self, index: usize) -> Result<(), Refusal> {
        let header = self.loops[index].header;
        let all =
            self.cfg.members(header).iter().flat_map(|&from| self.targets(from).into_iter().map(move |to| (from, to)));
        let exits: Vec<_> = all.filter(|edge| !self.cfg.contains(header, edge.1)).collect();
        let jumps_back = |edge: &Edge| edge.1 < header && !self.cfg.contains(edge.1, header);
        if exits.is_empty() || exits.iter().any(jumps_back) || self.back_edges(header).is_empty() {
            return Err(Obstacle::ControlFlow.at(self.terminator(header)));
        }
        let mut rest = self.loops[index].entry.clone();
        for (at, &edge) in exits.iter().enumerate() {
            let choice = Choice::Exit(header, at);
            let outside = if at + 1 == exits.len() { rest.clone() } else { rest.then((choice, true)) };
            rest = rest.then((choice, false));
            let inside = self.edges.insert(edge, outside).expect("the edge is live");
            self.loops[index].exits.push((edge, inside));
        }
        Ok(())
    }

    fn add_edges(&mut self, block: BlockId, path: &Path, dead: &HashSet<Edge>) -> Result<(), Refusal> {
        let mut live = self.survey.expected_successors(block, self.around);
        live.retain(|&to| !dead.contains(&(block, to)) && self.stays_in_chain(block, to));
        if self.terminator(block).is(Opcode::Invoke) {
            live.retain(|&to| to == self.cfg.successors(block)[0]);
        }
        let scope = self.scope_of(block);
        if live.is_empty()
            || live.iter().any(|&to| to <= block && scope.is_some_and(|h| to != h && self.cfg.contains(h, to)))
        {
            return Err(Obstacle::ControlFlow.at(self.terminator(block)));
        }
        let targets = self.cfg.successors(block);
        for &to in targets.iter().filter(|to| !live.contains(to)) {
            if !self.avoided.contains(&(block, to)) {
                self.avoided.push((block, to));
            }
        }
        let mut add = |to, way: Path| {
            if live.contains(&to) {
                self.edges.entry((block, to)).or_default().join(&way);
            }
        };
        if let [only] = live[..] {
            add(only, path.clone());
        } else if self.cfg.block(block).terminator().is(Opcode::Br) {
            add(targets[0], path.then((Choice::Branch(block), true)));
            add(targets[1], path.then((Choice::Branch(block), false)));
        } else {
            let mut rest = path.clone();
            for (case, &to) in targets[1..].iter().enumerate() {
                add(to, rest.then((Choice::Case(block, case), true)));
                rest = rest.then((Choice::Case(block, case), false));
            }
            add(targets[0], rest);
        }
        Ok(())
    }

    /// An edge may leave one loop at most, and a nest only for where the chain goes on.
    fn stays_in_chain(&self, from: BlockId, to: BlockId) -> bool {
        let Some(header) = self.scope_of(from).filter(|&header| !self.cfg.contains(header, to)) else { return true };
        match self.parent(header) {
            Some(parent) => self.cfg.contains(parent, to),
            None => self.survey.exit_of(header, self.around) == Some(to),
        }
    }

    /// The header of the loop directly in `scope` that holds a block, or else the block.
    fn node_of(&self, block: BlockId, scope: Scope) -> BlockId {
        let inside = |&header: &BlockId| Some(header) != scope.or(self.around);
        let held = scope.or(self.around).is_none_or(|header| self.cfg.contains(header, block));
        self.cfg.loops_around(block).take_while(inside).last().filter(|_| held).unwrap_or(block)
    }

    pub fn scope_of(&self, block: BlockId) -> Scope {
        self.cfg.loop_of(block).filter(|&header| Some(header) != self.around)
    }

    pub fn parent(&self, header: BlockId) -> Scope {
        self.cfg.outer_loop(header).filter(|&header| Some(header) != self.around)
    }

    /// The loops of a scope, innermost first.
    pub fn around(&self, scope: Scope) -> impl Iterator<Item = BlockId> {
        std::iter::successors(scope, |&header| self.parent(header))
    }

    /// The number of counters in a scope.
    pub fn depth(&self, scope: Scope) -> usize {
        self.around(scope).map(|header| 1 + usize::from(self.is_grouped(header))).sum()
    }

    /// Whether the model has all that a block does.
    pub fn is_modelled(&self, block: BlockId) -> bool {
        self.part.as_ref().is_none_or(|part| part.kernels.iter().any(|&kernel| self.cfg.contains(kernel, block)))
    }

    pub fn is_deferred(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.is_deferred)
    }

    /// Whether the model has a counter for a loop.
    pub fn is_counted(&self, scope: Scope) -> bool {
        self.is_deferred()
            || scope.is_none_or(|header| {
                self.is_modelled(header) || self.part.iter().any(|part| part.around.contains(&header))
            })
    }

    pub fn is_grouped(&self, header: BlockId) -> bool {
        self.grouped.contains(&header)
    }

    pub fn has_inner_loops(&self, header: BlockId) -> bool {
        self.loops.iter().any(|inner| inner.parent == Some(header))
    }

    pub fn index_of(&self, header: BlockId) -> usize {
        self.loops.iter().position(|known| known.header == header).expect("a loop of the region")
    }

    pub fn loop_at(&self, header: BlockId) -> &Loop {
        &self.loops[self.index_of(header)]
    }

    pub fn terminator(&self, block: BlockId) -> Value {
        self.cfg.block(block).terminator()
    }

    pub fn path(&self, block: BlockId) -> &Path {
        &self.paths[&block]
    }

    pub fn edge(&self, edge: Edge) -> &Path {
        &self.edges[&edge]
    }

    /// The distinct blocks to which a block may go.
    pub fn targets(&self, from: BlockId) -> Vec<BlockId> {
        let mut targets: Vec<_> = self.cfg.successors(from).to_vec();
        targets.sort();
        targets.dedup();
        targets.retain(|&to| self.edges.contains_key(&(from, to)));
        targets
    }

    fn live_into(&self, to: BlockId) -> impl Iterator<Item = Edge> {
        self.cfg.predecessors(to).iter().map(move |&from| (from, to)).filter(|edge| self.edges.contains_key(edge))
    }

    /// The live edges into a block, other than back edges. For the first header, all that come from outside.
    pub fn entering(&self, to: BlockId) -> Vec<Edge> {
        let forward = |edge: &Edge| !self.cfg.contains(to, edge.0);
        if to == self.nests[0] {
            return self.cfg.predecessors(to).iter().map(|&from| (from, to)).filter(forward).collect();
        }
        self.live_into(to).filter(forward).collect()
    }

    pub fn back_edges(&self, header: BlockId) -> Vec<Edge> {
        self.live_into(header).filter(|edge| self.cfg.contains(header, edge.0)).collect()
    }

    pub fn leaving(&self) -> Vec<Edge> {
        self.live_into(self.exit).collect()
    }

    /// The position of an instruction of the region in program order.
    pub fn slot(&self, value: Value) -> Option<usize> {
        self.slots.get(&value).copied()
    }

    /// The slot after everything.
    pub fn last_slot(&self) -> usize {
        self.next_slot
    }

    /// The block of an instruction of the region.
    pub fn home(&self, value: Value) -> Option<BlockId> {
        self.slot(value).and_then(|_| self.cfg.id(value.block()?))
    }

    /// The loop whose header holds this phi.
    pub fn carrier(&self, value: Value) -> Option<BlockId> {
        self.home(value).filter(|&block| value.is(Opcode::Phi) && self.cfg.is_header(block))
    }

    pub fn incoming(&self, phi: Value, edge: Edge) -> Value {
        phi.incoming_from(self.cfg.block(edge.0))
    }

    /// Those of some instructions whose values are needed after the phis of the block that follows them.
    pub fn live_out(&self, instructions: impl Iterator<Item = Value>, exit: BlockId) -> Vec<Value> {
        let reaches_exit = |value: &Value| {
            let home = self.home(*value).expect("an instruction of the region");
            home != exit && self.cfg.dominates(home, exit) && self.is_live_at(exit, *value, home)
        };
        instructions.filter(reaches_exit).collect()
    }

    fn is_live_at(&self, exit: BlockId, value: Value, home: BlockId) -> bool {
        let blocks_of = |user: Value| match user.is(Opcode::Phi) {
            true => user.incoming().into_iter().filter(|edge| edge.0 == value).map(|edge| edge.1).collect(),
            false => Vec::from_iter(user.block()),
        };
        let mut work: Vec<_> = value.users().flat_map(blocks_of).filter_map(|block| self.cfg.id(block)).collect();
        let mut seen = HashSet::from([home]);
        while let Some(block) = work.pop() {
            if seen.insert(block) {
                work.extend(self.cfg.predecessors(block));
            }
        }
        seen.contains(&exit)
    }
}
