//! What lower modules tell the user and ask of the editor, without knowing which front end draws
//! it. The serialised forms here are the public protocol.

mod event;
mod request;

pub(crate) use self::{
    event::{
        Block, Event, Events, Failure, HunkInfo, HunkKind, RunState, Todo, TodoStatus, UsageInfo,
    },
    request::{Editor, FileEdit, Level, Request, TextEdit},
};
