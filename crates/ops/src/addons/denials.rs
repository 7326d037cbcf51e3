//! What an addon was denied, and whether its grants cover that by now.

use std::path::Path;

use stockade_permissions::Grants;
use stockade_permissions::denial::Denial;
use stockade_policy::config::Explaining;
use stockade_policy::server::ServerEntry;
use stockade_types::hosts::HostRule;

use super::entry::installed_entry;
use crate::context::Ops;
use crate::error::Error;

pub struct Denials {
    /// The denials that the addon's grants still do not cover, the oldest first.
    pub open: Vec<Denial>,
    /// Whether denied paths are being recorded.
    pub observes_paths: bool,
}

pub fn denials(ops: &Ops, name: &str) -> Result<Denials, Error> {
    let config = ops.config()?;
    let server = installed_entry(ops, &config, name)?;
    let mut open = ops.store().denials(&server.name)?;
    open.retain(|denial| !is_covered(ops, &server, &denial.grants));
    Ok(Denials { open, observes_paths: config.explaining(&server) != Explaining::Off })
}

/// Whether the entry has the paths and hosts in `wanted`, by name or within a wider grant.
pub(super) fn is_covered(ops: &Ops, server: &ServerEntry, wanted: &Grants) -> bool {
    let granted = server.grants();
    let expand = |stored: &str| ops.user().expand_path(stored, Path::new("/nowhere"));
    let is_below = |path: &str, folders: &[String]| {
        folders.iter().any(|folder| expand(path).starts_with(expand(folder)))
    };
    let can_write = |path: &String| is_below(path, &granted.write);
    let can_read = |path: &String| is_below(path, &granted.read) || can_write(path);
    !wanted.is_empty()
        && wanted.write.iter().all(can_write)
        && wanted.read.iter().all(can_read)
        && wanted.hosts.iter().all(|host| can_reach(&granted, host))
}

/// `public` counts only for itself, since a name that it seems to cover may lead to a private
/// address.
fn can_reach(granted: &Grants, host: &HostRule) -> bool {
    let covers = |rule: &HostRule| rule == host || *rule != HostRule::Public && rule.covers(host);
    granted.network || granted.hosts.iter().any(covers)
}
