//! An agent's one todo list, whichever way it is written to.

mod parse;

use parking_lot::Mutex;

pub(crate) use self::parse::{as_edited, checklist, render, steps};
use super::{ToolContext, ToolResult};
use crate::host::{Event, Todo, TodoStatus};

const MAX_TODOS: usize = 100;
/// After this many calls with no update, the model is reminded of the list.
const STALE_AFTER: usize = 8;

#[derive(Default)]
pub(crate) struct TodoList {
    /// It belongs to one step of a workflow, and not to the conversation.
    is_steps_own: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    items: Vec<Todo>,
    is_approved: bool,
    /// It has been written in this run.
    is_current: bool,
    calls_since_update: usize,
    /// The model has yet to hear of the user's edit.
    is_news: bool,
}

impl TodoList {
    pub(crate) fn for_step() -> Self {
        Self { is_steps_own: true, ..Self::default() }
    }

    pub(crate) fn items(&self) -> Vec<Todo> {
        self.state.lock().items.clone()
    }

    pub(crate) fn reset(&self, items: Vec<Todo>) {
        *self.state.lock() = State { items, ..State::default() };
    }

    /// A run that continues another keeps its plan.
    pub(crate) fn begin_run(&self, continues: bool) {
        let mut state = self.state.lock();
        (state.is_approved, state.is_current) = (state.is_approved && continues, continues);
    }

    /// The model's update.
    pub(crate) fn replace(
        &self,
        context: &ToolContext,
        todos: Vec<Todo>,
        reason: Option<String>,
    ) -> ToolResult {
        validate(&todos)?;
        let mut state = self.state.lock();
        if state.is_news {
            return Err(
                "the user has just edited the list, so it is unchanged; go on from theirs".into()
            );
        }
        let keeps_steps =
            todos.iter().map(|todo| &todo.content).eq(state.items.iter().map(|todo| &todo.content));
        if state.is_approved && !keeps_steps && context.settings.planning.replan == Some(false) {
            return Err("the user has approved this plan, so only each item's status can change; keep every `content` as it is".into());
        }
        (state.items, state.is_current, state.calls_since_update) = (todos.clone(), true, 0);
        drop(state);
        let open = todos.iter().filter(|todo| todo.is_open()).count();
        let result = format!("Saved the list: {open} of {} open.", todos.len());
        context.events.send(if self.is_steps_own {
            Event::StepTodos { todos }
        } else {
            Event::Todos { todos, reason }
        });
        Ok(result)
    }

    /// Takes in a plan and its marks from a reply's text. Says whether the list changed.
    pub(crate) fn follow_text(&self, context: &ToolContext, text: &str) -> ToolResult<bool> {
        let old = self.items();
        let (goal, mut todos) = parse::plan(text).unwrap_or((None, old.clone()));
        parse::apply_marks(text, &mut todos);
        if todos == old {
            return Ok(false);
        }
        self.replace(context, todos, goal).map(|_| true)
    }

    /// The steps of a plan that the user has approved.
    pub(crate) fn approve(&self, context: &ToolContext, mut todos: Vec<Todo>) {
        todos.truncate(MAX_TODOS);
        self.reset(Vec::new());
        _ = self.replace(context, todos, None);
        self.state.lock().is_approved = true;
    }

    pub(crate) fn edit_by_user(&self, todos: Vec<Todo>) -> ToolResult<()> {
        validate(&todos)?;
        let mut state = self.state.lock();
        (state.items, state.is_current, state.is_news) = (todos, true, true);
        Ok(())
    }

    pub(crate) fn count_call(&self) {
        self.state.lock().calls_since_update += 1;
    }

    pub(crate) fn has_news(&self) -> bool {
        self.state.lock().is_news
    }

    /// What the model should hear of the list before its next reply.
    pub(crate) fn reminder(&self) -> Option<String> {
        let mut state = self.state.lock();
        let is_stale = state.is_current
            && state.calls_since_update >= STALE_AFTER
            && state.items.iter().any(Todo::is_open);
        let lead = match std::mem::take(&mut state.is_news) {
            true => "The user edited your todo list. Follow it as it is now:",
            false if is_stale => {
                "Your todo list has not changed for a while. Update it if it is out of date:"
            }
            false => return None,
        };
        state.calls_since_update = 0;
        Some(format!("{lead}\n{}", render(&state.items)))
    }

    /// The model's answer is the end of the step in progress, if that is the only one left.
    pub(crate) fn complete_last(&self, context: &ToolContext) {
        let mut todos = self.items();
        let mut open: Vec<_> = todos.iter_mut().filter(|todo| todo.is_open()).collect();
        if let [last @ Todo { status: TodoStatus::InProgress, .. }] = &mut open[..]
            && self.state.lock().is_current
        {
            last.status = TodoStatus::Completed;
            _ = self.replace(context, todos, None);
        }
    }

    /// For a model that stops with steps of this run that it has not begun. If its reply `has_advanced`
    /// the list, the step in progress is one of those.
    pub(crate) fn nudge(&self, has_advanced: bool) -> Option<String> {
        let state = self.state.lock();
        let is_left =
            |todo: &Todo| todo.status == TodoStatus::Pending || (has_advanced && todo.is_open());
        (state.is_current && state.items.iter().any(is_left)).then(|| {
            format!(
                "Your todo list has open items. Finish them, or mark what became of them. Then give your whole answer, since only the last one is shown:\n{}",
                render(&state.items)
            )
        })
    }
}

fn validate(todos: &[Todo]) -> ToolResult<()> {
    if todos.len() > MAX_TODOS || todos.iter().any(|todo| todo.content.trim().is_empty()) {
        return Err("give at most 100 items, each with some `content`".into());
    }
    if todos.iter().filter(|todo| todo.status == TodoStatus::InProgress).count() > 1 {
        return Err("only one item can be `in_progress`; the list is unchanged".into());
    }
    Ok(())
}
