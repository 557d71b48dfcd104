//! The settings that keep a run in check: limits, checkpoints, planning and hooks.

use std::num::{NonZeroU32, NonZeroU64};

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Glob;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Limits {
    pub(crate) max_iterations: Option<NonZeroU32>,
    pub(crate) max_tool_calls: Option<NonZeroU32>,
    pub(crate) max_consecutive_failures: Option<NonZeroU32>,
    pub(crate) stop_patterns: Vec<Pattern>,
    pub(crate) stop_on_tools: Vec<Glob>,
    pub(crate) max_total_tokens: Option<NonZeroU64>,
    pub(crate) max_completion_tokens: Option<NonZeroU64>,
    pub(crate) max_duration_s: Option<NonZeroU64>,
    pub(crate) max_cost: Option<Dollars>,
}

impl Limits {
    /// The default of `max_iterations`.
    pub(crate) const ITERATIONS: u32 = 50;
    /// The default of `max_consecutive_failures`.
    pub(crate) const FAILURES: u32 = 3;
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub(crate) struct Dollars(pub(crate) f64);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Checkpoints {
    pub(crate) after_tool_calls: Option<NonZeroU32>,
    pub(crate) before_tools: Vec<Glob>,
    pub(crate) patterns: Vec<Pattern>,
}

/// A regular expression, alone or in a table with its `message`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
pub(crate) struct Pattern {
    #[schemars(with = "String")]
    pub(crate) regex: Regex,
    pub(crate) message: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Planning {
    pub(crate) style: PlanningStyle,
    /// Replaces what the system prompt says about planning.
    pub(crate) prompt: Option<String>,
    /// Whether the model may change the steps of a plan that the user has passed.
    pub(crate) replan: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PlanningStyle {
    /// `write_todos`.
    #[default]
    Tool,
    /// A `task_progress` argument on any call.
    Checklist,
    /// A plan in the reply's text.
    Text,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(expecting = "a table with `on` and `command`")]
pub(crate) struct Hook {
    pub(crate) on: HookPoint,
    pub(crate) command: String,
    /// The tools that it is for; by default all.
    #[serde(default)]
    pub(crate) tools: Vec<Glob>,
    pub(crate) timeout_s: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HookPoint {
    BeforeRun,
    AfterRun,
    BeforeAgent,
    AfterAgent,
    BeforeTool,
    AfterTool,
    Iteration,
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        if amount > 0.0 { Ok(Self(amount)) } else { Err("expected an amount above 0") }
    }
}

impl TryFrom<Value> for Pattern {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let pattern = value.as_str().or(value["pattern"].as_str());
        let pattern =
            pattern.ok_or("expected a string, or a table with `pattern` and `message`")?;
        let keys = value.as_object().into_iter().flat_map(serde_json::Map::keys);
        if let Some(key) =
            keys.into_iter().find(|key| !["pattern", "message"].contains(&key.as_str()))
        {
            return Err(format!("unknown key `{key}`; expected `pattern` and `message`"));
        }
        let regex = Regex::new(pattern).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{pattern}` is not a regular expression: {cause}")
        })?;
        Ok(Self { regex, message: value["message"].as_str().map(Into::into) })
    }
}
