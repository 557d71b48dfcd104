//! The built-in providers, and how their dialects differ.

use crate::settings::Wire;

pub(super) struct Vendor {
    pub(super) name: &'static str,
    pub(super) wire: Wire,
    pub(super) base_url: &'static str,
    /// A variable that gives the address, and the path to put after it.
    pub(super) url_variable: Option<(&'static str, &'static str)>,
    /// Local servers have none.
    pub(super) key_variables: &'static [&'static str],
    /// Empty if there is no telling.
    pub(super) default_model: &'static str,
    pub(super) dialect: Dialect,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    /// The header for the key, if it is not the wire's usual one.
    pub(super) key_header: Option<&'static str>,
    /// Where to try a key, if the list of models needs none.
    pub(super) key_check_path: Option<&'static str>,
    pub(super) cap_field: &'static str,
    pub(super) takes_stream_options: bool,
    pub(super) reasoning: Replay,
    pub(super) effort: EffortField,
    /// Call ids must be nine letters or digits, and no user message may follow a tool's.
    pub(super) is_strict_about_tools: bool,
    /// Claude behind this gateway caches only what is marked.
    pub(super) marks_claude_cache: bool,
}

/// Whether a model gets its own reasoning back, on the chat wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Replay {
    Never,
    /// In the field that it came in.
    AsReceived,
    /// On every assistant message, empty if there was none.
    Always,
}

/// How the chat wire asks for reasoning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EffortField {
    ReasoningEffort,
    ReasoningObject,
    ThinkingSwitch,
    EnableThinking,
    Unsupported,
}

pub(super) const USUAL: Dialect = Dialect {
    key_header: None,
    key_check_path: None,
    cap_field: "max_tokens",
    takes_stream_options: true,
    reasoning: Replay::AsReceived,
    effort: EffortField::ReasoningEffort,
    is_strict_about_tools: false,
    marks_claude_cache: false,
};
const FORGETFUL: Dialect = Dialect { reasoning: Replay::Never, ..USUAL };
const OPENAI: Dialect = Dialect { cap_field: "max_completion_tokens", ..FORGETFUL };
const SWITCHED: Dialect = Dialect { effort: EffortField::ThinkingSwitch, ..USUAL };
const CHAT: Vendor = Vendor {
    name: "",
    wire: Wire::Chat,
    base_url: "",
    url_variable: None,
    key_variables: &[],
    default_model: "",
    dialect: USUAL,
};

/// In the order in which they are tried when no model is set.
#[rustfmt::skip]
pub(super) static VENDORS: [Vendor; 16] = [
    Vendor { name: "anthropic", wire: Wire::Anthropic, base_url: "https://api.anthropic.com", url_variable: Some(("ANTHROPIC_BASE_URL", "")),
             key_variables: &["ANTHROPIC_API_KEY"], default_model: "claude-sonnet-5-5", ..CHAT },
    Vendor { name: "openai", wire: Wire::Responses, base_url: "https://api.openai.com/v1", url_variable: Some(("OPENAI_BASE_URL", "")),
             key_variables: &["OPENAI_API_KEY"], default_model: "gpt-6.1-sol", dialect: OPENAI },
    Vendor { name: "gemini", wire: Wire::Gemini, base_url: "https://generativelanguage.googleapis.com", url_variable: Some(("GOOGLE_GEMINI_BASE_URL", "")),
             key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"], default_model: "gemini-3.5-flash", ..CHAT },
    Vendor { name: "xai", base_url: "https://api.x.ai/v1", key_variables: &["XAI_API_KEY"], default_model: "grok-4.7", dialect: FORGETFUL, ..CHAT },
    Vendor { name: "deepseek", base_url: "https://api.deepseek.com", key_variables: &["DEEPSEEK_API_KEY"], default_model: "deepseek-v4-flash",
             dialect: Dialect { reasoning: Replay::Always, ..SWITCHED }, ..CHAT },
    Vendor { name: "glm", base_url: "https://api.z.ai/api/paas/v4", key_variables: &["ZAI_API_KEY"], default_model: "glm-5.3", dialect: SWITCHED, ..CHAT },
    Vendor { name: "qwen", base_url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", key_variables: &["DASHSCOPE_API_KEY", "ALIBABA_API_KEY"],
             default_model: "qwen3-coder-plus", dialect: Dialect { effort: EffortField::EnableThinking, ..FORGETFUL }, ..CHAT },
    Vendor { name: "kimi", base_url: "https://api.moonshot.ai/v1", key_variables: &["MOONSHOT_API_KEY", "MOONSHOTAI_API_KEY"], default_model: "kimi-k3",
             dialect: Dialect { reasoning: Replay::Always, ..SWITCHED }, ..CHAT },
    Vendor { name: "openrouter", base_url: "https://openrouter.ai/api/v1", key_variables: &["OPENROUTER_API_KEY"], default_model: "openrouter/auto",
             dialect: Dialect { effort: EffortField::ReasoningObject, marks_claude_cache: true, key_check_path: Some("key"), ..USUAL }, ..CHAT },
    Vendor { name: "groq", base_url: "https://api.groq.com/openai/v1", key_variables: &["GROQ_API_KEY"], default_model: "openai/gpt-oss-120b", ..CHAT },
    Vendor { name: "mistral", base_url: "https://api.mistral.ai/v1", key_variables: &["MISTRAL_API_KEY"], default_model: "mistral-large-latest",
             dialect: Dialect { takes_stream_options: false, effort: EffortField::Unsupported, is_strict_about_tools: true, ..FORGETFUL }, ..CHAT },
    Vendor { name: "azure", wire: Wire::Responses, url_variable: Some(("AZURE_OPENAI_ENDPOINT", "/openai/v1")), key_variables: &["AZURE_OPENAI_API_KEY"],
             dialect: Dialect { key_header: Some("api-key"), ..OPENAI }, ..CHAT },
    Vendor { name: "ollama", base_url: "http://localhost:11434/v1", ..CHAT },
    Vendor { name: "llamacpp", base_url: "http://localhost:8080/v1", ..CHAT },
    Vendor { name: "lmstudio", base_url: "http://localhost:1234/v1", ..CHAT },
    Vendor { name: "vllm", base_url: "http://localhost:8000/v1", ..CHAT },
];

pub(super) fn vendor(name: &str) -> Option<&'static Vendor> {
    VENDORS.iter().find(|vendor| vendor.name == name)
}

impl Vendor {
    pub(super) fn is_local(&self) -> bool {
        self.key_variables.is_empty()
    }

    pub(super) fn url(&self) -> Option<url::Url> {
        let from_variable = self.url_variable.and_then(|(variable, path)| {
            let base = std::env::var(variable).ok().filter(|base| !base.is_empty())?;
            Some(format!("{}{path}", base.trim_end_matches('/').trim_end_matches(path)))
        });
        from_variable.as_deref().unwrap_or(self.base_url).parse().ok()
    }
}
