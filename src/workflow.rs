//! The modes that a run can be carried out in.

use std::{fmt, str::FromStr};

use serde::Deserialize;

use crate::agent::{self, Access, Halt, Task};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Mode {
    #[default]
    Agent,
    Ask,
    Edit,
}

impl Mode {
    pub(crate) const ALL: [Self; 3] = [Self::Agent, Self::Ask, Self::Edit];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Ask => "ask",
            Self::Edit => "edit",
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Agent => "Reads, edits and runs commands",
            Self::Ask => "Answers, and changes nothing",
            Self::Edit => "Rewrites the selection in one call",
        }
    }

    pub(crate) async fn run(self, task: &Task) -> Result<(), Halt> {
        match self {
            Self::Agent => agent::tool_loop(task, Access::ReadWrite).await,
            Self::Ask => agent::tool_loop(task, Access::ReadOnly).await,
            Self::Edit => agent::edit(task).await,
        }
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mode = Self::ALL.into_iter().find(|mode| mode.name() == name);
        mode.ok_or_else(|| {
            format!(
                "there is no mode `{name}`; the modes are {}",
                Self::ALL.map(Self::name).join(", ")
            )
        })
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
