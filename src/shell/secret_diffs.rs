//! Leaves out what a diff says of a secret file: any version of it, whatever its values look like.

use crate::workspace::Scope;

const HEADERS: [&str; 10] = [
    "index ",
    "deleted ",
    "new ",
    "old ",
    "similarity ",
    "rename ",
    "copy ",
    "Binary ",
    "--- ",
    "+++ ",
];
/// What `git log --graph` draws before each line.
const GRAPH: [char; 5] = ['|', '*', '/', '\\', ' '];

#[derive(Default)]
pub(super) struct SecretDiffs(Option<Hidden>);

struct Hidden {
    /// The width of the graph.
    margin: usize,
    /// How many old and new lines of the hunk are still to come.
    left: [usize; 2],
}

impl SecretDiffs {
    /// What to show for this line of the output.
    pub(super) fn filter(&mut self, scope: &Scope, line: String) -> Option<String> {
        let bare = line.trim_start_matches(GRAPH);
        let Some(arguments) = bare.strip_prefix("diff -") else {
            self.0.take_if(|hidden| !hidden.takes(&line));
            return self.0.is_none().then_some(line);
        };
        let mut names = arguments.split(' ').map(|name| name.trim_matches('"')).map(|name| {
            ["a/", "b/"].iter().find_map(|side| name.strip_prefix(side)).unwrap_or(name)
        });
        let secret = names.find(|name| scope.hides(&scope.base().join(name)));
        self.0 = secret.map(|_| Hidden { margin: line.len() - bare.len(), left: [0; 2] });
        let notice = secret.map(|name| {
            format!("[The diff of {name} is left out: it is a secret file, which looks deleted to commands.]")
        });
        notice.or(Some(line))
    }
}

impl Hidden {
    /// Whether this diff goes on with the line.
    fn takes(&mut self, line: &str) -> bool {
        let line = line.get(self.margin..).unwrap_or_default();
        if line.starts_with("@@") {
            self.left = sizes(line).unwrap_or([usize::MAX; 2]);
            return true;
        }
        if self.left == [0; 2] {
            return line.starts_with("\\ ")
                || HEADERS.iter().any(|header| line.starts_with(header));
        }
        // The brackets are those of `--word-diff`.
        let taken = match line.chars().next() {
            Some('-') => [1, 0],
            Some('+') => [0, 1],
            Some(' ' | '[' | '{') | None => [1, 1],
            Some('\\') => [0, 0],
            _ => return false,
        };
        self.left = [0, 1].map(|side| self.left[side].saturating_sub(taken[side]));
        true
    }
}

/// The two lengths in `@@ -1,3 +1 @@`. A merge's hunk has more.
fn sizes(header: &str) -> Option<[usize; 2]> {
    let (old, rest) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let size = |range: &str| range.split_once(',').map_or(Some(1), |(_, size)| size.parse().ok());
    Some([size(old)?, size(rest.split(' ').next()?)?])
}
