//! Whose doing a record is.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use serde::Serialize;

use super::event::{Dated, Event, members};
use crate::sessions;

/// The client that Stockade's own commands are recorded as.
pub const OWN_CLIENT: &str = "stockade";

/// The members `client`, `session` and `workspace`, which follow a record's own. They are
/// serialised once, since many records share them.
#[derive(Debug, Clone)]
pub struct Identity(Arc<str>);

#[derive(Serialize)]
struct Members<'a> {
    client: Option<&'a str>,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct Place<'a> {
    session: &'a str,
    workspace: &'a str,
}

impl Identity {
    /// `client` is `None` until the client has said its name.
    pub fn new(client: Option<&str>, session: &str, workspace: &Path) -> Self {
        let place = Place { session, workspace: &workspace.to_string_lossy() };
        Self(members(&Members { client, place }).into())
    }

    /// For an event of this process, which is a command of Stockade's and a session of its own.
    pub(super) fn of_command(event: &impl Event, workspace: &Path) -> Self {
        static SESSION: OnceLock<String> = OnceLock::new();
        let session = SESSION.get_or_init(sessions::new_id);
        if !event.names_a_client() {
            return Self::new(Some(OWN_CLIENT), session, workspace);
        }
        Self(members(&Place { session, workspace: &workspace.to_string_lossy() }).into())
    }
}

/// A record, and whose doing it is.
pub(crate) struct Attributed<R>(pub(crate) R, pub(crate) Identity);

impl<R: Dated> Dated for Attributed<R> {
    fn time(&self) -> SystemTime {
        self.0.time()
    }

    fn write_members(&self, out: &mut Vec<u8>) {
        let Self(record, Identity(members)) = self;
        record.write_members(out);
        out.push(b',');
        out.extend_from_slice(members.as_bytes());
    }
}
