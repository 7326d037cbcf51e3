//! Has an addon's paths watched for as long as a command runs, and follows its denials.

use std::time::Duration;

use stockade_permissions::denial::Denial;
use stockade_store::file::Follower;
use stockade_store::{HeldMarker, WatchMarker};

use super::entry::installed_entry;
use crate::context::Ops;
use crate::error::Error;
use crate::gateway::{Connection, Scope};

/// A gateway that looks at the marker has a lock on it for an instant.
const HOLD_RETRY_PAUSE: Duration = Duration::from_millis(1);

/// Gateways watch the addon from its next call until this is dropped.
pub struct Watch {
    name: String,
    marker: WatchMarker,
    /// `None` while another command holds the marker, which serves this one as well.
    held: Option<HeldMarker>,
    log: Follower,
}

impl Watch {
    pub fn begin(ops: &Ops, name: &str) -> Result<Self, Error> {
        let server = installed_entry(ops, &ops.config()?, name)?;
        let mut log = Follower::new(&ops.store().denial_log(&server.name).current);
        // Only what comes from now on is news.
        log.new_lines()?;
        let marker = ops.store().watch_marker(&server.name);
        let mut held = marker.try_hold()?;
        while held.is_none() && !marker.is_held() {
            ops.check_interrupted()?;
            std::thread::sleep(HOLD_RETRY_PAUSE);
            held = marker.try_hold()?;
        }
        Ok(Self { name: name.to_owned(), marker, held, log })
    }

    /// Starts the addon and stops it again, so that what its start is denied is seen without a client.
    pub fn start_once(&self, ops: &Ops) -> Result<(), Error> {
        Connection::open(ops, Scope { only: Some(self.name.clone()), ..Scope::default() })?.start()
    }

    /// The denials that any gateway has logged since the last call.
    pub fn new_denials(&mut self) -> Result<Vec<Denial>, Error> {
        if self.held.is_none() {
            self.held = self.marker.try_hold()?;
        }
        let lines = self.log.new_lines()?;
        Ok(lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }
}
