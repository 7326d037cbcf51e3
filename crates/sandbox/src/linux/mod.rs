//! Confinement on Linux: Landlock, seccomp and a supervising keeper, with namespaces on top where
//! the machine allows them.
//!
//! A launch goes through `keeper`, `namespaces`, `launch`, `child` and `program`, in that order.
//! `watch` then runs the keeper's event loop until the program ends.

mod allowed_paths;
pub(crate) mod baseline;
pub(crate) mod bubblewrap;
mod bubblewrap_mounts;
mod child;
pub(crate) mod descriptors;
mod duties;
mod event_loop;
mod exec;
pub(crate) mod extras;
pub(crate) mod keeper;
mod launch;
mod limits;
pub(crate) mod namespaces;
pub(crate) mod oracle;
mod privileges;
pub(crate) mod processes;
mod procfs;
mod program;
pub(crate) mod ruleset;
pub(crate) mod seccomp;
pub(crate) mod signals;
mod supervisor;
mod tree;
