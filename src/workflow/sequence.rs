//! The `sequence` node, and the gates that send its work back, have it repaired, or end it.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{
    format::{Condition, Gate, Kind, Name, Node},
    frame::{Flow, Frame, Outcome},
    readable,
};
use crate::{agent::Halt, text::ellipsize};

impl Frame {
    /// `until` is the condition of the loop that it is a round of.
    pub(super) async fn sequence(
        &self,
        node: &Node,
        names: &[Name],
        until: Option<&Condition>,
    ) -> Outcome {
        let steps: Vec<_> =
            names.iter().map(|name| self.node(node, name)).collect::<Result<_, _>>()?;
        let (mut at, mut last) = (0, Value::Null);
        let (mut jumps, mut visits) = (vec![0; steps.len()], Visits::default());
        // The step that has sent the work back and why, and the step before the current one.
        let (mut sender, mut remark, mut previous) = (None, None, None);
        while let Some(step) = steps.get(at) {
            let mut frame = self.remarking(remark.clone());
            // What the work should be changed by is not for the one who judges it.
            frame.remark.take_if(|_| is_judge(&steps, at, until));
            if matches!(step.kind, Kind::Review(_)) {
                frame.earlier = names[..at].iter().map(|name| name.get_ref().clone()).collect();
            }
            let round = visits.next(&names[at]);
            let (back_to, max_jumps, reason) = match frame.step(node, &names[at], round).await? {
                Flow::Value(value) => {
                    remark.take_if(|_| sender == Some(at));
                    previous = Some((step, round));
                    (last, at) = (if value.is_null() { last } else { value }, at + 1);
                    continue;
                }
                Flow::End(value) => return Ok(Flow::Value(value)),
                exit @ Flow::ExitLoop(_) => return Ok(exit),
                Flow::Shut { back_to, max_jumps, reason } => (back_to, max_jumps, reason),
            };
            let repair = gate_of(step).map_or(&[][..], |gate| &gate.repair);
            let target =
                names[..at].iter().rposition(|name| Some(name.get_ref()) == back_to.as_ref());
            // A user who takes up a stopped run wants it to try again.
            let is_spent = jumps[at] >= self.jumps_at_last_stop(step) + max_jumps;
            if is_spent || (target.is_none() && repair.is_empty()) {
                self.note_stop(step, jumps[at]);
                return Err(self.give_up((step, round), previous, &reason));
            }
            jumps[at] += 1;
            if let Some(target) = target {
                (sender, at) = (Some(at), target);
                remark = Some(format!("The work was sent back: {reason}"));
                continue;
            }
            let mut remark = Some(format!("The work so far is not right: {reason}"));
            for name in repair {
                let frame = self.remarking(remark.take());
                if let exit @ Flow::ExitLoop(_) = frame.step(step, name, visits.next(name)).await? {
                    return Ok(exit);
                }
            }
        }
        Ok(Flow::Value(last))
    }

    /// The user may mend the cause, so going on must not find the same verdict.
    fn give_up(
        &self,
        (step, round): (&Arc<Node>, usize),
        previous: Option<(&Arc<Node>, usize)>,
        reason: &str,
    ) -> Halt {
        self.forget_step(step, round);
        if let (Some(gate), Some((judge, round))) = (gate_of(step), previous)
            && gate.pass.key.is_some()
        {
            self.forget_step(judge, round);
        }
        let reason = ellipsize(&readable::headline(reason), 300);
        Halt::Stopped(format!("the work did not pass `{}`: {reason}", step.name))
    }

    pub(super) async fn gate(&self, gate: &Gate) -> Outcome {
        let Some(reason) = self.unmet(&gate.pass).await else {
            return Ok(Flow::Value(Value::Null));
        };
        if gate.otherwise.is_some() {
            return Ok(Flow::End(self.render(&gate.otherwise).into()));
        }
        let back_to = gate.back_to.as_ref().map(|target| self.state.render(target.get_ref()));
        Ok(Flow::Shut {
            back_to,
            max_jumps: self.count("max_jumps", &gate.max_jumps, 2, 100)?,
            reason,
        })
    }
}

/// How often each step has been run.
#[derive(Default)]
struct Visits(HashMap<String, usize>);

impl Visits {
    /// The step's round, which is 0 the first time.
    fn next(&mut self, name: &Name) -> usize {
        let count = self.0.entry(name.get_ref().clone()).or_default();
        *count += 1;
        if *count > 1 { *count } else { 0 }
    }
}

fn gate_of(step: &Node) -> Option<&Gate> {
    if let Kind::Gate(gate) = &step.kind { Some(gate) } else { None }
}

/// Whether the step follows the work, and its output is what the loop goes by.
fn is_judge(steps: &[Arc<Node>], at: usize, until: Option<&Condition>) -> bool {
    let key = until.and_then(|until| until.key.as_ref()?.get_ref().split('.').next());
    at > 0 && key.is_some() && key == steps[at].output_key.as_deref()
}
