//! Turns the servers that clients already have into confined addons.

mod discover;
mod locks;
mod observer;
mod operation;
mod report;
mod rewrite;
mod server;

pub use self::discover::Request;
pub use self::locks::{LockChange, ProjectAdvice};
pub use self::observer::{Login, Observer};
pub use self::operation::{Import, preview};
pub use self::report::{ListedServer, Moving, Report, Staying};
