//! The tool loop, a turn at a time.

use serde_json::{Value, json};

use super::{
    Halt, Outcome, Task, calls,
    check::Checker,
    guard::Watch,
    hooks::{self, Verdict},
    problems::Teller,
    replies, written_calls,
};
use crate::{
    model::{ErrorKind, Finish, ModelError, Part, Prompt, Reply},
    settings::{HookPoint, PlanningStyle},
    tools::{Effect, ToolSet, artifacts},
};

/// How often in a row an unusable reply is answered with a correction.
const MAX_CORRECTIONS: usize = 2;

struct Turns<'a> {
    task: &'a Task,
    tools: ToolSet,
    checker: Checker<'a>,
    watch: Watch,
    teller: Teller,
    /// For the model's next turn.
    said: Vec<String>,
    corrections: usize,
    /// How often a result was sent back, by its schema or a hook.
    refusals: usize,
    was_nudged: bool,
    /// The latest text that was not empty.
    last_words: Option<String>,
}

pub(crate) async fn tool_loop(task: &Task) -> Result<Outcome, Halt> {
    let (tools, mut prompt) = task.equip().await?;
    let from_hooks = task.before_agent().await?;
    task.open().await?;
    let mut turns = Turns {
        task,
        tools,
        checker: Checker::new(task),
        watch: Watch::default(),
        teller: Teller::new(&task.context),
        said: from_hooks,
        corrections: 0,
        refusals: 0,
        was_nudged: false,
        last_words: None,
    };
    let mut number = 0;
    loop {
        number += 1;
        if let Some(outcome) = turns.take(number, &mut prompt).await? {
            return Ok(outcome);
        }
    }
}

