//! The terminal front end: it draws the engine's output, and decides nothing.

mod accounts;
mod ask;
mod chat;
mod config;
mod doctor;
mod history;
mod hunk;
mod ink;
mod inspect;
mod markdown;
mod piped;
mod providers;
mod request;
mod run;
mod screen;
mod watching;
mod workspace;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    engine::CommandError,
    host::{Editor, Failure},
    present::{Audience, ExportFormat, Presenter},
    settings::ModelName,
    tools::docs,
    workspace::path_to_uri,
};

/// A coding agent that is a language server. With no command, serves LSP on standard input.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
pub(crate) struct Arguments {
    /// Serve LSP on standard input and output (the default)
    #[arg(long)]
    stdio: bool,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Carry out one request in the current folder, and print the proposed changes as a diff
    #[command(
        after_help = "Exit codes: 0 done, 1 failed, 2 bad arguments or settings, 3 stopped at a limit, \
                            4 not everything was applied, 5 no model, 6 the check failed, 130 cancelled"
    )]
    Run(run::Arguments),
    /// Talk with the agent in the current folder, and review its changes hunk by hunk
    Chat(chat::Arguments),
    /// Serve the Agent Client Protocol on standard input and output, for Zed, JetBrains and others
    Acp {
        /// A client signs its user in by adding words to the agent's command line.
        #[command(subcommand)]
        login: Option<AcpLogin>,
    },
    /// List this folder's conversations
    History {
        #[arg(long)]
        json: bool,
    },
    /// Print a conversation, by default the latest
    Export {
        conversation: Option<String>,
        #[arg(long, value_enum, default_value_t)]
        format: ExportFormat,
    },
    /// Delete conversations, with their proposals and traces
    Delete {
        #[arg(required = true)]
        conversations: Vec<String>,
    },
    /// Show calls, tokens and cost by day, model and tool
    Stats {
        /// How far to look back
        #[arg(long, default_value_t = 30)]
        days: u32,
        #[arg(long)]
        json: bool,
    },
    /// Show what a first request would hold, and what each part costs
    Context(inspect::ContextArguments),
    /// List the modes and check your workflow files, or print one mode's file
    Workflows { mode: Option<String> },
    /// Print this folder's playbook of lessons, and where it is
    Playbook,
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Show the settings and the model in use, and check that the model answers
    Doctor {
        /// The model to check, as provider/name
        #[arg(long, value_parser = model_name)]
        model: Option<ModelName>,
    },
    /// List the models that your providers offer
    Models,
    /// Check a provider's API key and store it, or sign in: to `chatgpt`, or to an MCP server as
    /// `mcp/NAME`. A key is asked for, or read from standard input.
    Login { provider: Option<String> },
    /// Remove a stored key, or sign out
    Logout { provider: String },
    /// Print the settings that add pairls to an editor with no plugin
    #[command(subcommand)]
    Config(config::Editor),
    /// Trust what this folder's settings, workflows and prompts set, until they change
    Trust {
        /// Take the trust back, and forget every "always" answer in this folder
        #[arg(long)]
        revoke: bool,
    },
    /// Remove this folder's shadows, with their build output
    Clean {
        /// Those of every workspace
        #[arg(long)]
        all: bool,
    },
    /// Print the reference of the agent's tools
    Tools {
        /// Print their schemas and examples as JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum AcpLogin {
    /// The same as `pairls login`
    Login { provider: Option<String> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Stopped = 3,
    NotApplied = 4,
    NoModel = 5,
    CheckFailed = 6,
    Cancelled = 130,
}

impl From<Failure> for Exit {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Settings | Failure::NoKey => Self::BadInput,
            Failure::BadKey => Self::Failed,
            Failure::NoModel => Self::NoModel,
        }
    }
}

/// Says what is wrong, so that `?` can end a command.
impl From<CommandError> for Exit {
    fn from(error: CommandError) -> Self {
        fail(if error.code.is_about_argument() { Self::BadInput } else { Self::Failed }, &error)
    }
}

fn fail(exit: Exit, problem: &dyn std::fmt::Display) -> Exit {
    screen::error(&problem.to_string());
    exit
}

/// For the current folder.
fn presenter() -> Result<Presenter, Exit> {
    let folder = std::env::current_dir().map_err(|error| {
        fail(Exit::BadInput, &format!("cannot use the current folder: {error}"))
    })?;
    let terminal = Editor { answers_questions: ask::is_possible(), ..Editor::default() };
    Ok(Presenter::new(terminal, Audience::Stream, &[path_to_uri(&folder)]))
}

pub(crate) async fn execute(command: Command) -> ExitCode {
    let exit = match command {
        Command::Run(arguments) => run::run(arguments).await.unwrap_or_else(|exit| exit),
        Command::Chat(arguments) => chat::run(arguments).await.unwrap_or_else(|exit| exit),
        Command::Acp { login } => {
            let provider = login.and_then(|AcpLogin::Login { provider }| provider);
            providers::login(provider).await.unwrap_or_else(|exit| exit)
        }
        Command::History { json } => history::list(json).unwrap_or_else(|exit| exit),
        Command::Export { conversation, format } => {
            history::export(conversation, format).unwrap_or_else(|exit| exit)
        }
        Command::Delete { conversations } => {
            history::delete(&conversations).unwrap_or_else(|exit| exit)
        }
        Command::Stats { days, json } => history::stats(days, json).unwrap_or_else(|exit| exit),
        Command::Context(arguments) => {
            inspect::context(arguments).await.unwrap_or_else(|exit| exit)
        }
        Command::Workflows { mode } => inspect::workflows(mode).unwrap_or_else(|exit| exit),
        Command::Playbook => inspect::playbook().unwrap_or_else(|exit| exit),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "pairls", &mut script);
            print(&script)
        }
        Command::Doctor { model } => doctor::run(model).await,
        Command::Models => providers::models().await.unwrap_or_else(|exit| exit),
        Command::Login { provider } => providers::login(provider).await.unwrap_or_else(|exit| exit),
        Command::Logout { provider } => {
            providers::logout(&provider).await.unwrap_or_else(|exit| exit)
        }
        Command::Config(editor) => config::run(editor),
        Command::Trust { revoke } => workspace::trust(revoke),
        Command::Clean { all } => workspace::clean(all),
        Command::Tools { json: false } => print(docs::reference_page().as_bytes()),
        Command::Tools { json: true } => {
            print(format!("{:#}\n", docs::reference_json()).as_bytes())
        }
    };
    ExitCode::from(exit as u8)
}

fn model_name(text: &str) -> Result<ModelName, String> {
    text.to_owned().try_into()
}

/// Writes to standard output as is. A reader that has had enough is no failure.
fn print(bytes: &[u8]) -> Exit {
    let mut output = std::io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            screen::error(&format!("cannot write the output: {error}"));
            Exit::Failed
        }
        _ => Exit::Done,
    }
}
