//! Confinement on macOS: `sandbox-exec`, under a keeper that ends the program's process group.

pub(crate) mod baseline;
pub(crate) mod extras;
pub(crate) mod keeper;
pub(crate) mod oracle;
pub(crate) mod processes;
pub(crate) mod signals;
