//! Skills: folders with a `SKILL.md`, whose body stays out of the prompt until it is asked for.

use std::{collections::BTreeMap, path::Component};

use super::authored::{self, Place};
use crate::workspace::{FilePath, View, is_secret};

pub(crate) struct Skill {
    pub(crate) description: String,
    pub(crate) body: String,
    pub(crate) folder: Place,
}

/// By name; the workspace's win over the user's. Files that cannot be read go to `warn`.
pub(crate) fn all(view: &View, warn: &dyn Fn(String)) -> BTreeMap<String, Skill> {
    let places = authored::places(view, "skills", &[".claude/skills", ".agents/skills"]);
    let read = |folder: Place| {
        let text = folder.join("SKILL.md").read(view).map_err(warn).ok()??;
        let (fields, body) = super::front_matter::split(&text);
        let name = fields
            .get("name")
            .cloned()
            .or(folder.path.file_name().map(|name| name.to_string_lossy().into()))?;
        let skill = Skill {
            description: authored::description(&fields, body),
            body: body.to_owned(),
            folder,
        };
        (!skill.description.is_empty()).then_some((name, skill))
    };
    places
        .iter()
        .flat_map(Place::entries)
        .filter(|folder| folder.path.is_dir())
        .filter_map(read)
        .collect()
}

impl Skill {
    /// Another file of its folder.
    pub(crate) fn file(&self, view: &View, name: &str) -> Result<String, String> {
        let (file, folder) = (self.folder.join(name), FilePath::resolve(&self.folder.path));
        let real = FilePath::resolve(&file.path);
        let is_open =
            |part: Component| !is_secret(part.as_ref(), false) && !is_secret(part.as_ref(), true);
        if !real.strip_prefix(&folder).is_ok_and(|inside| inside.components().all(is_open)) {
            return Err(format!("{name} is outside the skill's folder, or may hold secrets"));
        }
        file.read(view)?.ok_or_else(|| format!("the skill has no file {name}"))
    }
}
