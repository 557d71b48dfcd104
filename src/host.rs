//! What lower modules tell the user and ask of the editor, without knowing which front end draws
//! it. The serialised forms here are the public protocol.

mod event;
mod question;
mod request;

pub(crate) use self::{
    event::{
        Block, Check, CheckState, Event, Events, Failure, HunkInfo, HunkKind, RunState, Todo,
        TodoStatus, UsageInfo,
    },
    question::{Answer, Ask, Choice, Question, QuestionKind, User},
    request::{Editor, FileEdit, Level, Request, TextEdit},
};
