//! Running the attempts of a `select`: side by side, or in turn until one passes the check.

use std::fmt::Write;

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    format::{Kind, Method, Node, Select},
    frame::{Flow, Frame},
    parallel::MAX_CONCURRENCY,
    scoring::Score,
};
use crate::{
    agent::Halt,
    text::{clip, fence},
    workspace::Fork,
};

/// For the attempts after the first, where a model would otherwise repeat itself.
const TEMPERATURE: f64 = 0.8;
/// How many failed attempts the next one is shown.
const SHOWN_FAILURES: usize = 2;
const MAX_FAILURE_BYTES: usize = 1_500;

/// One run of the node, on a fork.
pub(super) struct Trial {
    pub(super) frame: Frame,
    pub(super) fork: Fork,
    pub(super) output: Result<Value, String>,
}

struct Rules<'a> {
    node: &'a Node,
    select: &'a Select,
    /// The changes of each attempt that has made them first.
    known: Mutex<Vec<(usize, String)>>,
}

impl Frame {
    pub(super) fn trial(&self) -> Trial {
        let (frame, fork) = self.fork();
        Trial {
            frame: Self { state: self.state.drafting(), ..frame },
            fork,
            output: Err("the run ended first".into()),
        }
    }

    pub(super) fn concurrency(&self, select: &Select) -> Result<usize, Halt> {
        let usual = if self.task.model.endpoint().is_local() { 1 } else { 4 };
        let given = select.concurrency.clone().filter(|own| self.state.number(own) != Some(0.0));
        self.count("concurrency", &given, usual, MAX_CONCURRENCY)
    }

    /// Returns a score for each trial that has run, and drops the others.
    pub(super) async fn attempt_all(
        &self,
        (node, select): (&Node, &Select),
        trials: &mut Vec<Trial>,
    ) -> Result<Vec<Score>, Halt> {
        let concurrency = self.concurrency(select)?;
        let rules = Rules { node, select, known: Mutex::default() };
        if concurrency == 1 && select.until_pass && select.by == Method::Check {
            return self.attempt_in_turn(&rules, trials).await;
        }
        let runs = trials.iter_mut().enumerate().map(|(index, trial)| {
            let run = trial.run(&rules, index, None);
            async move { Ok::<_, Halt>((index, run.await?)) }
        });
        let runs = futures::stream::iter(runs.collect::<Vec<_>>());
        let mut scores: Vec<_> = runs.buffer_unordered(concurrency).try_collect().await?;
        scores.sort_by_key(|(index, _)| *index);
        Ok(scores.into_iter().map(|(_, score)| score).collect())
    }

    async fn attempt_in_turn(
        &self,
        rules: &Rules<'_>,
        trials: &mut Vec<Trial>,
    ) -> Result<Vec<Score>, Halt> {
        let at_start = self.failure_at_start(rules).await?;
        let mut scores: Vec<Score> = Vec::new();
        for (index, trial) in trials.iter_mut().enumerate() {
            let score = trial.run(rules, index, failures(at_start.as_deref(), &scores)).await?;
            let has_won = score.passed == Some(true) && score.flag.is_none();
            scores.push(score);
            if has_won {
                break;
            }
        }
        trials.truncate(scores.len());
        Ok(scores)
    }

    /// What the check says before any change, for a one-call edit, which cannot run it.
    async fn failure_at_start(&self, rules: &Rules<'_>) -> Result<Option<String>, Halt> {
        let mut node = self.node(rules.node, &rules.select.node)?;
        while let Kind::Route(route) = &node.kind
            && route.on.is_some()
            && let Some(branch) = route.branch(&self.render(&route.on))
        {
            node = self.node(&node, branch)?;
        }
        if !matches!(node.kind, Kind::Edit(_)) {
            return Ok(None);
        }
        let (frame, _fork) = self.fork();
        let verdict = frame.check().await;
        let failure = verdict.and_then(Result::err).and(frame.known_failure());
        frame.close_fork().await;
        Ok(failure)
    }
}

