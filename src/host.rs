//! What lower modules tell the user and ask of the editor, without knowing which front end draws
//! it. The serialised forms here are the public protocol.

mod call;
mod event;
mod outcome;
mod question;
mod request;
mod step;
mod todo;

pub(crate) use self::{
    call::{CallEnd, CallFacts, CallKind, CallResult, FileChange, Titler},
    event::{
        Block, CHATGPT_USAGE_PAGE, Check, CheckState, ContextUse, Ending, Event, Events, Failure,
        HunkInfo, HunkKind, JobInfo, Parked, Picture, Problem, RunState, UsageInfo, Wait,
        WaitCause, WordChange,
    },
    outcome::{Action, Left, LeftCause, Outcome},
    question::{Answer, Ask, Choice, Question, QuestionKind, User},
    request::{Editor, FileEdit, Level, Lookup, LookupKind, LookupResult, Request, TextEdit},
    step::{Attempt, Finding, Severity, StepState, step_heading},
    todo::{Todo, TodoStatus},
};

/// An id that no other process gives either, since conversations outlive theirs.
pub(crate) fn fresh_id(prefix: &str) -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{prefix}{:012x}", RandomState::new().hash_one(std::time::SystemTime::now()) >> 16)
}
