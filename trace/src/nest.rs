//! What the compiler records about a nest. It travels through the program into the trace, as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nest {
    pub function: String,
    /// Empty, with line 0, where there is no debug information.
    pub file: String,
    pub line: u32,
    pub subject: Subject,
    pub sites: Vec<Site>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// The text of the model as it was lifted.
    Model(String),
    /// Why the nest has no model.
    Refusal(String),
}

/// An instruction that has a hook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub role: Role,
    pub line: u32,
    pub column: u32,
    /// The size of a cell.
    pub bytes: u32,
    /// One execution may touch several adjacent cells.
    pub bulk: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// `consumed`: within its own block, the value goes into a store or an accumulator, so no execution is idle.
    Load { consumed: bool },
    /// `statements`: those of the model that were lifted from it.
    Store { statements: Vec<usize> },
    /// A store to an array that is dead outside the nest, and so a temporary of the model.
    Local,
    /// A value that is used after the original nest. Its event names the cell in which the generated code leaves it.
    Result,
    /// A store of the generated code.
    Generated,
}

impl Nest {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a nest has no map and no float")
    }
}

impl Site {
    pub fn is_load(&self) -> bool {
        matches!(self.role, Role::Load { .. })
    }

    pub fn is_store(&self) -> bool {
        matches!(self.role, Role::Store { .. })
    }
}

/// `load@12:5`
impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self.role {
            Role::Load { .. } => "load",
            Role::Store { .. } | Role::Local | Role::Generated => "store",
            Role::Result => "result",
        })?;
        if self.line == 0 { Ok(()) } else { write!(out, "@{}:{}", self.line, self.column) }
    }
}
