//! Running the attempts of a `select`: side by side, or in turn until one passes the check.

use std::{fmt::Write, sync::Arc};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    format::{Kind, Method, Node, Number, Select},
    frame::{Flow, Frame},
    guesses,
    parallel::MAX_CONCURRENCY,
    scoring::Score,
};
use crate::{
    agent::Halt,
    text::{clip, fence},
    tools::ToolContext,
    workspace::Fork,
};

pub(super) const MAX_ATTEMPTS: usize = 32;
/// For the attempts after the first, where a model would otherwise repeat itself.
const TEMPERATURE: f64 = 0.8;
/// A line may be asked about many times, and a poor answer costs only one check.
const GUESS_TEMPERATURE: f64 = 1.0;
/// How many failed attempts the next one is shown.
const SHOWN_FAILURES: usize = 2;
const MAX_FAILURE_BYTES: usize = 1_500;

/// One run of the node, on a fork.
pub(super) struct Trial {
    pub(super) frame: Frame,
    pub(super) fork: Fork,
    pub(super) output: Result<Value, String>,
}

/// How an attempt differs from the plain request.
enum Brief {
    /// It is given its turn's approach, and is told what is known not to work.
    Approach { failures: Option<String> },
    /// It is told that this line of the file is wrong.
    Guess { line: usize },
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
        self.count("concurrency", &self.unless_zero(&select.concurrency), usual, MAX_CONCURRENCY)
    }

    fn unless_zero(&self, number: &Option<Number>) -> Option<Number> {
        number.clone().filter(|own| self.state.number(own) != Some(0.0))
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
            let run = trial.run(&rules, index, Brief::Approach { failures: None });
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
        let edit = self.one_call_edit(rules)?;
        let guesses = self.unless_zero(&rules.select.guesses);
        let guesses = self.count("guesses", &guesses, 0, MAX_ATTEMPTS)?;
        let (mut scores, mut at_start) = (Vec::<Score>::new(), None);
        for (index, trial) in trials.iter_mut().enumerate() {
            // The first attempt is the plain request: a check's output can distract a small model.
            let brief = Brief::Approach { failures: failures(at_start.as_deref(), &scores) };
            scores.push(trial.run(rules, index, brief).await?);
            if scores[index].has_won() {
                trials.truncate(scores.len());
                return Ok(scores);
            }
            // An agent can run the check for itself.
            if index == 0 && edit.is_some() {
                at_start = self.failure_at_start().await;
            }
        }
        // Only if the check failed before any change is there a fault to search for.
        let Some(edit) = edit.filter(|_| at_start.is_some()) else { return Ok(scores) };
        for line in self.guesses(&edit, guesses).await? {
            let index = trials.len();
            trials.push(self.trial());
            scores.push(trials[index].run(rules, index, Brief::Guess { line }).await?);
            // A poor reply is no error, and a server that fails would fail the next guess too.
            if scores[index].has_won() || trials[index].output.is_err() {
                break;
            }
        }
        Ok(scores)
    }

    async fn guesses(&self, node: &Node, count: usize) -> Result<Vec<usize>, Halt> {
        let Kind::Edit(edit) = &node.kind else { return Ok(Vec::new()) };
        let selection = self.edit_task(node, edit).await?.selection_in_view().await?;
        let plan = move |_: &ToolContext| {
            Ok(selection.map(|own| guesses::plan(&own, count)).unwrap_or_default())
        };
        Ok(self.task.context.blocking(plan).await?)
    }

    /// The node that makes each attempt, if that is an `edit`.
    fn one_call_edit(&self, rules: &Rules<'_>) -> Result<Option<Arc<Node>>, Halt> {
        let mut node = self.node(rules.node, &rules.select.node)?;
        while let Kind::Route(route) = &node.kind
            && route.on.is_some()
            && let Some(branch) = route.branch(&self.render(&route.on))
        {
            node = self.node(&node, branch)?;
        }
        Ok(matches!(node.kind, Kind::Edit(_)).then_some(node))
    }

    /// What the check says before any change, if it fails.
    async fn failure_at_start(&self) -> Option<String> {
        let (frame, _fork) = self.fork();
        let verdict = frame.check().await;
        let failure = verdict.and_then(Result::err).and(frame.known_failure());
        frame.close_fork().await;
        failure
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
    async fn run(&mut self, rules: &Rules<'_>, index: usize, brief: Brief) -> Result<Score, Halt> {
        let (child, fork) = (self.frame.node(rules.node, &rules.select.node)?, &self.fork);
        let (mut frame, title, temperature) = match brief {
            Brief::Approach { failures } => {
                let approaches = &rules.select.approaches;
                let own = index.checked_sub(1).and_then(|at| approaches.iter().cycle().nth(at));
                let approach = own.map(|own| self.frame.render(&Some(own.clone())));
                (
                    self.frame.remarking(failures).remarking(approach.clone()),
                    approach,
                    own.map(|_| TEMPERATURE),
                )
            }
            Brief::Guess { line } => (
                Frame { suspect_line: Some(line), ..self.frame.clone() },
                Some(format!("Guess that line {} is wrong", line + 1)),
                Some(GUESS_TEMPERATURE),
            ),
        };
        if let Some(temperature) = temperature {
            frame.task.model = frame.task.model.at_least_as_warm(temperature);
        }
        let (mut score, mut output) = (Score::default(), None);
        let work = |frame: Frame| {
            let (score, output) = (&mut score, &mut output);
            Box::pin(async move {
                *output = Some(frame.carry_out(&child).await?.value());
                *score = Score::of(fork);
                score.same_as = rules.twin_of(index, fork, score);
                let is_checked = rules.select.by == Method::Check;
                let is_futile = score.same_as.is_some() || (is_checked && score.lines == 0);
                if is_checked && !is_futile {
                    frame.verify(score).await;
                }
                let passed = if is_futile { Some(false) } else { score.passed };
                Ok(Flow::Value(json!({ "passed": passed, "summary": score.summary() })))
            }) as _
        };
        let name = format!("attempt#{}", index + 1);
        let outcome = frame.as_step(&name, "attempt", title.as_deref(), work).await;
        self.frame.close_fork().await;
        match outcome {
            Ok(_) => self.output = Ok(output.unwrap_or_default()),
            Err(Halt::Failed(reason)) => {
                (score, self.output) = (Score::failed(&self.fork, &reason), Err(reason))
            }
            Err(halt) => return Err(halt),
        }
        score.is_guess = frame.suspect_line.is_some();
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
