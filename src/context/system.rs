//! The system prompt. It holds no clock and nothing else that varies, so that providers can cache it.

use std::fmt::Write;

use crate::{
    settings::{Planning, PlanningStyle},
    workspace::Scope,
};

pub(crate) struct System<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) can_edit: bool,
    /// The job, as the workflow gives it.
    pub(crate) instruction: &'a str,
    pub(crate) planning: Option<&'a Planning>,
    pub(crate) check: Option<&'a str>,
}

impl System<'_> {
    pub(crate) fn prompt(&self) -> String {
        let mut prompt = String::from("You are pairls, a coding agent in the user's editor. ");
        prompt += self.instruction.trim();
        prompt.push('\n');
        if self.can_edit {
            prompt += "Your edits are a proposal for the user to review. Tools see them, and unsaved text. \
                       If the user types meanwhile, their changes win.\n\
                       Make the smallest change that does the job, in the local style.\n";
        }
        if let Some(planning) = self.planning {
            _ = writeln!(
                prompt,
                "{}",
                planning.prompt.as_deref().unwrap_or(how_to_plan(planning.style))
            );
        }
        if let Some(check) = self.check {
            _ = writeln!(
                prompt,
                "When you finish, the project's check `{check}` runs on your changes."
            );
        }
        let base = self.scope.base();
        _ = write!(prompt, "Paths are relative to {}.", base.display());
        for root in self.scope.roots().filter(|root| !root.starts_with(base)) {
            _ = write!(
                prompt,
                " The workspace also has {}; use absolute paths there.",
                root.display()
            );
        }
        prompt
    }
}

fn how_to_plan(style: PlanningStyle) -> &'static str {
    match style {
        PlanningStyle::Tool => {
            "For work of three or more steps, keep a list with write_todos; not for trivial work."
        }
        PlanningStyle::Checklist => {
            "For work of three or more steps, add `task_progress` to your tool calls: the whole list, as lines of \
             `- [x] done` and `- [ ] to do`. Trivial work needs none."
        }
        PlanningStyle::Text => {
            "For work of three or more steps, begin with a plan:\n[PLAN]\nGoal: the goal\n1. a step\n2. the next\n[/PLAN]\n\
             Write [DONE 1] or [FAILED 1: why] as each step ends. Trivial work needs no plan."
        }
    }
}
