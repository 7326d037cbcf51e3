//! `sandbox-exec`, under a keeper that ends the program's process group.

pub(crate) mod baseline;
pub(crate) mod extras;
pub(crate) mod keeper;
pub(crate) mod oracle;
pub(crate) mod signals;
pub(crate) mod support;

use rustix::net::{RecvFlags, SendFlags};

/// macOS has neither flag. Rust ignores SIGPIPE, and the keeper marks what it receives.
pub(crate) const NO_SIGNAL: SendFlags = SendFlags::empty();
pub(crate) const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
