//! The nodes that order others: `sequence` with its gates, `for-each`, `route` and `loop`.

use serde_json::{Value, json};

use super::{
    format::{ForEach, Gate, Kind, Loop, Name, Node, Route},
    frame::{Flow, Frame, Outcome},
    state,
};
use crate::{
    agent::Halt,
    text::{counted, ellipsize, one_line},
};

const MAX_ITEMS: usize = 10_000;

impl Frame {
    pub(super) async fn sequence(&self, node: &Node, steps: &[Name]) -> Outcome {
        let (mut at, mut last) = (0, Value::Null);
        let mut jumps = vec![0; steps.len()];
        let mut visits = std::collections::HashMap::new();
        // The gate that has sent the work back, and the step before the current one.
        let (mut frame, mut sender, mut previous) = (self.clone(), None, None);
        while let Some(name) = steps.get(at) {
            let visit: &mut usize = visits.entry(name.get_ref()).or_default();
            *visit += 1;
            let (step, round) = (self.node(node, name)?, if *visit > 1 { *visit } else { 0 });
            match frame.step(node, name, round).await? {
                Flow::Value(value) => {
                    if sender == Some(at) {
                        frame = self.clone();
                    }
                    previous = Some((step, round));
                    (last, at) = (if value.is_null() { last } else { value }, at + 1)
                }
                exit @ Flow::ExitLoop(_) => return Ok(exit),
                Flow::Shut { back_to, max_jumps, reason } => {
                    let target = steps[..at]
                        .iter()
                        .rposition(|step| Some(step.get_ref()) == back_to.as_ref());
                    let Some(target) = target.filter(|_| jumps[at] < max_jumps) else {
                        // The user may mend the cause, so going on must not find the same verdict.
                        self.forget_step(&step, round);
                        if let (Kind::Gate(gate), Some((judge, round))) = (&step.kind, previous)
                            && gate.pass.key.is_some()
                        {
                            self.forget_step(&judge, round);
                        }
                        let reason = ellipsize(&one_line(&reason), 300);
                        return Err(Halt::Stopped(format!(
                            "the work did not pass `{}`: {reason}",
                            name.get_ref()
                        )));
                    };
                    jumps[at] += 1;
                    sender = Some(at);
                    (frame, at) =
                        (self.remarking(Some(format!("The work was sent back: {reason}"))), target);
                }
            }
        }
        Ok(Flow::Value(last))
    }

    pub(super) async fn gate(&self, gate: &Gate) -> Outcome {
        let Some(reason) = self.unmet(&gate.pass).await else {
            return Ok(Flow::Value(Value::Null));
        };
        let back_to = gate.back_to.as_ref().map(|target| self.state.render(target.get_ref()));
        Ok(Flow::Shut {
            back_to,
            max_jumps: self.count("max_jumps", &gate.max_jumps, 2, 100)?,
            reason,
        })
    }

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
            match frame.step(node, &each.node, number).await? {
                exit @ Flow::ExitLoop(_) => return Ok(exit),
                flow => results.push(flow.value()),
            }
        }
        Ok(Flow::Value(results.into()))
    }

    pub(super) async fn route(&self, node: &Node, route: &Route) -> Outcome {
        let label = match &route.by {
            Some(classifier) => state::as_text(&self.step(node, classifier, 0).await?.value()),
            None => self.once("(label)", async { Ok(self.render(&route.on)) }).await?,
        };
        let find = |word: &str| {
            route
                .branches
                .iter()
                .find(|(own, _)| own.eq_ignore_ascii_case(word))
                .map(|(_, branch)| branch)
        };
        let words = label.split(|character: char| {
            !character.is_alphanumeric() && !matches!(character, '-' | '_')
        });
        // A classifier that explains itself puts its verdict first or last.
        let mut words = words.filter(|word| !word.is_empty());
        let mut words = words.next().into_iter().chain(words.rev());
        let branch = find(label.trim())
            .or_else(|| words.find_map(find).filter(|_| route.by.is_some()))
            .or(route.default.as_ref());
        let branch = branch.ok_or_else(|| {
            Halt::Failed(format!("`{}` has no branch for “{}”", node.name, ellipsize(&label, 100)))
        })?;
        self.step(node, branch, 0).await
    }

    pub(super) async fn repeat(&self, node: &Node, own: &Loop) -> Outcome {
        let max_rounds = self.count("max_rounds", &own.max_rounds, 3, 1_000)?;
        let ended = |passed: bool, reason: String, output: Value| {
            Ok(Flow::Value(json!({ "passed": passed, "reason": reason, "output": output })))
        };
        let (mut frame, mut last) = (self.clone(), Value::Null);
        for round in 1..=max_rounds {
            let steps =
                |frame: Self| Box::pin(async move { frame.sequence(node, &own.steps).await }) as _;
            match frame.as_step(&format!("round#{round}"), "sequence", steps).await? {
                Flow::ExitLoop(reason) => {
                    return ended(
                        true,
                        format!("left in round {round}. {}", state::as_text(&reason)),
                        last,
                    );
                }
                flow => last = flow.value(),
            }
            let Some(until) = &own.until else { continue };
            match self
                .once(&format!("(until {round})"), async { Ok(self.unmet(until).await) })
                .await?
            {
                Some(reason) => {
                    frame = self
                        .remarking(Some(format!("The last round was not good enough: {reason}")))
                }
                None => return ended(true, format!("passed in round {round}"), last),
            }
        }
        ended(false, format!("ran out after {}", counted(max_rounds, "round")), last)
    }
}
