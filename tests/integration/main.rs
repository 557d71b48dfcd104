//! Drives the built binary with a fake editor and a scripted model.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod actions;
mod agent;
mod best_of;
#[cfg(unix)]
mod builds;
#[cfg(unix)]
mod chat;
mod chatgpt;
#[cfg(unix)]
mod check;
mod cli;
mod compaction;
mod context;
mod control;
mod conversations;
mod edit_mode;
mod edits;
mod environment;
mod files;
mod findings;
#[cfg(unix)]
mod following;
mod forge;
#[cfg(unix)]
mod git;
mod helix;
#[cfg(unix)]
mod hooks;
#[cfg(unix)]
mod ignoring;
mod instructions;
#[cfg(target_os = "linux")]
mod jobs;
#[cfg(unix)]
mod language_servers;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod machines;
mod mcp;
mod mcp_http;
mod mdap;
mod modes;
mod neovim;
mod notebooks;
mod ollama;
mod outcomes;
mod patches;
#[cfg(unix)]
mod permissions;
mod plans;
mod presenting;
#[cfg(unix)]
mod problems;
#[cfg(unix)]
mod processes;
mod providers;
#[cfg(unix)]
mod reach;
mod refusals;
mod requests;
mod review;
mod seen;
mod settings;
#[cfg(unix)]
mod shadow;
mod simulation;
mod spelling;
mod structure;
mod support;
mod tools;
mod transport;
mod trust;
mod vendors;
mod wire;
mod workflows;
mod written_calls;
