//! Who asked, and the way back to them.

mod all;
mod caller;
mod client_task;
mod legacy_question;
mod listener;
mod profile;
mod state;
mod tasks;
mod waiting;

pub(crate) use self::all::Clients;
pub(crate) use self::caller::{Caller, OpenRequest};
pub(crate) use self::client_task::ClientTask;
pub(crate) use self::legacy_question::question_for_legacy;
pub(crate) use self::listener::{List, Listener, Stamps, Subscription};
pub(crate) use self::profile::Profile;
pub(crate) use self::state::{Client, ClientId};
pub(crate) use self::tasks::Tasks;
