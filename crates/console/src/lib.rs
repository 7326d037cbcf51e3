//! Holds locked files, and answers agents' questions about the files once a person has approved.
//!
//! An agent is told nothing but the types in [`protocol`] and a [`Code`]. The person is shown a
//! [`Ticket`].
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod agent;
pub mod approval;
mod budget;
mod client;
mod code;
mod console;
mod decision;
mod error;
mod event;
mod hidepid;
mod oracle;
mod plan;
pub mod protocol;
mod random;
mod repeat;
mod requester;
mod run;
mod seal;
mod server;
mod shared;
mod socket;
mod source;
mod state;
mod ticket;
mod timed_run;

pub use client::Client;
pub use code::Code;
pub use console::Console;
pub use error::Error;
pub use event::{Event, OwnersAnswer};
pub use hidepid::is_proc_hidden;
pub use requester::Requester;
pub use server::Listening;
pub use socket::socket_path;
pub use source::{FetchError, hash_of};
pub use stockade_store::audit::console::Decider;
pub use ticket::{FileState, Plan, Question, Terms, Ticket, Verdict};

#[cfg(test)]
mod tests {
    use std::fmt::{Debug, Display};

    use static_assertions::assert_not_impl_any;

    use crate::approval::{Approver, EncryptedKey};
    use crate::seal::OneUseKey;
    use crate::shared::Shared;
    use crate::source::Snapshot;
    use crate::state::{Handle, PlanRecord, Stage, State};
    use crate::{Console, Event, Verdict};

    /// Each of these types holds typed values, a private key, or content from a locked file.
    /// `Zeroizing` would print what it wraps.
    #[test]
    fn no_type_prints_a_secret() {
        assert_not_impl_any!(Approver: Debug, Display);
        assert_not_impl_any!(Console: Debug, Display);
        assert_not_impl_any!(Event: Debug, Display);
        assert_not_impl_any!(Handle: Debug, Display);
        assert_not_impl_any!(EncryptedKey: Debug, Display);
        assert_not_impl_any!(OneUseKey: Debug, Display);
        assert_not_impl_any!(PlanRecord: Debug, Display);
        assert_not_impl_any!(Shared: Debug, Display);
        assert_not_impl_any!(Snapshot: Debug, Display);
        assert_not_impl_any!(Stage: Debug, Display);
        assert_not_impl_any!(State: Debug, Display);
        assert_not_impl_any!(Verdict: Debug, Display);
    }
}