impl Turns<'_> {
    async fn take(&mut self, number: u32, prompt: &mut Prompt) -> Result<Option<Outcome>, Halt> {
        let task @ Task { session, context, .. } = self.task;
        self.said.extend(task.before_iteration(number).await?);
        self.said.insert(0, task.review_notes().await?);
        self.said.extend(context.todos.reminder());
        task.hear(std::mem::take(&mut self.said)).await?;
        context.seen.lock().deliver();
        let Reply { mut turn, finish } = match task.next_reply(number, prompt).await? {
            // The same request would get the same call.
            Err(ref error @ ModelError::Provider(ref objection))
                if error.kind() == ErrorKind::BadCall && task.model.endpoint().may_retry() =>
            {
                let problem =
                    format!("had a tool call that cannot be read ({})", objection.message);
                return self.correct(&problem, "Call the tool again, as its schema asks.");
            }
            reply => replies::unless_refused(reply?)?,
        };
        if finish != Finish::Cut && task.model.endpoint().may_leave_calls_in_text() {
            written_calls::take(&mut turn, prompt);
        }

        let text = turn.text();
        let fault = replies::fault(&turn, finish, &self.tools, self.corrections > 0);
        if let Some((problem, advice)) = fault {
            turn.parts.retain(|part| matches!(part, Part::Text { .. }));
            if !text.trim().is_empty() {
                session.add_turn(turn);
            }
            return self.correct(problem, advice);
        }
        self.corrections = 0;
        if !text.trim().is_empty() {
            self.last_words = Some(text.clone());
        }
        let (calls, mut has_advanced) = (session.add_turn(turn), false);
        if context.settings.planning.style == PlanningStyle::Text
            && context.permits.allows("write_todos")
        {
            match context.todos.follow_text(context, &text) {
                // A reply that only ticks off a step is not the last.
                Ok(has_changed) => {
                    (has_advanced, self.was_nudged) = (has_changed, self.was_nudged && !has_changed)
                }
                Err(refusal) => self.said.push(format!("Your plan was not taken: {refusal}")),
            }
        }
        if let Some(guidance) = self.watch.reply(task, &text).await? {
            calls.iter().for_each(|call| {
                calls::skip(task, call, "not run: the user gave guidance instead")
            });
            self.said.push(guidance);
            return Ok(None);
        }
        self.say_held_words(&text, !calls.is_empty());
        if calls.is_empty() {
            return self.finish(&text, has_advanced).await;
        }
        let mut outcome =
            calls::run(task, &self.tools, &calls, &mut self.watch, &mut self.said).await?;
        if let Some(Outcome::ExitLoop { reply, .. }) = &mut outcome {
            *reply = self.last_words.as_ref().and_then(|text| task.value_of(text).ok());
        }
        if outcome.is_none() {
            let mut offers = calls.iter().filter_map(|call| self.tools.find(&call.name).ok());
            let has_acted = offers.any(|offer| offer.effect == Effect::Acts);
            self.said.extend(self.teller.after_calls(context, has_acted).await);
        }
        Ok(outcome)
    }

    /// Text that may be data is held back as it streams. This shows what was no data after all.
    fn say_held_words(&self, text: &str, has_calls: bool) {
        let Task { role, context, .. } = self.task;
        let Some(validate) = &role.validate else { return };
        let words = match validate(text) {
            // Outside a step, the data is the run's result, which programs read.
            Ok(_) => replies::words_beside_json(text).filter(|_| context.events.step().is_some()),
            Err(_) => Some(text.trim().to_owned()).filter(|words| has_calls && !words.is_empty()),
        };
        words.inspect(|words| context.events.say(words));
    }

    /// Sends an unusable reply back, unless that has not helped before.
    fn correct(&mut self, problem: &str, advice: &str) -> Result<Option<Outcome>, Halt> {
        self.corrections += 1;
        if self.corrections > MAX_CORRECTIONS {
            let cure = if problem == replies::CUT {
                "; raise the model's `max_output_tokens`"
            } else {
                ""
            };
            let count = self.corrections;
            return Err(Halt::Failed(format!(
                "the model's reply {problem}, {count} times in a row{cure}"
            )));
        }
        self.said.push(format!("Your reply {problem}, and no tool call in it was run. {advice}"));
        Ok(None)
    }

    /// `None` if the agent has more to do.
    async fn finish(&mut self, text: &str, has_advanced: bool) -> Result<Option<Outcome>, Halt> {
        let task @ Task { context, .. } = self.task;
        if task.session.has_steering(&task.main)
            || context.todos.has_news()
            || !self.said.is_empty()
        {
            return Ok(None);
        }
        let may_nudge = !self.was_nudged && context.permits.allows("write_todos");
        if let Some(nudge) = context.todos.nudge(has_advanced).filter(|_| may_nudge) {
            self.was_nudged = true;
            self.said.push(nudge);
            return Ok(None);
        }
        if let Some(errors) = self.teller.before_the_end(context).await {
            self.said.push(errors);
            return Ok(None);
        }
        if let Some(failure) = self.checker.failure(context).await {
            self.said.push(format!("{failure}\nFix the cause. If it has nothing to do with your changes, say so and stop."));
            return Ok(None);
        }
        let problem = match task.result(text).await? {
            Ok(value) => {
                if may_nudge {
                    context.todos.complete_last(context);
                }
                return Ok(Some(Outcome::Done(value)));
            }
            Err(problem) => problem,
        };
        self.refusals += 1;
        if self.refusals > MAX_CORRECTIONS {
            return Err(Halt::Failed(format!(
                "the model's result was refused {} times: {problem}",
                self.refusals
            )));
        }
        self.said.push(format!("Your result was not accepted: {problem}"));
        Ok(None)
    }
}

impl Task {
    /// Returns what the hooks have to add.
    pub(super) async fn before_agent(&self) -> Result<Vec<String>, Halt> {
        hooks::run(self, HookPoint::BeforeAgent, || json!({ "prompt": self.prompt }))
            .await?
            .or_stop()
    }

    /// Returns what the user and the hooks have to add.
    pub(super) async fn before_iteration(&self, number: u32) -> Result<Vec<String>, Halt> {
        self.unless_paused().await?;
        self.model.check_budget()?;
        let guidance = self.guard.iteration(&self.context).await?;
        let verdict =
            hooks::run(self, HookPoint::Iteration, || json!({ "iteration": number })).await?;
        Ok(guidance.into_iter().chain(verdict.or_stop()?).collect())
    }

    fn value_of(&self, reply: &str) -> Result<Value, String> {
        let validate = self.role.validate.as_ref();
        validate.map_or_else(|| Ok(reply.trim().into()), |validate| validate(reply))
    }

    /// The agent's result, or why it goes back to the model.
    pub(super) async fn result(&self, text: &str) -> Result<Result<Value, String>, Halt> {
        let written = &self.context.permits.writes_artifacts;
        if let Some(missing) =
            written.iter().find_map(|name| artifacts::read(&self.context, name).err())
        {
            return Ok(Err(format!("{missing}; use write_artifact")));
        }
        let value = self.value_of(text);
        let Ok(value) = value else { return Ok(value) };
        let Verdict { objection, .. } =
            hooks::run(self, HookPoint::AfterAgent, || json!({ "text": text })).await?;
        Ok(objection.map_or(Ok(value), Err))
    }
}
