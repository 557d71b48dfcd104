//! The user's own commands at fixed points of a run. Each gets JSON and may answer with JSON.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{Halt, Task};
use crate::{
    settings::{Hook, HookPoint},
    text::{clip, ellipsize},
};

const DEFAULT_TIMEOUT_S: u64 = 30;

/// What the hooks of one point came to.
#[derive(Default)]
pub(crate) struct Verdict {
    /// Why the thing is denied, or its result invalid.
    pub(super) objection: Option<String>,
    /// A call needs no checkpoint.
    pub(super) is_allowed: bool,
    pub(super) arguments: Option<Value>,
    pub(super) context: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Response {
    decision: Option<Decision>,
    reason: Option<String>,
    arguments: Option<serde_json::Map<String, Value>>,
    suggestions: Vec<String>,
    context: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Allow,
    Deny,
    Invalid,
    Stop,
}

impl Verdict {
    /// Where there is nothing smaller to deny, an objection ends the run. Returns the context.
    pub(crate) fn or_stop(self) -> Result<Vec<String>, Halt> {
        self.objection.map_or(Ok(self.context), |objection| Err(Halt::Stopped(objection)))
    }
}

/// In the order of their names, until one objects.
pub(crate) async fn run(
    task: &Task,
    point: HookPoint,
    details: impl FnOnce() -> Value,
) -> Result<Verdict, Halt> {
    let (context, mut verdict) = (&task.context, Verdict::default());
    let hooks: Vec<_> =
        context.settings.hooks.iter().filter(|(_, hook)| hook.on == point).collect();
    if hooks.is_empty() {
        return Ok(verdict);
    }
    let mut input = details();
    input["event"] = json!(point);
    input["agent"] = json!(task.role.name);
    input["usage"] = json!(task.model.usage());
    input["todos"] = json!(context.todos.items());
    for (name, hook) in hooks {
        let is_for =
            |tool| hook.tools.is_empty() || hook.tools.iter().any(|glob| glob.0.is_match(tool));
        if !input["tool"].as_str().is_none_or(is_for) {
            continue;
        }
        let Response { decision, reason, arguments, suggestions, context: added } =
            match respond(task, hook, &input).await {
                Ok(response) => response,
                // A guard that is broken must not let everything through.
                Err(problem) => {
                    context.user.tell_once(format!(
                        "The hook `{name}` failed: {}",
                        ellipsize(&problem, 300)
                    ));
                    Response {
                        decision: Some(Decision::Deny),
                        reason: Some(problem),
                        ..Response::default()
                    }
                }
            };
        let fit = |text: String| clip(&text, context.budget().bytes() / 2);
        verdict.context.extend(added.map(fit));
        if let Some(arguments) = arguments.filter(|_| point == HookPoint::BeforeTool) {
            input["arguments"] = arguments.into();
            verdict.arguments = Some(input["arguments"].clone());
        }
        let mut reason = match reason {
            Some(reason) => format!("the hook `{name}` says: {reason}"),
            None => format!("the hook `{name}` objects, and gives no reason"),
        };
        reason.extend(suggestions.iter().map(|suggestion| format!("\n- {suggestion}")));
        match decision {
            None => {}
            Some(Decision::Allow) => verdict.is_allowed = true,
            Some(Decision::Stop) => return Err(Halt::Stopped(fit(reason))),
            Some(Decision::Deny | Decision::Invalid) => {
                return Ok(Verdict { objection: Some(fit(reason)), ..verdict });
            }
        }
    }
    Ok(verdict)
}

async fn respond(task: &Task, hook: &Hook, input: &Value) -> Result<Response, String> {
    let (context, timeout_s) = (&task.context, hook.timeout_s.map_or(DEFAULT_TIMEOUT_S, u64::from));
    let ran = context
        .shell
        .run_hook(&context.view, &hook.command, timeout_s, &format!("{input}\n"))
        .await;
    answer_in(&ran.map_err(|refusal| refusal.to_string())??)
        .map_err(|error| format!("its answer is wrong: {error}"))
}

/// The JSON object that the output ends with. Other output is no answer, unless it looks like one.
fn answer_in(output: &str) -> serde_json::Result<Response> {
    let mut tails = output.match_indices('{').map(|(at, _)| &output[at..]);
    let whole = tails.clone().find(|tail| serde_json::from_str::<IgnoredAny>(tail).is_ok());
    let Some(answer) = whole.or_else(|| tails.find(|tail| tail.contains("decision"))) else {
        return Ok(Response::default());
    };
    serde_json::Deserializer::from_str(answer)
        .into_iter()
        .next()
        .unwrap_or_else(|| Ok(Response::default()))
}
