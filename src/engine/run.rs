//! What a run is for.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::snapshot::RequestInfo;
use crate::{
    host::fresh_id,
    model::Image,
    settings::ModelName,
    text::position::Range,
    workflow::Traits,
    workspace::{Blob, Part, Selection},
};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunArguments {
    pub(crate) prompt: String,
    pub(crate) mode: Option<String>,
    pub(crate) uri: Option<String>,
    pub(crate) range: Option<Range>,
    pub(crate) conversation: Option<String>,
    pub(crate) model: Option<ModelName>,
    #[serde(default)]
    pub(crate) options: Map<String, Value>,
    /// In base64.
    #[serde(default)]
    pub(crate) images: Vec<String>,
    /// With no `conversation`, it goes to the one that has changes pending in the file, if any has.
    #[serde(default)]
    pub(crate) join: bool,
    /// `range` is in the file as the conversation's proposal makes it.
    #[serde(default, rename = "inProposal")]
    pub(crate) is_in_proposal: bool,
}

/// What a run was asked, which a follow-up inherits.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunRequest {
    pub(super) prompt: String,
    /// The slash command that `prompt` was made from.
    pub(super) typed: Option<String>,
    pub(super) mode: String,
    pub(super) traits: Traits,
    pub(super) options: Map<String, Value>,
    pub(super) model: Option<ModelName>,
    pub(crate) selection: Option<Selection>,
    pub(super) images: Vec<Image>,
}

#[derive(Clone)]
pub(crate) enum Job {
    Prompt(Box<RunRequest>),
    /// The last request, from its last finished step.
    Continue,
    /// With `accepted`, on the user's files without the pending hunks.
    Check {
        accepted: bool,
    },
    Compact,
    /// The user's own, in the shadow.
    Command(String),
    Install {
        command: String,
        is_agreed: bool,
    },
}

#[derive(Clone)]
pub(super) struct Run {
    pub(super) id: String,
    pub(super) job: Job,
    pub(super) cancel: CancellationToken,
}

impl Run {
    pub(super) fn new(job: Job) -> Self {
        Self { id: fresh_id("r"), job, cancel: CancellationToken::new() }
    }
}

impl Job {
    /// Whether it works on the user's request, and is no errand between two.
    pub(super) fn is_request(&self) -> bool {
        matches!(self, Self::Prompt(_) | Self::Continue)
    }

    /// The mode and the prompt that the user sees.
    pub(super) fn heading(&self, last: &RunRequest) -> (String, String) {
        let (mode, prompt) = match self {
            Self::Prompt(request) => {
                (&*request.mode, request.typed.as_ref().unwrap_or(&request.prompt).clone())
            }
            Self::Continue => (&*last.mode, "Continue".into()),
            Self::Check { accepted: false } => ("check", "Run the check".into()),
            Self::Check { accepted: true } => ("check", "Check what I accepted".into()),
            Self::Compact => ("compact", "Compact the conversation".into()),
            Self::Command(command) => ("command", format!("!{command}")),
            Self::Install { command, .. } => ("install", format!("Run `{command}`")),
        };
        (mode.to_owned(), prompt)
    }
}

impl RunRequest {
    const SELECTED_FILE: &str = "selection";

    pub(super) fn to_part(&self) -> Part {
        let file = self.selection.iter().map(|selection| Blob::Text(selection.text.clone()));
        Part::new(self, file.map(|file| (Self::SELECTED_FILE.to_owned(), file)).collect())
    }

    pub(super) fn from_part(part: &Part) -> serde_json::Result<Self> {
        let mut request: Self = serde_json::from_str(&part.json)?;
        if let Some(selection) = request.selection.as_mut().filter(|_| !part.blobs.is_empty()) {
            selection.text = part.text(Self::SELECTED_FILE)?;
        }
        Ok(request)
    }

    pub(super) fn info(&self) -> RequestInfo {
        let model = self.model.as_ref().map(ToString::to_string);
        RequestInfo { mode: self.mode.clone(), options: self.options.clone(), model }
    }

    /// Only an edit cannot do without its selection; the other modes have the history.
    pub(super) fn follow_up(self, prompt: String, images: Vec<Image>) -> Self {
        let selection = self.selection.filter(|_| self.traits.is_one_edit);
        Self { prompt, typed: None, images, selection, ..self }
    }
}
