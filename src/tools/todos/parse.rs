//! Todo lists as text: checklists, `[PLAN]` blocks and their marks.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    host::{Todo, TodoStatus},
    text::{lines, one_line},
};

/// `[DONE 1: how]`, `[DONE] Step 1: how` and `✓ Step 1 completed: how`. In each, the groups are the
/// outcome, the step's number and a remark.
static MARKS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let forms = [
        r"(?i)\[(?:step[ _])?(done|failed)[: ]*(?:step )?([0-9]+)[: ]*([^\]\n]*)\]",
        r"(?i)\[(done|failed)\][ *]*step ([0-9]+)[ *]*(?:[:—–-] *([^\[\n]*))?",
        r"(?i)([✓✔✅✗✘❌])\x{fe0f}?[ *]*step ([0-9]+)[\w *]*(?:[:—–-] *([^✓✔✅✗✘❌\n]*))?",
    ];
    forms.into_iter().flat_map(Regex::new).collect()
});

/// A line or a heading such as `### Step 2: Add a test`.
static TITLED_STEP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?im)^[#* ]*step [0-9]+[* ]*[:.—–-][* ]*(\S.*?)[* \r]*$").ok());

static TOOLS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i) *\[tools?: *([^\]]*)\]").ok());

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

/// The steps of a plan in prose, which may also list findings, risks and things to verify. What the
/// plan itself calls steps comes first, and the guesses after that.
pub(crate) fn steps(text: &str) -> Vec<Todo> {
    let prose: String = text.split("```").step_by(2).collect();
    let todos = |contents: Vec<&str>| {
        let todo = |content| boxed(content).unwrap_or_else(|| step(content, TodoStatus::Pending));
        in_order(contents.into_iter().map(todo).collect())
    };
    let titled = TITLED_STEP.iter().flat_map(|pattern| pattern.captures_iter(&prose));
    let titled = titled.filter_map(|found| Some(found.get(1)?.as_str())).collect();
    let (numbered, bulleted) = (lists(&prose, true), lists(&prose, false));
    let candidates = [
        todos(under_steps(&numbered)),
        todos(titled),
        todos(under_steps(&bulleted)),
        checklist(&prose),
        todos(likeliest(&numbered)),
        todos(likeliest(&bulleted)),
    ];
    candidates.into_iter().find(|list| !list.is_empty()).unwrap_or_default()
}

struct List<'a> {
    /// The line of text that introduces it.
    lead: String,
    items: Vec<&'a str>,
}

/// The outermost lists of one kind. Text ends a list, unless its numbers go on after that.
fn lists(text: &str, numbered: bool) -> Vec<List<'_>> {
    let own = |line| item(line).filter(|(number, _)| number.is_some() == numbered);
    let depth = |line| lines::indentation(line).len();
    let margin = text.lines().filter(|line| own(line).is_some()).map(depth).min().unwrap_or(0);
    let (mut lists, mut lead, mut next) = (Vec::<List>::new(), Some(""), None);
    for line in text.lines().filter(|line| !line.trim().is_empty() && depth(line) <= margin) {
        match own(line) {
            Some((number, content)) => {
                if let Some(lead) = lead.take().filter(|_| next.is_none() || number != next) {
                    lists.push(List { lead: lead.to_lowercase(), items: Vec::new() });
                }
                lists.last_mut().into_iter().for_each(|list| list.items.push(content));
                next = number.map(|number| number.saturating_add(1));
            }
            None if item(line).is_none() => lead = Some(line),
            None => {}
        }
    }
    lists
}

impl List<'_> {
    fn is_under(&self, word: &str) -> bool {
        self.lead.split(|character: char| !character.is_alphanumeric()).any(|own| own == word)
    }
}

/// The items under the heading that mode `plan` asks for. The steps to reproduce a fault are findings.
fn under_steps<'a>(lists: &[List<'a>]) -> Vec<&'a str> {
    let own = lists.iter().filter(|list| list.is_under("steps") && !list.lead.contains("repro"));
    own.flat_map(|list| list.items.clone()).collect()
}

