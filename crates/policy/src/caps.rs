//! The keys of `[addons]` about sockets, ports, protected paths and a tree's limits.

use serde::Serialize;
use stockade_document::{Problem, Table};
use stockade_permissions::limits::{self, DEFAULT_PROCESSES, lower};
use stockade_permissions::{Permissions, append_new, listen, protect, socket};
use stockade_types::{ByteSize, template};

/// What an extension may be granted on this machine. [`crate::addon_policy::AddonPolicy`] says what
/// holds while a list is absent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LocalReach {
    /// Each is a socket, or a folder that stands for the sockets below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_sockets: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_listen: Option<Vec<u16>>,
}

/// What is imposed on every extension. It narrows a launch, and refuses none that is confined.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Restrictions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protect: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_total_memory: Option<ByteSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_processes: Option<u32>,
}

impl LocalReach {
    pub const UNSET: Self = Self { allowed_sockets: None, allowed_listen: None };

    pub(crate) fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        let sockets = |paths: &Vec<String>| check_allowed_sockets(paths);
        Ok(Self {
            allowed_sockets: table.checked("allowed_sockets", sockets)?,
            allowed_listen: listen::read_ports(table, "allowed_listen")?,
        })
    }
}

fn check_allowed_sockets(paths: &[String]) -> Result<(), Problem> {
    socket::check_paths(paths)?;
    match paths.iter().find(|path| template::uses_workspace(path)) {
        Some(path) => Err(Problem::new(format!("`{path}` could be made to mean any folder"))
            .with_hint("start it with / or ~/")),
        None => Ok(()),
    }
}

impl Restrictions {
    pub const NONE: Self =
        Self { protect: Vec::new(), max_total_memory: None, max_processes: None };

    pub(crate) fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        let paths = |paths: &Vec<String>| protect::check_paths(paths);
        Ok(Self {
            protect: table.checked("protect", paths)?.unwrap_or_default(),
            max_total_memory: limits::read_total_memory(table, "max_total_memory")?,
            max_processes: limits::read_processes(table, "max_processes")?,
        })
    }

    pub(crate) fn tighten(&mut self, other: &Self) {
        append_new(&mut self.protect, &other.protect);
        self.max_total_memory = lower(self.max_total_memory, other.max_total_memory);
        self.max_processes = lower(self.max_processes, other.max_processes);
    }

    pub(crate) fn impose_on(&self, permissions: &mut Permissions) {
        if !permissions.write.is_empty() {
            append_new(&mut permissions.protect, &self.protect);
        }
        permissions.total_memory = lower(permissions.total_memory, self.max_total_memory);
        // A cap above the default must not raise the limit of an extension that sets none.
        if let Some(cap) = self.max_processes
            && cap < permissions.processes.unwrap_or(DEFAULT_PROCESSES)
        {
            permissions.processes = Some(cap);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_lowers_a_limit_and_never_raises_one() {
        for (own, cap, in_force) in [
            (None, 64, Some(64)),
            (Some(512), 64, Some(64)),
            (Some(32), 64, Some(32)),
            (None, DEFAULT_PROCESSES + 1, None),
        ] {
            let mut permissions = Permissions { processes: own, ..Permissions::default() };
            let restrictions = Restrictions { max_processes: Some(cap), ..Restrictions::NONE };
            restrictions.impose_on(&mut permissions);
            assert_eq!(permissions.processes, in_force);
        }
    }
}
