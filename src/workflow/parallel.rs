//! The `parallel` node, and the branches that delegation uses too.

use std::fmt::Write;

use futures::{StreamExt, TryStreamExt};
use serde_json::{Map, json};

use super::{
    format::{Node, Parallel},
    frame::{Exit, Flow, Frame, Outcome},
};
use crate::{
    agent::Halt,
    host::{Attempt, Choice, Question, QuestionKind},
    text::{clip, fence},
    workspace::{Clash, Fork},
};

pub(super) const MAX_CONCURRENCY: usize = 16;

/// Work on a fork. If the run ends first, what it has done so far still joins the proposal.
pub(super) struct Branch {
    pub(super) frame: Frame,
    parent: Frame,
    pub(super) fork: Fork,
    name: String,
    is_closed: bool,
}

impl Branch {
    pub(super) fn new(parent: &Frame, name: &str) -> Self {
        let (frame, fork) = parent.fork();
        Self { frame, parent: parent.clone(), fork, name: name.to_owned(), is_closed: false }
    }

    /// A failed branch's changes stay out of the proposal, but can be viewed and swapped in.
    pub(super) async fn settle(&mut self, outcome: Outcome) -> Outcome {
        self.frame.close_fork().await;
        if let Err(Halt::Failed(reason)) = &outcome {
            self.is_closed = true;
            self.keep(&format!("it failed: {reason}"));
        }
        outcome
    }

    pub(super) fn merge(&mut self) -> Vec<Clash> {
        if std::mem::replace(&mut self.is_closed, true) {
            return Vec::new();
        }
        let clashes = self.parent.task.context.view.merge(&self.fork);
        if !clashes.is_empty() {
            self.keep("it overlaps another branch");
        }
        clashes
    }

    fn keep(&self, flag: &str) {
        if !self.fork.changes().is_empty() {
            let summary = format!("the branch {}", self.name);
            let attempt = Attempt {
                number: 1,
                summary,
                flag: Some(flag.into()),
                chosen: false,
                reward: 0.0,
                advantage: 0.0,
            };
            self.parent.run.keeper.keep_attempts(vec![(attempt, self.fork.view.proposal().save())]);
        }
    }

    pub(super) fn describe(&self, clashes: &[Clash]) -> String {
        let context = &self.parent.task.context;
        let mut text = format!(
            "These changes of {} overlap another branch's, so they were left out. They are still to be made, on the text as it is now.\n",
            self.name
        );
        for Clash { path, base, ours, theirs } in clashes {
            let [base, ours, theirs] =
                [base, ours, theirs].map(|side| fence::wrap(&clip(side, 4_000), ""));
            _ = write!(
                text,
                "\nIn {}, this:\n{base}\nis now:\n{ours}\nand {} wanted:\n{theirs}\n",
                context.name(path),
                self.name
            );
        }
        clip(&text, context.budget().bytes())
    }

    async fn ask_user(&self, clashes: &[Clash]) -> Result<(), Halt> {
        let (context, name) = (&self.parent.task.context, &self.name);
        for in_file in clashes.chunk_by(|a, b| a.path == b.path) {
            let path = &in_file[0].path;
            let title = format!(
                "{name} and an earlier branch changed the same lines of {}.",
                context.name(path)
            );
            let sides = in_file.iter().map(|Clash { ours, theirs, .. }| {
                format!("The earlier one:\n{ours}\n{name}:\n{theirs}\n")
            });
            let choices = vec![
                (Choice::Continue, "Keep the earlier".into()),
                (Choice::Skip, format!("Take {name}'s")),
                (Choice::Stop, "Stop".into()),
            ];
            let question = Question::new(
                QuestionKind::Merge,
                title.clone(),
                clip(&sides.collect::<String>(), 20_000),
                choices,
            );
            match context.user.ask(question).await.map(|answer| answer.choice) {
                Some(Choice::Continue) => {}
                Some(Choice::Skip) if context.view.prefer(&self.fork, path).is_empty() => {}
                _ => return Err(Halt::Stopped(title)),
            }
        }
        Ok(())
    }
}

impl Drop for Branch {
    fn drop(&mut self) {
        self.merge();
    }
}

impl Frame {
    pub(super) async fn parallel(&self, node: &Node, parallel: &Parallel) -> Outcome {
        let concurrency = self.count("concurrency", &parallel.concurrency, 4, MAX_CONCURRENCY)?;
        let names = &parallel.branches;
        // All are forked first, so that none starts from another's work.
        let branches: Vec<_> = names.iter().map(|name| Branch::new(self, name.get_ref())).collect();
        let runs: Vec<_> = (branches.into_iter().enumerate())
            .map(|(index, mut branch)| async move {
                let is_repeated = names.iter().filter(|name| **name == names[index]).count() > 1;
                let round = if is_repeated { index + 1 } else { 0 };
                let outcome = branch.frame.step(node, &names[index], round).await;
                let key = if is_repeated {
                    format!("{}#{round}", branch.name)
                } else {
                    branch.name.clone()
                };
                match branch.settle(outcome).await {
                    Ok(flow) => Ok((index, key, branch, Ok(flow))),
                    Err(Halt::Failed(reason)) => Ok((index, key, branch, Err(reason))),
                    Err(halt) => Err(halt),
                }
            })
            .collect();
        let mut ended: Vec<_> =
            futures::stream::iter(runs).buffer_unordered(concurrency).try_collect().await?;
        ended.sort_by_key(|(index, ..)| *index);

        let (mut results, mut failures, mut exit) = (Map::new(), Vec::new(), None);
        for (index, key, mut branch, outcome) in ended {
            let clashes = branch.merge();
            match &parallel.resolver {
                _ if clashes.is_empty() => {}
                Some(resolver) => {
                    _ = self
                        .remarking(Some(branch.describe(&clashes)))
                        .step(node, resolver, index + 1)
                        .await?
                }
                None => branch.ask_user(&clashes).await?,
            }
            if let Ok(Flow::ExitLoop(Exit { reason, .. })) = &outcome {
                exit = Some(reason.clone());
            }
            failures.extend(outcome.as_ref().err().map(|reason| format!("{key} failed: {reason}")));
            results.insert(
                key,
                outcome.map_or_else(|reason| json!({ "error": reason }), |flow| flow.value()),
            );
        }
        if failures.len() == names.len() {
            return Err(Halt::Failed(failures.join("; ")));
        }
        failures
            .into_iter()
            .for_each(|failure| self.task.context.user.tell_once(format!("The branch {failure}")));
        Ok(match exit {
            Some(reason) => Flow::ExitLoop(Exit { reason, output: results.into() }),
            None => Flow::Value(results.into()),
        })
    }
}