/// The list under a line that names the plan, or else the last.
fn likeliest<'a>(lists: &[List<'a>]) -> Vec<&'a str> {
    let chosen = lists.iter().rfind(|list| list.is_under("plan")).or(lists.last());
    chosen.map(|list| list.items.clone()).unwrap_or_default()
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
    let mut marks: Vec<_> = MARKS.iter().flat_map(|mark| mark.captures_iter(text)).collect();
    marks.sort_by_key(|found| found.get(0).map(|whole| whole.start()));
    for found in marks {
        let index = found[2].parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let Some(todo) = index.and_then(|index| todos.get_mut(index)) else { continue };
        let remark = found.get(3).map(|remark| remark.as_str().trim().to_owned());
        let remark = remark.filter(|remark| !remark.is_empty());
        let is_done = found[1].eq_ignore_ascii_case("done") || "✓✔✅".contains(&found[1]);
        (todo.status, todo.result, todo.error) = match is_done {
            true => (TodoStatus::Completed, remark, None),
            false => (TodoStatus::Failed, None, remark),
        };
        *todos = in_order(std::mem::take(todos));
    }
}

/// Its number, if it has one, and its text.
fn item(line: &str) -> Option<(Option<u16>, &str)> {
    let (marker, text) = line.trim().split_once([' ', '\t'])?;
    let number = marker.strip_suffix(['.', ')']).and_then(|number| number.parse().ok());
    (number.is_some() || matches!(marker, "-" | "*" | "+")).then_some((number, text.trim()))
}

fn boxed(text: &str) -> Option<Todo> {
    let (mark, content) = text.strip_prefix('[')?.split_once(']')?;
    let mark = if mark.is_empty() { " ".to_owned() } else { mark.to_lowercase() };
    let status = TodoStatus::ALL.into_iter().find(|status| mark == status.mark().to_string())?;
    // `[x](…)` is a link.
    (content.starts_with([' ', '\t']) && !content.trim().is_empty())
        .then(|| step(content.trim(), status))
}

/// Takes a `[tools: grep, read_file]` out of its text.
fn step(content: &str, status: TodoStatus) -> Todo {
    let Some(pattern) = TOOLS.as_ref() else { return Todo::new(content, status) };
    let rest = pattern.replace_all(content, "");
    let found = pattern.captures(content).filter(|_| !rest.trim().is_empty());
    let Some(found) = found else { return Todo::new(content, status) };
    let names = found[1].split([',', ' ', '`']).filter(|name| !name.is_empty()).map(Into::into);
    Todo { tools: Some(names.collect()), ..Todo::new(rest.trim(), status) }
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

    #[test]
    fn findings_and_risks_are_not_steps() {
        for plan in [
            "I found:\n1. X\n2. Y\n3. Z\n\nSo I will:\n1. A\n2. B",
            "# Plan\n## Findings\n1. X\n## Steps\n1. A\n```\n1. code\n```\nThen:\n2. B\n## Risks\n1. Y",
            "**Plan:**\n1. A\n- a detail\n1. B\n\nOpen questions:\n1. X",
            "Findings:\n- X\n\nSteps:\n- A\n- B",
            "Findings:\n1. X\n\nSteps:\n- [ ] A\n- [ ] B",
            "### Step 1: A\n1. a detail\n\n**Step 2 – B**\r\n### Risks\n1. X\n2. Y",
            "## Steps to reproduce\n1. X\n2. Y\n## Proposed changes\n1. A\n2. B",
            "## Steps\n1. A\n2. B\n## Verification\n- [ ] X",
        ] {
            assert_eq!(render(&steps(plan)), "- [>] A\n- [ ] B\n", "{plan}");
        }
    }

    #[test]
    fn marks_and_tools_are_taken_in_each_form() {
        let text = "[PLAN]\n1. A [tools: grep, read_file]\n2. B\n3. C\n4. D\n[/PLAN]";
        let mut todos = plan(text).unwrap().1;
        apply_marks("✓ Step 1 completed\n[DONE] Step 2\n✗ Step 3 failed: no pytest", &mut todos);
        assert_eq!(render(&todos), "- [x] A\n- [x] B\n- [!] C\n- [>] D\n");
        assert_eq!(todos[0].tools, Some(vec!["grep".into(), "read_file".into()]));
        assert_eq!((&todos[0].result, todos[2].error.as_deref()), (&None, Some("no pytest")));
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
