//! The permission model. Every default in this file allows nothing.

use stockade_types::hosts::HostRule;
use stockade_types::{ByteSize, template};

use crate::exec::Exec;
use crate::grants::{Grants, append_new};

/// In a list of paths: everything but the guarded paths.
pub const WHOLE_DISK: &str = "/";

/// All that one confined extension may do, besides using its own code, HOME and TMPDIR.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Permissions {
    /// The paths that it may only read, in the stored form of [`template`].
    pub read: Vec<String>,
    /// The paths that it may read and write.
    pub write: Vec<String>,
    /// The paths that stay read-only inside `write`. A relative path applies in each write grant.
    pub protect: Vec<String>,
    pub network: Network,
    /// The host's Unix sockets that it may connect to, in stored form.
    pub sockets: Vec<String>,
    /// The TCP ports on which the host's loopback reaches it.
    pub listen: Vec<u16>,
    pub variables: Variables,
    pub exec: Exec,
    /// Whether the kernel holds it to `exec`, which otherwise is only declared.
    pub enforce_exec: bool,
    /// The limit for each of its processes.
    pub memory: Option<ByteSize>,
    /// The limit for all of its processes together.
    pub total_memory: Option<ByteSize>,
    /// The most processes and threads that it may have. With `None`, the sandbox's default holds.
    pub processes: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    None,
    Hosts(Vec<HostRule>),
    /// Any address, this machine's and the local network's included.
    Any,
}

/// Which of the user's variables an extension gets, besides the few that every program needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Variables {
    Named(Vec<String>),
    All,
}

/// Whether an extension runs in the sandbox. This has no default: running without one is a choice.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "a launch has one, and it is nearly always confined")]
pub enum Isolation {
    Confined(Permissions),
    Unconfined,
}

impl Permissions {
    /// Applies grants from the command line. A secret's host is granted along with the secret.
    pub fn add(&mut self, grants: &Grants) {
        append_new(&mut self.read, &grants.read);
        append_new(&mut self.write, &grants.write);
        append_new(&mut self.protect, &grants.protect);
        append_new(&mut self.sockets, &grants.sockets);
        append_new(&mut self.listen, &grants.listen);
        if let Variables::Named(names) = &mut self.variables {
            append_new(names, &grants.env);
        }
        if grants.network {
            self.network = Network::Any;
        }
        let bound_hosts = grants.secrets.iter().filter_map(|secret| secret.host.as_ref());
        for host in grants.hosts.iter().chain(bound_hosts) {
            self.network.add(host);
        }
    }

    /// Takes grants away. A path or a host that a wider grant covers stays within reach.
    pub fn remove(&mut self, grants: &Grants) {
        self.read.retain(|path| !grants.read.contains(path));
        self.write.retain(|path| !grants.write.contains(path));
        self.protect.retain(|path| !grants.protect.contains(path));
        self.sockets.retain(|path| !grants.sockets.contains(path));
        self.listen.retain(|port| !grants.listen.contains(port));
        if let Variables::Named(names) = &mut self.variables {
            names.retain(|name| !grants.env.contains(name));
        }
        match &mut self.network {
            Network::Any if grants.network => self.network = Network::None,
            Network::Hosts(hosts) => hosts.retain(|host| !grants.hosts.contains(host)),
            Network::Any | Network::None => {}
        }
    }

    /// The flags' form of all that a flag can give.
    pub fn to_grants(&self) -> Grants {
        Grants {
            read: self.read.clone(),
            write: self.write.clone(),
            network: self.network == Network::Any,
            hosts: self.network.hosts().to_vec(),
            env: self.variables.names().to_vec(),
            secrets: Vec::new(),
            sockets: self.sockets.clone(),
            listen: self.listen.clone(),
            protect: self.protect.clone(),
        }
    }

    /// Every granted path, readable or writable.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.read.iter().chain(&self.write)
    }

    pub fn uses_workspace(&self) -> bool {
        let mut paths = self.paths().chain(&self.sockets).chain(&self.protect);
        paths.any(|path| template::uses_workspace(path))
    }
}

impl Network {
    /// The hosts that are granted by name. There are none under [`Network::Any`].
    pub fn hosts(&self) -> &[HostRule] {
        match self {
            Self::Hosts(hosts) => hosts,
            Self::None | Self::Any => &[],
        }
    }

    /// Whether no connection at all is allowed. An empty list of hosts allows none.
    pub fn is_closed(&self) -> bool {
        *self != Self::Any && self.hosts().is_empty()
    }

    pub fn covers(&self, wanted: &HostRule) -> bool {
        *self == Self::Any || self.hosts().iter().any(|granted| granted.covers(wanted))
    }

    /// Whether a port on this machine, or on its local network, can be reached. A granted name
    /// leads there only if the private address is granted too.
    pub fn reaches_private_addresses(&self) -> bool {
        *self == Self::Any || self.hosts().iter().any(|host| !HostRule::Public.covers(host))
    }

    fn add(&mut self, host: &HostRule) {
        match self {
            Self::None => *self = Self::Hosts(vec![host.clone()]),
            Self::Hosts(hosts) if !hosts.contains(host) => hosts.push(host.clone()),
            Self::Hosts(_) | Self::Any => {}
        }
    }
}

impl Variables {
    /// The variables that are granted by name. There are none under [`Variables::All`].
    pub fn names(&self) -> &[String] {
        match self {
            Self::Named(names) => names,
            Self::All => &[],
        }
    }
}

impl Default for Variables {
    fn default() -> Self {
        Self::Named(Vec::new())
    }
}

impl Isolation {
    /// `None` for an extension that is not confined, and so may do all that the user can.
    pub fn permissions(&self) -> Option<&Permissions> {
        match self {
            Self::Confined(permissions) => Some(permissions),
            Self::Unconfined => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_allows_nothing() {
        let closed = Permissions::default();
        assert!(closed.to_grants().is_empty());
        assert!(closed.network.is_closed() && !closed.network.covers(&HostRule::Public));
        assert_ne!(closed.variables, Variables::All);
        assert!(!closed.exec.allows_any());
    }

    #[test]
    fn a_bound_secret_brings_its_host_and_a_host_narrows_nothing() {
        let secret = "KEY@api.example.org".parse().unwrap();
        let grants = Grants { secrets: vec![secret], ..Grants::default() };
        let mut permissions = Permissions::default();
        permissions.add(&grants);
        assert_eq!(permissions.network, Network::Hosts(vec!["api.example.org".parse().unwrap()]));

        let mut open = Permissions { network: Network::Any, ..Permissions::default() };
        open.add(&grants);
        assert_eq!(open.network, Network::Any);
    }
}
