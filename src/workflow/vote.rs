//! Choosing by vote: sampling until one answer leads every other by `k`.

use serde_json::Value;

use super::{
    attempts::Trial,
    format::{Kind, Node, Select},
    frame::{Frame, Outcome},
    scoring::Score,
    state,
};
use crate::{
    agent::Halt,
    host::Events,
    syntax,
    text::{counted, one_line},
    workspace::File,
};

struct Candidate {
    answer: String,
    votes: usize,
    /// Each layout that it came in: its diff, how often it came, and its first sample.
    forms: Vec<(String, usize, Trial)>,
}

impl Candidate {
    fn count(&mut self, trial: Trial) {
        self.votes += 1;
        let diff = Score::of(&trial.fork).diff;
        match self.forms.iter_mut().find(|(known, ..)| *known == diff) {
            Some((_, count, _)) => *count += 1,
            None => self.forms.push((diff, 1, trial)),
        }
        self.forms.sort_by_key(|(_, count, _)| std::cmp::Reverse(*count));
    }
}

impl Frame {
    pub(super) async fn vote(&self, node: &Node, select: &Select) -> Outcome {
        let k = self.count("k", &select.k, 3, 100)?;
        let max_samples = self.count("max_samples", &select.max_samples, 10 * k + 10, 10_000)?;
        let max_chars = self.count("max_chars", &select.max_chars, usize::MAX, usize::MAX)?;
        let concurrency = self.concurrency(select)?;
        let child = self.node(node, &select.node)?;
        // No sample could mend a file or a symbol that is wrong.
        if let Kind::Edit(edit) = &child.kind {
            self.edit_task(&child, edit).await?;
        }
        let (mut candidates, mut discarded, mut samples) = (Vec::<Candidate>::new(), Vec::new(), 0);
        let lead = |candidates: &[Candidate]| {
            let votes = |place: usize| candidates.get(place).map_or(0, |candidate| candidate.votes);
            votes(0) - votes(1)
        };
        while lead(&candidates) < k && samples < max_samples {
            // No fewer could decide it, so drawing these at once changes no outcome.
            let batch = (k - lead(&candidates)).min(max_samples - samples).min(concurrency);
            samples += batch;
            let draws = (0..batch).map(async |_| {
                let mut trial = self.trial();
                // Thousands of samples would bury the conversation; their cost still counts.
                trial.frame.report_to(Events::ignored());
                trial.output = match trial.frame.carry_out(&child).await {
                    Ok(flow) if state::as_text(&flow.value()).chars().count() > max_chars => {
                        Err(format!("the reply is longer than {max_chars} characters"))
                    }
                    Ok(flow) => Ok(flow.value()),
                    Err(Halt::Failed(reason)) => Err(reason),
                    Err(halt) => return Err(halt),
                };
                trial.frame.task.context.shell.finish().await;
                Ok(trial)
            });
            for trial in futures::future::try_join_all(draws).await? {
                match trial
                    .output
                    .clone()
                    .map(|output| answer(&trial, output, self.run.library.edits(&child)))
                {
                    Err(reason) => discarded.push(reason),
                    Ok(answer) => {
                        let known = candidates.iter().position(|own| own.answer == answer);
                        let at = known.unwrap_or_else(|| {
                            candidates.push(Candidate { answer, votes: 0, forms: Vec::new() });
                            candidates.len() - 1
                        });
                        candidates[at].count(trial);
                    }
                }
            }
            candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.votes));
        }
        let Some(winner) = candidates.first() else {
            return Err(Halt::Failed(format!(
                "all {} were discarded; the last: {}",
                counted(samples, "sample"),
                discarded.pop().unwrap_or_default()
            )));
        };
        let others: Vec<_> = candidates[1..].iter().map(|own| own.votes.to_string()).collect();
        let against = if others.is_empty() {
            String::new()
        } else {
            format!(" against {}", others.join(", "))
        };
        let mut reason = format!(
            "Won with {} of {}{against}, {} discarded.",
            winner.votes,
            counted(samples, "sample"),
            discarded.len()
        );
        if lead(&candidates) < k {
            reason += &format!(
                " It leads by {}, and not {k}, as the samples ran out.",
                lead(&candidates)
            );
        }
        self.choose(&winner.forms[0].2, reason)
    }
}

/// The same for samples that differ only in layout. In a text that does not parse, indentation is
/// more than that.
fn answer(trial: &Trial, mut output: Value, is_edit: bool) -> String {
    if !is_edit {
        output.sort_all_objects();
        return one_line(&state::as_text(&output)).trim_end_matches('.').to_lowercase();
    }
    let changes = trial.fork.changes().into_iter().map(|(path, _, new)| {
        let text = new.as_ref().and_then(File::bytes).map(|bytes| {
            let text = crate::text::decode(&bytes).text;
            syntax::without_layout(&path, &text).unwrap_or_else(|| {
                let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
                lines.collect::<Vec<_>>().join("\n")
            })
        });
        (path, text)
    });
    format!("{:?}", changes.collect::<Vec<_>>())
}
