//! The `select` node: several attempts, of which the check or a judge chooses one.

use std::fmt::Write;

use serde_json::json;

use super::{
    attempts::{MAX_ATTEMPTS, Trial},
    conditions::is_true,
    format::{Method, Name, Node, Select},
    frame::{Flow, Frame, Outcome},
    scoring::{Score, advantages},
    state,
};
use crate::{
    agent::Halt,
    host::Attempt,
    text::{clip, fence},
};

/// If the run ends before the choice, the attempts so far can still be swapped in.
struct Contest<'a> {
    frame: &'a Frame,
    trials: Vec<Trial>,
    /// The trials after this many are guesses, which are offered only if they have passed.
    count: usize,
    is_decided: bool,
}

impl Frame {
    /// Makes the trial's changes and values this frame's, and gives the node's result.
    pub(super) fn choose(&self, trial: &Trial, reason: String) -> Outcome {
        let context = &self.task.context;
        if !context.view.merge(&trial.fork).is_empty() {
            context.user.tell_once("Some of the chosen attempt was left out, as you rejected or changed the hunks under it meanwhile.".into());
        }
        context.shell.memory.checks.adopt(&trial.frame.task.context.shell.memory.checks);
        self.state.adopt(&trial.frame.state);
        Ok(Flow::Value(json!({ "reason": reason, "output": trial.output.as_ref().ok() })))
    }

    pub(super) async fn select(&self, node: &Node, select: &Select) -> Outcome {
        if select.by == Method::Vote {
            return self.vote(node, select).await;
        }
        let count = self.count("n", &select.n, 4, MAX_ATTEMPTS)?;
        let mut contest = Contest {
            frame: self,
            trials: (0..count).map(|_| self.trial()).collect(),
            count,
            is_decided: false,
        };
        let scores = self.attempt_all((node, select), &mut contest.trials).await?;

        let trials = &contest.trials;
        let candidates = || (0..scores.len()).filter(|index| scores[*index].is_candidate());
        let best = candidates().map(|index| scores[index].reward()).fold(f64::MIN, f64::max);
        let mut tied: Vec<_> = candidates()
            .filter(|index| scores[*index].reward() == best && trials[*index].output.is_ok())
            .collect();
        tied.sort_by_key(|index| scores[*index].lines);
        let Some(mut winner) = tied.first().copied() else {
            return Err(Halt::Failed(format!(
                "every attempt failed; the first: {}",
                trials[0].output.clone().err().unwrap_or_default()
            )));
        };
        let mut why = if tied.len() > 1 && scores[winner].lines > 0 {
            format!("the smallest of {} that did equally well", tied.len())
        } else if scores[winner].passed == Some(false) || scores[winner].lines == 0 {
            "no attempt was better".to_owned()
        } else if scores.len() != count {
            "the first to pass".to_owned()
        } else {
            "the best".to_owned()
        };
        let is_judged = tied.len() > 1
            && (select.use_judge.is_none() || is_true(&self.render(&select.use_judge).into()));
        if let Some(judge) = select.judge.as_ref().filter(|_| is_judged) {
            match self.judge(node, judge, &tied, trials, &scores).await? {
                Some((chosen, verdict)) => {
                    (winner, why) = (chosen, format!("the judge's choice: {verdict}"))
                }
                None => why += ", as the judge named none",
            }
        }
        contest.is_decided = true;
        contest.keep(&scores, Some(winner));
        self.learn(&scores, winner);
        let (score, flag) =
            (&scores[winner], scores[winner].flag.as_ref().map(|flag| format!(" Beware: {flag}.")));
        let reason = format!(
            "Chose attempt {} of {} ({}): {why}.{}",
            winner + 1,
            scores.len(),
            score.summary(),
            flag.unwrap_or_default()
        );
        self.choose(&contest.trials[winner], reason)
    }

    async fn judge(
        &self,
        node: &Node,
        judge: &Name,
        tied: &[usize],
        trials: &[Trial],
        scores: &[Score],
    ) -> Result<Option<(usize, String)>, Halt> {
        let room = self.task.context.budget().bytes() / tied.len();
        let mut remark = String::from(
            "Choose the best of these attempts. Begin your reply with its number, and then say why.\n",
        );
        for index in tied {
            let (reply, diff) = (
                state::as_text(&trials[*index].output.clone().unwrap_or_default()),
                &scores[*index].diff,
            );
            _ = write!(
                remark,
                "\nAttempt {}:\n{}\n{}\n",
                index + 1,
                clip(&reply, room / 2),
                fence::wrap(&clip(diff, room), "diff")
            );
        }
        let verdict = match self.remarking(Some(remark)).step(node, judge, 0).await {
            Ok(flow) => state::as_text(&flow.value()),
            Err(Halt::Failed(_)) => return Ok(None),
            Err(halt) => return Err(halt),
        };
        let mut numbers = verdict
            .split(|character: char| !character.is_ascii_digit())
            .filter_map(|digits| digits.parse::<usize>().ok());
        let chosen = numbers
            .next()
            .and_then(|number| number.checked_sub(1))
            .filter(|index| tied.contains(index));
        Ok(chosen.map(|index| (index, clip(verdict.trim().trim_end_matches('.'), 400))))
    }

    /// Only a comparison teaches anything, so equal attempts leave no evidence.
    fn learn(&self, scores: &[Score], winner: usize) {
        let worse = scores
            .iter()
            .filter(|score| score.is_candidate())
            .find(|score| score.reward() < scores[winner].reward() && !score.diff.is_empty());
        if let Some(loser) = worse {
            let [better, worse] = [&scores[winner], loser]
                .map(|score| format!("({}):\n{}", score.summary(), clip(&score.diff, 1_200)));
            self.task.note_for_playbook(&format!(
                "For the task “{}”, the better attempt {better}\nThe worse attempt {worse}",
                clip(&self.task.prompt, 300)
            ));
        }
    }
}

impl Contest<'_> {
    fn keep(&self, scores: &[Score], winner: Option<usize>) {
        let all = self.trials.iter().zip(scores).enumerate();
        let candidates: Vec<_> = all.filter(|(_, (_, score))| score.is_candidate()).collect();
        let rewards: Vec<_> = candidates.iter().map(|(_, (_, score))| score.reward()).collect();
        let attempts = candidates.into_iter().zip(advantages(&rewards));
        let attempts = attempts.map(|((index, (trial, score)), advantage)| {
            let attempt = Attempt {
                number: index + 1,
                summary: score.summary(),
                flag: score.flag.clone(),
                chosen: Some(index) == winner,
                reward: score.reward(),
                advantage,
            };
            (attempt, trial.fork.view.proposal().save())
        });
        if !self.frame.is_aside {
            self.frame.run.keeper.keep_attempts(attempts.collect());
        }
    }
}

impl Drop for Contest<'_> {
    fn drop(&mut self) {
        if !self.is_decided {
            self.trials.truncate(self.count);
            self.trials.retain(|trial| !trial.fork.changes().is_empty());
            let scores: Vec<_> = self
                .trials
                .iter()
                .map(|trial| Score::failed(&trial.fork, "the run ended before the choice"))
                .collect();
            self.keep(&scores, None);
        }
    }
}
