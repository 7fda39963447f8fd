//! The branches that lead to a block within one iteration of its loop.

use tessel_llvm::cfg::BlockId;

/// A two-way decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Choice {
    /// The condition of the block's branch.
    Branch(BlockId),
    /// The block's switch takes the case with this index.
    Case(BlockId, usize),
    /// The loop with this header is left by the edge with this index.
    Exit(BlockId, usize),
}

pub type Literal = (Choice, bool);

/// Alternatives, each a sequence of decisions in the order in which they are made.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Vec<Literal>>);

impl Path {
    pub fn always() -> Self {
        Self(vec![Vec::new()])
    }

    pub fn then(&self, literal: Literal) -> Self {
        Self(self.0.iter().map(|way| [way, &[literal][..]].concat()).collect())
    }

    /// Adds alternatives. Two that differ only in the outcome of their last decision become one.
    pub fn join(&mut self, other: &Path) {
        for way in &other.0 {
            let mut way = way.clone();
            while let Some((&(choice, outcome), start)) = way.split_last() {
                let sibling = [start, &[(choice, !outcome)]].concat();
                let Some(at) = self.0.iter().position(|known| *known == sibling) else { break };
                self.0.remove(at);
                way.pop();
            }
            self.0.push(way);
        }
    }

    pub fn union<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut all = Self::default();
        paths.into_iter().for_each(|path| all.join(path));
        all
    }

    /// Whether `other` is taken whenever this is.
    pub fn implies(&self, other: &Path) -> bool {
        self.0.iter().all(|way| other.0.iter().any(|wider| wider.iter().all(|literal| way.contains(literal))))
    }

    /// How many first decisions all alternatives share.
    pub fn shared(&self) -> usize {
        let Some(first) = self.0.first() else { return 0 };
        (0..first.len()).take_while(|&at| self.0.iter().all(|way| way.get(at) == Some(&first[at]))).count()
    }

    pub fn skip(&self, decisions: usize) -> Self {
        Self(self.0.iter().map(|way| way[decisions..].to_vec()).collect())
    }

    pub fn choices(&self) -> impl Iterator<Item = Choice> {
        self.0.iter().flatten().map(|literal| literal.0)
    }
}
