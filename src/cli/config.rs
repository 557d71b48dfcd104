//! `pairls config`: settings that add pairls to an editor and keep its other servers.

use std::process::Command;

use etcetera::BaseStrategy;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use super::{Exit, print, screen};

#[derive(clap::Subcommand)]
pub(crate) enum Editor {
    /// Your languages.toml with pairls added. Write it to a new file, and then move that into place.
    Helix {
        /// Only these languages, in place of all
        languages: Vec<String>,
    },
    /// Commands for your Emacs init file
    Eglot,
}

pub(super) fn run(editor: Editor) -> Exit {
    let config = match editor {
        Editor::Helix { languages } => helix(&languages),
        Editor::Eglot => Ok(include_str!("config/eglot.el").to_owned()),
    };
    config.map(|config| print(config.as_bytes())).unwrap_or_else(|problem| {
        screen::error(&problem);
        Exit::Failed
    })
}

/// A language's `language-servers` replaces Helix's own list, so each must be written out whole.
fn helix(chosen: &[String]) -> Result<String, String> {
    let path = etcetera::choose_base_strategy()
        .map_err(|error| error.to_string())?
        .config_dir()
        .join("helix")
        .join("languages.toml");
    let in_file = |problem: &dyn std::fmt::Display| format!("{}: {problem}", path.display());
    let own = match std::fs::read(&path) {
        Ok(bytes) => encoding_rs::UTF_8.decode(&bytes).0.into_owned(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        Err(error) => return Err(in_file(&error)),
    };
    let mut config: DocumentMut = own.parse().map_err(|error| in_file(&error))?;

    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers =
        config.entry("language-server").or_insert(Item::Table(implicit)).as_table_like_mut();
    let server = Table::from_iter([("command", "pairls")]);
    servers
        .ok_or_else(|| in_file(&"`language-server` is not a table"))?
        .entry("pairls")
        .or_insert(Item::Table(server));

    let known = helix_languages()?;
    if let Some(unknown) =
        chosen.iter().find(|name| known.iter().all(|(language, _)| language != *name))
    {
        return Err(format!("Helix has no language `{unknown}`"));
    }
    let languages = config
        .entry("language")
        .or_insert(Item::ArrayOfTables(ArrayOfTables::new()))
        .as_array_of_tables_mut();
    let languages =
        languages.ok_or_else(|| in_file(&"`language` is not written as [[language]] tables"))?;
    for (name, servers) in
        known.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.contains(name))
    {
        let is_this = |language: &Table| language.get("name").and_then(Item::as_str) == Some(&name);
        if !languages.iter().any(is_this) {
            languages.push(Table::from_iter([("name", &name)]));
        }
        for language in languages.iter_mut().filter(|language| is_this(language)) {
            let list =
                language.entry("language-servers").or_insert(value(Array::from_iter(&servers)));
            if let Some(list) = list
                .as_array_mut()
                .filter(|list| list.iter().all(|server| server.as_str() != Some("pairls")))
            {
                list.push("pairls");
            }
        }
    }
    Ok(config.to_string())
}

/// Each language with its servers, as the installed Helix reports them.
fn helix_languages() -> Result<Vec<(String, Vec<String>)>, String> {
    let health = |subject: &str| {
        let output = ["hx", "helix"].iter().find_map(|program| {
            Command::new(program).args(["--health", subject]).env("COLUMNS", "400").output().ok()
        });
        let text = String::from_utf8_lossy(&output.ok_or("Helix (`hx`) is not on PATH")?.stdout)
            .into_owned();
        Ok::<_, String>(anstream::adapter::strip_str(&text).to_string())
    };
    // Newer versions list only some languages under the older name.
    let mut tables = ["all-languages", "languages"].into_iter().map(health);
    let table = tables
        .find(|table| table.as_ref().map_or(true, |table| table.contains("Language servers")));
    let table = table.unwrap_or_else(|| Err("cannot read the output of `hx --health`".into()))?;

    let mut languages: Vec<(String, Vec<String>)> = Vec::new();
    for row in table
        .lines()
        .skip_while(|row| !row.contains("Language servers"))
        .skip(1)
        .take_while(|row| !row.trim().is_empty())
    {
        let mut cells = row.split_whitespace();
        if !row.starts_with(' ') {
            languages.extend(cells.next().map(|name| (name.to_owned(), Vec::new())));
        }
        let server = cells.next().filter(|mark| matches!(*mark, "✓" | "✘")).and(cells.next());
        if let Some((_, servers)) = languages.last_mut() {
            servers.extend(server.map(Into::into));
        }
    }
    // The table cuts long names short, and a language's own report does not.
    languages.retain(|(name, _)| !name.ends_with('…'));
    for (name, servers) in languages
        .iter_mut()
        .filter(|(_, servers)| servers.iter().any(|server| server.ends_with('…')))
    {
        let report = health(name)?;
        let rows = report.lines().skip(1).take_while(|row| row.starts_with(' '));
        *servers = rows
            .filter_map(|row| Some(row.split_whitespace().nth(1)?.trim_end_matches(':').to_owned()))
            .collect();
    }
    Ok(languages)
}
