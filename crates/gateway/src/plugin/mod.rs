//! Runs a plugin's commands, and fires hooks.

pub(crate) mod hooks;
mod runner;

pub(crate) use self::runner::{Plugin, Turn, withdrawn};
