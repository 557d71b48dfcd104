//! Keeping secrets out of a command's output, and leaving the rest of it readable.
//!
//! A secret file has ordinary settings too, whose values turn up everywhere. So how far a value is
//! masked depends on its key and its shape; see [`Reach`].

use std::path::Path;

use super::environment::is_credential;
use crate::workspace::Scope;

const MASK: &str = "[secret]";
/// Ordinary words are mostly shorter.
const TELLING_LENGTH: usize = 8;
const PADDING: [char; 4] = [' ', '"', '\'', ','];

#[derive(Default)]
pub(super) struct Masks(Vec<Secret>);

struct Secret {
    key: String,
    value: String,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// It looks random, or is a line of a key.
    Anywhere,
    /// A password that could be a name: as a word, but not as a part of a path.
    AsWord,
    /// An ordinary setting, or a password that is an ordinary word: right after its key.
    WithKey,
}

impl Masks {
    /// The value of a variable that holds a credential.
    pub(super) fn add_variable(&mut self, key: String, value: String) {
        if value.len() >= TELLING_LENGTH {
            self.add(&key, &value, Reach::Anywhere);
        }
    }

    /// A command that `is_granted` the file may print any value by itself, so there every value that
    /// is no plain word counts as a password.
    pub(super) fn add_file(&mut self, text: &str, is_granted: bool) {
        let entries = entries(text);
        // As `postgres` is in `POSTGRES_PASSWORD=postgres`, or beside `DB_USER=postgres`.
        let is_ordinary = |word: &str| {
            entries.iter().any(|(key, value)| {
                key.split('_').any(|part| part.eq_ignore_ascii_case(word))
                    || (!is_credential(key) && *value == word)
            })
        };
        let add = |masks: &mut Self, key: &str, value: &str, is_password: bool| {
            let is_long = value.len() >= TELLING_LENGTH;
            let is_word =
                value.chars().all(char::is_alphabetic) && (!is_long || is_ordinary(value));
            let reach = match value {
                _ if looks_random(value) || (key.is_empty() && is_long) => Reach::Anywhere,
                _ if is_password && value.len() >= 4 && !is_word => Reach::AsWord,
                _ => Reach::WithKey,
            };
            masks.add(key, value, reach);
        };
        for (key, value) in &entries {
            let is_telling =
                value.len() >= TELLING_LENGTH && !value.chars().all(char::is_alphabetic);
            add(
                self,
                key,
                value,
                is_credential(&key.replace(['-', '.'], "_")) || (is_granted && is_telling),
            );
            if let Some(password) =
                url::Url::parse(value).ok().as_ref().and_then(url::Url::password)
            {
                self.add(key, value, Reach::Anywhere);
                add(self, key, password, true);
            }
        }
    }

    /// Longest first, so that one inside another leaves nothing of it behind.
    fn add(&mut self, key: &str, value: &str, reach: Reach) {
        let lacks_key = key.is_empty() && reach == Reach::WithKey;
        if !value.is_empty() && !lacks_key {
            let at = self.0.partition_point(|other| other.value.len() > value.len());
            self.0.insert(at, Secret { key: key.into(), value: value.into(), reach });
        }
    }

    pub(super) fn apply(&self, mut line: String) -> String {
        for secret in self.0.iter() {
            if line.contains(&secret.value) {
                line = secret.masked_in(&line);
            }
        }
        line
    }

    /// Whether `text` has one of the values that are more than ordinary settings.
    pub(super) fn finds_credential(&self, text: &str) -> bool {
        let mut telling = self
            .0
            .iter()
            .filter(|secret| secret.reach != Reach::WithKey || is_credential(&secret.key));
        telling.any(|secret| text.contains(&secret.value) && secret.masked_in(text) != text)
    }
}

impl Secret {
    fn masked_in(&self, line: &str) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        for (at, value) in line.match_indices(&self.value) {
            let (before, after) = (&line[..at], &line[at + value.len()..]);
            let assigned = before.trim_end_matches(PADDING).strip_suffix(['=', ':']);
            let follows_key =
                assigned.is_some_and(|key| key.trim_end_matches(PADDING).ends_with(&self.key));
            let goes_on = |next: char| is_in_word(next) || next == '/';
            let is_masked = match self.reach {
                Reach::Anywhere => true,
                Reach::AsWord => {
                    follows_key || !(before.ends_with(goes_on) || after.starts_with(goes_on))
                }
                Reach::WithKey => follows_key || (is_credential(&self.key) && line.trim() == value),
            };
            masked.extend([&line[done..at], if is_masked { MASK } else { value }]);
            done = at + value.len();
        }
        masked + &line[done..]
    }
}

