//! Shows the sandbox at work. The canary makes each attempt through the real gateway twice:
//! confined, and then unconfined, which shows that nothing else stood in its way.
//!
//! The canary is the running binary, whose `canary` command has to call [`serve`], and with
//! `--linger` has to call [`linger`].

mod attempts;
mod fixtures;
mod server;

pub use self::attempts::{Attempt, run};
pub use self::server::{linger, serve};
