//! Runs a call that the pipeline has allowed: on an addon, on a plugin or on the console.

pub(crate) mod addon;
pub(crate) mod console;
pub(crate) mod plugin;
