//! The nodes that choose or repeat others: `for-each`, `route` and `loop`.

use serde_json::{Value, json};

use super::{
    format::{ForEach, Loop, Name, Node, Route},
    frame::{Exit, Flow, Frame, Outcome},
    state,
};
use crate::{
    agent::Halt,
    text::{counted, ellipsize},
};

const MAX_ITEMS: usize = 10_000;

impl Frame {
    pub(super) async fn for_each(&self, node: &Node, each: &ForEach) -> Outcome {
        let key = each.over.get_ref();
        let list = async {
            match self.state.get(key) {
                Value::Array(items) if items.len() <= MAX_ITEMS => Ok(items),
                _ => {
                    Err(Halt::Failed(format!("`{key}` is not a list of at most {MAX_ITEMS} items")))
                }
            }
        };
        let mut results = Vec::new();
        for (number, item) in (1..).zip(self.once("(items)", list).await?) {
            let frame = Self { state: self.state.with(&each.variable, item), ..self.clone() };
            match frame.do_item(node, each, number).await? {
                exit @ Flow::ExitLoop(_) => return Ok(exit),
                flow => results.push(flow.value()),
            }
        }
        Ok(Flow::Value(results.into()))
    }

    async fn do_item(&self, node: &Node, each: &ForEach, number: usize) -> Outcome {
        let mut remark = match self.step(node, &each.node, number).await {
            Err(Halt::Failed(reason)) if !each.recover.is_empty() => {
                Some(format!("It failed: {reason}"))
            }
            outcome => return outcome,
        };
        let mut last = Value::Null;
        for name in &each.recover {
            match self.remarking(remark.take()).step(node, name, number).await? {
                exit @ Flow::ExitLoop(_) => return Ok(exit),
                flow => last = flow.value(),
            }
        }
        Ok(Flow::Value(last))
    }

    pub(super) async fn route(&self, node: &Node, route: &Route) -> Outcome {
        let label = match &route.by {
            Some(classifier) => state::as_text(&self.step(node, classifier, 0).await?.value()),
            None => self.once("(label)", async { Ok(self.render(&route.on)) }).await?,
        };
        let branch = route.branch(&label);
        let branch = branch.ok_or_else(|| {
            Halt::Failed(format!("`{}` has no branch for “{}”", node.name, ellipsize(&label, 100)))
        })?;
        self.step(node, branch, 0).await
    }

    pub(super) async fn repeat(&self, node: &Node, own: &Loop) -> Outcome {
        let max_rounds = self.count("max_rounds", &own.max_rounds, 3, 1_000)?;
        let ended = |passed: bool, reason: String, output: Value| json!({ "passed": passed, "reason": reason, "output": output });
        let (mut unmet, mut last) = (None, Value::Null);
        for round in 1..=max_rounds {
            let steps = |frame: Self| {
                Box::pin(async move { frame.sequence(node, &own.steps, own.until.as_ref()).await })
                    as _
            };
            let remark =
                unmet.take().map(|reason| format!("The last round was not good enough:\n{reason}"));
            let name = format!("round#{round}");
            match self.remarking(remark).as_step(&name, "sequence", None, steps).await? {
                Flow::ExitLoop(Exit { reason, output }) => {
                    let reason = format!("left in round {round}. {reason}");
                    let output = if output.is_null() { last } else { output };
                    return Ok(Flow::Value(ended(true, reason, output)));
                }
                flow => last = flow.value(),
            }
            let Some(until) = &own.until else { continue };
            let verdict = async { Ok(self.unmet(until).await) };
            unmet = self.once(&format!("(until {round})"), verdict).await?;
            if unmet.is_none() {
                return Ok(Flow::Value(ended(true, format!("passed in round {round}"), last)));
            }
        }
        let rounds = counted(max_rounds, "round");
        let mut value = ended(false, format!("ran out after {rounds}"), last);
        if let Some(unmet) = unmet {
            value["warning"] = format!("**Not resolved** after {rounds}:\n\n{unmet}").into();
        }
        Ok(Flow::Value(value))
    }
}

impl Route {
    pub(super) fn branch(&self, label: &str) -> Option<&Name> {
        let find = |word: &str| {
            let found = self.branches.iter().find(|(own, _)| own.eq_ignore_ascii_case(word));
            found.map(|(_, branch)| branch)
        };
        let words = label.split(|character: char| {
            !character.is_alphanumeric() && !matches!(character, '-' | '_')
        });
        // A classifier that explains itself puts its verdict first or last.
        let mut words = words.filter(|word| !word.is_empty());
        let mut words = words.next().into_iter().chain(words.rev());
        find(label.trim())
            .or_else(|| words.find_map(find).filter(|_| self.by.is_some()))
            .or(self.default.as_ref())
    }
}
