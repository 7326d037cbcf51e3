//! The grants that a user gives or takes away with flags such as `--allow-read`.

use serde::{Deserialize, Serialize};
use stockade_types::hosts::HostRule;
use stockade_types::template;

use crate::secret::SecretGrant;

/// A change to an extension's permissions. Paths are in the stored form of [`template`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// Any address, as `--allow-net` grants.
    pub network: bool,
    pub hosts: Vec<HostRule>,
    pub env: Vec<String>,
    pub secrets: Vec<SecretGrant>,
    /// The host's Unix sockets that may be connected to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sockets: Vec<String>,
    /// The ports that the host's loopback may reach.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listen: Vec<u16>,
    /// The paths that stay read-only inside the write grants. Unlike the rest, these restrict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protect: Vec<String>,
}

impl Grants {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether there is any grant besides secrets.
    pub fn has_more_than_secrets(&self) -> bool {
        !Self { secrets: Vec::new(), ..self.clone() }.is_empty()
    }

    /// Whether there is anything besides protections, which only restrict.
    pub fn widens(&self) -> bool {
        !Self { protect: Vec::new(), ..self.clone() }.is_empty()
    }

    pub fn add(&mut self, more: &Self) {
        append_new(&mut self.read, &more.read);
        append_new(&mut self.write, &more.write);
        append_new(&mut self.hosts, &more.hosts);
        append_new(&mut self.env, &more.env);
        append_new(&mut self.secrets, &more.secrets);
        append_new(&mut self.sockets, &more.sockets);
        append_new(&mut self.listen, &more.listen);
        append_new(&mut self.protect, &more.protect);
        self.network |= more.network;
    }

    pub fn remove(&mut self, less: &Self) {
        self.read.retain(|path| !less.read.contains(path));
        self.write.retain(|path| !less.write.contains(path));
        self.hosts.retain(|host| !less.hosts.contains(host));
        self.env.retain(|name| !less.env.contains(name));
        self.secrets.retain(|secret| !less.secrets.contains(secret));
        self.sockets.retain(|path| !less.sockets.contains(path));
        self.listen.retain(|port| !less.listen.contains(port));
        self.protect.retain(|path| !less.protect.contains(path));
        self.network &= !less.network;
    }

    /// The words that would give these grants on the command line.
    pub fn flags(&self) -> Vec<String> {
        let mut words = Vec::new();
        for path in &self.read {
            words.extend(["--allow-read".to_owned(), template::display(path)]);
        }
        for path in &self.write {
            words.extend(["--allow-write".to_owned(), template::display(path)]);
        }
        if self.network {
            words.push("--allow-net".to_owned());
        }
        for host in &self.hosts {
            words.extend(["--allow-host".to_owned(), host.to_string()]);
        }
        for path in &self.sockets {
            words.extend(["--allow-socket".to_owned(), template::display(path)]);
        }
        for port in &self.listen {
            words.extend(["--allow-listen".to_owned(), port.to_string()]);
        }
        for path in &self.protect {
            words.extend(["--protect".to_owned(), template::display(path)]);
        }
        for name in &self.env {
            words.extend(["--allow-env".to_owned(), name.clone()]);
        }
        for secret in &self.secrets {
            words.extend(["--secret".to_owned(), secret.to_string()]);
        }
        words
    }
}

/// Appends the items that the list does not have yet.
pub fn append_new<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
