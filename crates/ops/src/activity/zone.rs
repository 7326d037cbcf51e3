//! Finds the user's time zone, as the C library does.
//!
//! `jiff` can do that too, but only with features that list the system's whole zone database.

use std::path::{Path, PathBuf};

use stockade_activity::Zone;
use stockade_store::file;

use crate::context::Ops;

const SYSTEM_ZONE: &str = "/etc/localtime";
const ZONE_DATABASE: &str = "/usr/share/zoneinfo";
const MAX_ZONE_BYTES: u64 = 1 << 20;

/// UTC if the system names no zone, or one that it does not have.
pub fn local_zone(ops: &Ops) -> Zone {
    let read = |path: &Path| Zone::from_tzif(&file::read(path, MAX_ZONE_BYTES).ok()?);
    let Some(name) = ops.user().variable("TZ").map(|name| name.to_string_lossy()) else {
        return read(Path::new(SYSTEM_ZONE)).unwrap_or(Zone::UTC);
    };
    let name = name.trim_start_matches(':');
    let database = ops.user().variable("TZDIR").map_or(ZONE_DATABASE.into(), PathBuf::from);
    read(&database.join(name)).or_else(|| Zone::from_posix_rule(name)).unwrap_or(Zone::UTC)
}