/// What is known not to work, for an attempt that starts from the original code.
fn failures(at_start: Option<&str>, scores: &[Score]) -> Option<String> {
    let quote =
        |text: &str, language| fence::wrap(&clip(text.trim_end(), MAX_FAILURE_BYTES), language);
    let mut text = String::new();
    if let Some(output) = at_start {
        _ = writeln!(text, "As the code is now, the project's check fails:\n{}", quote(output, ""));
    }
    let failed = scores.iter().filter_map(|score| Some((&score.diff, score.failure.as_ref()?)));
    for (diff, output) in failed.rev().take(SHOWN_FAILURES) {
        _ = writeln!(
            text,
            "This change was tried and taken back, so do not repeat it:\n{}\nWith it, the check failed:\n{}",
            quote(diff, "diff"),
            quote(output, "")
        );
    }
    (!text.is_empty()).then(|| text.trim_end().to_owned())
}

impl Trial {
    async fn run(
        &mut self,
        rules: &Rules<'_>,
        index: usize,
        failures: Option<String>,
    ) -> Result<Score, Halt> {
        let (child, fork) = (self.frame.node(rules.node, &rules.select.node)?, &self.fork);
        let approach =
            index.checked_sub(1).and_then(|at| rules.select.approaches.iter().cycle().nth(at));
        let approach = approach.map(|own| self.frame.render(&Some(own.clone())));
        let mut frame = self.frame.remarking(failures).remarking(approach.clone());
        if approach.is_some() {
            frame.task.model = frame.task.model.at_least_as_warm(TEMPERATURE);
        }
        let (mut score, mut output) = (Score::default(), None);
        let work = |frame: Frame| {
            let (score, output) = (&mut score, &mut output);
            Box::pin(async move {
                *output = Some(frame.carry_out(&child).await?.value());
                *score = Score::of(fork);
                score.same_as = rules.twin_of(index, fork, score);
                if rules.select.by == Method::Check && score.lines > 0 && score.same_as.is_none() {
                    frame.verify(score).await;
                }
                let passed = score.same_as.map_or(score.passed, |_| Some(false));
                Ok(Flow::Value(json!({ "passed": passed, "summary": score.summary() })))
            }) as _
        };
        let name = format!("attempt#{}", index + 1);
        let outcome = frame.as_step(&name, "attempt", approach.as_deref(), work).await;
        self.frame.close_fork().await;
        match outcome {
            Ok(_) => self.output = Ok(output.unwrap_or_default()),
            Err(Halt::Failed(reason)) => {
                (score, self.output) = (Score::failed(&self.fork, &reason), Err(reason))
            }
            Err(halt) => return Err(halt),
        }
        Ok(score)
    }
}

impl Rules<'_> {
    /// The attempt that has made these changes before. Only a diff of text shows all of them.
    fn twin_of(&self, index: usize, fork: &Fork, score: &Score) -> Option<usize> {
        let is_edit = |(_, old, new): &(_, Option<_>, Option<crate::workspace::File>)| {
            let is_text = |file: &crate::workspace::File| file.text().is_some();
            old.iter().chain(new).all(is_text)
        };
        if score.diff.is_empty() || !fork.changes().iter().all(is_edit) {
            return None;
        }
        let mut known = self.known.lock();
        let twin = known.iter().find(|(_, diff)| *diff == score.diff).map(|(index, _)| *index);
        known.extend(twin.is_none().then(|| (index, score.diff.clone())));
        twin
    }
}

impl Frame {
    /// An agent may have run the check on this very text already.
    async fn verify(&self, score: &mut Score) {
        score.passed = match self.known_failure() {
            Some(_) => Some(false),
            None => self.check().await.map(|result| result.is_ok()),
        };
        score.failure = self.known_failure();
        if score.passed.is_none() {
            score.errors = self.added_errors().await;
        }
    }

    /// What the check said, if it has failed on the text as it is.
    fn known_failure(&self) -> Option<String> {
        let context = &self.task.context;
        context.shell.memory.checks.failure(context.settings.check()?, context.view.proposal())
    }
}