/// A secret file's lines as keys and values, also those that are commented out. The lines of a
/// private key have no key.
pub(super) fn entries(text: &str) -> Vec<(&str, &str)> {
    let is_name =
        |key: &str| key.chars().all(|char| char.is_ascii_alphanumeric() || "_-./@".contains(char));
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('-'));
    let entries = lines.filter_map(|line| {
        let content = line.trim_start_matches(['#', ' ']).trim_start_matches("export ");
        // The `=` at the end of a line of base64 assigns nothing.
        let is_base64 =
            content.len() > 40 && !content.trim_end_matches('=').contains(['=', ':', '_']);
        let pair = content
            .split_once(['=', ':'])
            .filter(|(key, _)| !is_base64 && is_name(key.trim_matches(PADDING)));
        let (key, value) = pair.or((!line.starts_with('#')).then_some(("", content)))?;
        let value = value.split(" #").next().unwrap_or(value);
        Some((key.trim_matches(PADDING), value.trim_matches(PADDING)))
    });
    entries.collect()
}

/// Whether it has a run of letters and digits that no name would have.
fn looks_random(value: &str) -> bool {
    value.split(|character: char| !character.is_ascii_alphanumeric()).any(|run| {
        let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        let changes = run.as_bytes().chunk_by(|a, b| class(a) == class(b)).count();
        let has_digit = run.contains(|character: char| character.is_ascii_digit());
        run.len() >= 20
            || (run.len() >= TELLING_LENGTH && has_digit && changes >= 4)
            || (run.len() >= 12 && has_digit)
    })
}

pub(super) fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Leaves out what a diff says of a secret file: any version of it, whatever its values look like.
#[derive(Default)]
pub(super) struct SecretDiffs {
    is_inside: bool,
}

impl SecretDiffs {
    /// What to show for this line of the output.
    pub(super) fn filter(&mut self, scope: &Scope, line: String) -> Option<String> {
        const HEADERS: [&str; 8] =
            ["index ", "deleted ", "new ", "old ", "similarity ", "rename ", "copy ", "Binary "];
        if let Some(arguments) = line.strip_prefix("diff -") {
            let names = arguments.split(' ').map(|name| name.trim_matches('"'));
            let mut names = names.map(|name| {
                ["a/", "b/"].iter().find_map(|side| name.strip_prefix(side)).unwrap_or(name)
            });
            let secret = names.find(|name| scope.hides(&scope.base().join(Path::new(name))));
            self.is_inside = secret.is_some();
            let notice = secret.map(|name| format!("[The diff of {name} is left out: it is a secret file, which looks deleted to commands.]"));
            return notice.or(Some(line));
        }
        self.is_inside &= line.starts_with([' ', '+', '-', '@', '\\', '[', '{'])
            || HEADERS.iter().any(|header| line.starts_with(header));
        (!self.is_inside).then_some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "APP_NAME=storefront\nDEBUG=1\nPOSTGRES_PASSWORD=postgres\nSECRET_KEY=test\n\
        export ADMIN_PASSWORD='hunter22'\nMAIL_PASSWORD=shopkeeper\nSTRIPE=sk_live_a81Kd93jf0x\n# OLD_TOKEN=c0ffee-beans\n\
        DATABASE_URL=postgres://app:s3cr3t!@db/app\nLOG_DIR=/var/log/storefront\nEMPTY=\n";

    fn masked(line: &str) -> String {
        let mut masks = Masks::default();
        masks.add_file(FILE, false);
        masks.apply(line.into())
    }

    #[test]
    fn ordinary_output_stays_as_it_is() {
        for line in [
            "File \"storefront/a.py\", line 1, in storefront",
            "DEBUG 12:00 1 test passed; is postgres running?",
            "tail: /var/log/storefront: no such file",
            "shopkeeper/views.py:3: EMPTY=",
        ] {
            assert_eq!(masked(line), line);
        }
    }

    #[test]
    fn credentials_are_masked_wherever_they_are_printed() {
        for (line, expected) in [
            ("logging in with hunter22.", "logging in with [secret]."),
            ("as shopkeeper", "as [secret]"),
            ("test", "[secret]"),
            ("GET /v1/sk_live_a81Kd93jf0x/x", "GET /v1/[secret]/x"),
            ("was c0ffee-beans", "was [secret]"),
            ("cannot reach postgres://app:s3cr3t!@db/app", "cannot reach [secret]"),
            ("password s3cr3t! refused", "password [secret] refused"),
            (
                "{'APP_NAME': 'storefront', 'DEBUG': '1'}",
                "{'APP_NAME': '[secret]', 'DEBUG': '[secret]'}",
            ),
        ] {
            assert_eq!(masked(line), expected);
        }
    }

    #[test]
    fn every_value_of_the_file_itself_is_masked() {
        for line in FILE.lines().filter(|line| *line != "EMPTY=") {
            assert_eq!(masked(line).split_once('=').unwrap().1.trim_matches('\''), MASK);
        }
    }
}
