//! Todo lists as text: checklists, `[PLAN]` blocks and their marks.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    host::{Todo, TodoStatus},
    text::{lines, one_line},
};

static MARK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)\[(?:step[ _])?(done|failed)[: ]*(?:step )?([0-9]+)[: ]*([^\]\n]*)\]").ok()
});

pub(crate) fn render(todos: &[Todo]) -> String {
    todos
        .iter()
        .map(|todo| format!("- [{}] {}\n", todo.status.mark(), one_line(&todo.content)))
        .collect()
}

/// The lines with a box. If none is marked as in progress, the first open one is.
pub(crate) fn checklist(text: &str) -> Vec<Todo> {
    in_order(
        text.lines()
            .filter_map(|line| boxed(item(line).map_or(line.trim(), |(_, text)| text)))
            .collect(),
    )
}

/// A list that the user has edited, where every line is an item, with a box or without.
pub(crate) fn as_edited(text: &str) -> Vec<Todo> {
    let contents = text.lines().map(|line| item(line).map_or(line.trim(), |(_, text)| text));
    let contents =
        contents.filter(|content| !content.trim_matches(['-', '[', ']', ' ']).is_empty());
    in_order(
        contents
            .map(|content| {
                boxed(content).unwrap_or_else(|| Todo::new(content, TodoStatus::Pending))
            })
            .collect(),
    )
}

/// The steps of a plan in prose: its checklist, else its numbered items, else its bullets.
pub(crate) fn steps(text: &str) -> Vec<Todo> {
    let outermost = |numbered: bool| {
        let items: Vec<_> = text
            .lines()
            .filter_map(|line| {
                let (is_numbered, content) = item(line)?;
                (is_numbered == numbered).then_some((lines::indentation(line).len(), content))
            })
            .collect();
        let margin = items.iter().map(|(depth, _)| *depth).min();
        let items = items.iter().filter(|(depth, _)| Some(*depth) == margin);
        in_order(items.map(|(_, content)| Todo::new(content, TodoStatus::Pending)).collect())
    };
    [checklist(text), outermost(true), outermost(false)]
        .into_iter()
        .find(|list| !list.is_empty())
        .unwrap_or_default()
}

/// The goal and steps of a reply's `[PLAN]` block, or else its checklist.
pub(super) fn plan(text: &str) -> Option<(Option<String>, Vec<Todo>)> {
    let block =
        text.rsplit_once("[PLAN]").map(|(_, rest)| rest.split("[/PLAN]").next().unwrap_or(rest));
    let goal = block
        .into_iter()
        .flat_map(str::lines)
        .map(str::trim)
        .find(|line| line.to_lowercase().starts_with("goal:"));
    let prose: String = text.split("```").step_by(2).collect();
    let todos = block.map_or_else(|| checklist(&prose), steps);
    (!todos.is_empty()).then(|| (goal.map(Into::into), todos))
}

pub(super) fn apply_marks(text: &str, todos: &mut Vec<Todo>) {
    for found in MARK.iter().flat_map(|mark| mark.captures_iter(text)) {
        let index = found[2].parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let Some(todo) = index.and_then(|index| todos.get_mut(index)) else { continue };
        let remark = Some(found[3].trim().to_owned()).filter(|remark| !remark.is_empty());
        (todo.status, todo.result, todo.error) = match found[1].eq_ignore_ascii_case("done") {
            true => (TodoStatus::Completed, remark, None),
            false => (TodoStatus::Failed, None, remark),
        };
        *todos = in_order(std::mem::take(todos));
    }
}

/// Whether it is numbered, and its text.
fn item(line: &str) -> Option<(bool, &str)> {
    let (marker, text) = line.trim().split_once([' ', '\t'])?;
    let number = marker.strip_suffix(['.', ')']).filter(|number| number.parse::<u16>().is_ok());
    (number.is_some() || matches!(marker, "-" | "*" | "+"))
        .then_some((number.is_some(), text.trim()))
}

fn boxed(text: &str) -> Option<Todo> {
    let (mark, content) = text.strip_prefix('[')?.split_once(']')?;
    let mark = if mark.is_empty() { " ".to_owned() } else { mark.to_lowercase() };
    let status = TodoStatus::ALL.into_iter().find(|status| mark == status.mark().to_string())?;
    // `[x](…)` is a link.
    (content.starts_with([' ', '\t']) && !content.trim().is_empty())
        .then(|| Todo::new(content.trim(), status))
}

/// Leaves exactly one open item in progress.
fn in_order(mut todos: Vec<Todo>) -> Vec<Todo> {
    let marked = todos.iter().position(|todo| todo.status == TodoStatus::InProgress);
    let current = marked.or(todos.iter().position(Todo::is_open));
    for (index, todo) in todos.iter_mut().enumerate().filter(|(_, todo)| todo.is_open()) {
        todo.status =
            if Some(index) == current { TodoStatus::InProgress } else { TodoStatus::Pending };
    }
    todos
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_plan_in_prose_gives_its_outermost_steps() {
        let plan = "Why:\n- a reason\n\n1. First\n   1. a detail\n2) Second\n";
        assert_eq!(render(&steps(plan)), "- [>] First\n- [ ] Second\n");
    }

    proptest! {
        #[test]
        fn any_text_gives_a_list_that_survives_its_own_rendering(
            text in r"(\[PLAN\]|\[/PLAN\]|Goal:|\[DONE |\[FAILED |[0-9]{1,22}|[-*.:)\]\[x> \t\r\n]|- \[x\] |\n1\. |```|\PC){0,60}"
        ) {
            let mut todos = plan(&text).unwrap_or_default().1;
            apply_marks(&text, &mut todos);
            prop_assert!(todos.iter().filter(|todo| todo.status == TodoStatus::InProgress).count() <= 1);
            prop_assert_eq!(render(&checklist(&render(&todos))), render(&todos));
        }
    }
}
