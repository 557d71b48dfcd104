//! Drives the built binary with a fake editor and a scripted model.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod actions;
mod agent;
mod cli;
mod edit_mode;
mod edits;
mod files;
mod neovim;
mod review;
mod settings;
mod structure;
mod support;
mod tools;
mod transport;
mod wire;
