//! Confinement on Linux: Landlock, seccomp and a supervising keeper. Namespaces are used only
//! where the kernel has no Landlock.
//!
//! A launch goes through `keeper`, `child` and `program`, in that order. `watch` then runs the
//! keeper's event loop until the program ends.

mod allowed_paths;
pub(crate) mod baseline;
pub(crate) mod bubblewrap;
mod child;
mod descriptors;
mod exec;
pub(crate) mod extras;
pub(crate) mod keeper;
mod mounts;
pub(crate) mod oracle;
mod privileges;
mod procfs;
mod program;
pub(crate) mod ruleset;
pub(crate) mod seccomp;
pub(crate) mod signals;
mod supervisor;
mod tree;
mod watch;
