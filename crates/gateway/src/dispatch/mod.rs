//! Sorts a client's messages by era and method. A request for an extension goes to the pipeline.
//! The rest is answered here, from what the catalog knows.

mod changes;
mod completion;
mod listed;
mod lists;
mod missing;
mod owners;
mod receive;
mod resources;
mod search;
mod search_tools;
mod subscriptions;
mod tasks;
mod tidy;
mod tool_list;

pub(crate) use self::changes::keep_watch;
pub(crate) use self::receive::{handle, receive};
