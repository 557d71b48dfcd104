//! Taking a command line apart with a real shell grammar.

use tree_sitter::{Node, Parser};

const MAX_NESTING: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Line {
    /// Every command, wherever it is nested, in the order of the text.
    pub(super) commands: Vec<Vec<Word>>,
    pub(super) writes_file: bool,
    /// It has something, such as an assignment, that can change what a command's name means.
    pub(super) is_opaque: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    /// Without its quotes.
    pub(super) text: String,
    /// The shell expands nothing in it.
    pub(super) is_literal: bool,
}

/// The syntax that does no more than arrange commands and words.
const PLAIN: [&str; 22] = [
    "program",
    "list",
    "pipeline",
    "subshell",
    "compound_statement",
    "negated_command",
    "redirected_statement",
    "command",
    "command_name",
    "command_substitution",
    "process_substitution",
    "comment",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "simple_expansion",
    "variable_name",
    "special_variable_name",
    "file_descriptor",
];

pub(super) fn parse(source: &str) -> Line {
    let mut line = Line::default();
    line.add(source, 0);
    line
}

impl Line {
    fn add(&mut self, source: &str, nesting: usize) {
        let mut parser = Parser::new();
        let tree = parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .ok()
            .and_then(|()| parser.parse(source, None));
        let Some(tree) = tree.filter(|_| nesting < MAX_NESTING) else {
            return self.is_opaque = true;
        };
        // The grammar takes these for spaces between words, and bash does not.
        self.is_opaque |= tree.root_node().has_error()
            || source.contains(['\r', '\u{b}', '\u{c}'])
            || source.contains("\\\n");
        let mut stack = vec![tree.root_node()];
        while let Some(node) = stack.pop() {
            match node.kind() {
                "command" => self.add_command(node, source, nesting),
                "file_redirect" => self.add_redirect(node, source),
                kind => self.is_opaque |= !PLAIN.contains(&kind),
            }
            let children: Vec<_> = node.named_children(&mut node.walk()).collect();
            stack.extend(children.into_iter().rev());
        }
    }

    fn add_command(&mut self, node: Node, source: &str, nesting: usize) {
        let mut cursor = node.walk();
        let nodes = node
            .child_by_field_name("name")
            .into_iter()
            .chain(node.children_by_field_name("argument", &mut cursor));
        let words: Vec<_> = nodes.map(|node| word(node, source)).collect();
        let script = inner_script(unwrapped(&words));
        self.commands.push(words);
        if let Some(script) = script {
            self.add(&script, nesting + 1);
        }
    }

    fn add_redirect(&mut self, node: Node, source: &str) {
        let mut cursor = node.walk();
        let targets: Vec<_> = node
            .children_by_field_name("destination", &mut cursor)
            .map(|node| word(node, source))
            .collect();
        let operator = node
            .children(&mut cursor)
            .find(|child| !child.is_named())
            .map_or("", |child| child.kind());
        match &targets[..] {
            [] => {}
            [Word { text, is_literal: true }] => {
                let is_descriptor = operator.ends_with('&')
                    && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
                let is_harmless = is_descriptor
                    || matches!(text.as_str(), "/dev/null" | "/dev/stdout" | "/dev/stderr");
                self.writes_file |= operator.contains('>') && !is_harmless;
                // Bash opens a connection for /dev/tcp.
                self.is_opaque |= text.starts_with("/dev/") && !is_harmless;
            }
            // The grammar takes arguments after a redirect for more targets.
            _ => {
                (self.is_opaque, self.writes_file) =
                    (true, self.writes_file || operator.contains('>'))
            }
        }
    }
}

fn word(node: Node, source: &str) -> Word {
    let raw = &source[node.byte_range()];
    let unquoted =
        shlex::split(raw).filter(|words| words.len() == 1).and_then(|mut words| words.pop());
    let expands = node.kind() != "raw_string"
        && (raw.contains(['$', '`', '*', '?', '[', '{', '(']) || raw.starts_with('~'));
    Word {
        is_literal: unquoted.is_some() && !expands,
        text: unquoted.unwrap_or_else(|| raw.to_owned()),
    }
}

/// A command's name without its folder.
pub(super) fn program(words: &[Word]) -> &str {
    words.first().and_then(|word| word.text.rsplit('/').next()).unwrap_or_default()
}

/// The command that `env`, `xargs` and the like would run.
pub(super) fn unwrapped(mut words: &[Word]) -> &[Word] {
    const WRAPPERS: [&str; 11] = [
        "builtin", "command", "env", "exec", "ionice", "nice", "nohup", "setsid", "time",
        "timeout", "xargs",
    ];
    while WRAPPERS.contains(&program(words)) {
        let is_option = |word: &&Word| {
            word.text
                .starts_with(|first: char| first == '-' || first == '{' || first.is_ascii_digit())
                || word.text.contains('=')
        };
        words = &words[1 + words[1..].iter().take_while(is_option).count()..];
    }
    words
}

/// What `sh -c` or `eval` would run.
fn inner_script(words: &[Word]) -> Option<String> {
    let mut texts = words.iter().skip(1).map(|word| word.text.as_str());
    match program(words) {
        "eval" => Some(texts.collect::<Vec<_>>().join(" ")),
        "sh" | "bash" | "dash" | "zsh" => {
            texts.find(|text| {
                text.starts_with('-') && !text.starts_with("--") && text.contains('c')
            })?;
            texts.next().map(Into::into)
        }
        _ => None,
    }
}
