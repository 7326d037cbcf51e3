//! Answers the calls that the seccomp filter hands to the keeper.
//!
//! The keeper never lets a call proceed because of a check on arguments in memory, since another
//! thread could change the arguments after the check. Instead the keeper copies the arguments,
//! opens the file once, checks the descriptor, and performs the call on that descriptor.

mod caller;
mod change;
mod context;
mod decide;
mod listener;
mod observer;
mod owner;
mod path_use;
mod process_files;
mod request;
mod sockets;
mod terminal;

pub(super) use self::decide::Supervisor;
pub(super) use self::listener::Listener;
pub(super) use self::owner::Owner;
