//! The time limits that a manifest, an entry or the `[gateway]` table may set.

use serde::Serialize;
use stockade_document::{Problem, Table};

/// A year. A longer timeout could overflow a timer, and is surely a mistake.
const MAX_TIMEOUT_SECS: u64 = 366 * 24 * 60 * 60;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Timeouts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timeout_secs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_timeout_secs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout_secs: Option<u64>,
}

impl Timeouts {
    pub fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        let seconds = |seconds: &u64| match seconds {
            1..=MAX_TIMEOUT_SECS => Ok(()),
            _ => Err(Problem::new(format!("must be from 1 to {MAX_TIMEOUT_SECS} seconds"))),
        };
        Ok(Self {
            start_timeout_secs: table.checked("start_timeout_secs", seconds)?,
            call_timeout_secs: table.checked("call_timeout_secs", seconds)?,
            idle_timeout_secs: table.checked("idle_timeout_secs", seconds)?,
        })
    }
}
