//! Finds a name's real addresses and other records, and caches the addresses briefly.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use simple_dns::TYPE;
use stockade_types::hosts::LOOPBACK;
use tokio::time::timeout;

use crate::name_servers::{Found, NameServers};

const CACHE_LIFETIME: Duration = Duration::from_secs(30);
/// The system's resolver has just asked the same question, so a working server answers at once.
const EXISTENCE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Resolver {
    cache: RefCell<HashMap<String, Resolved>>,
    /// The servers to ask in place of the system's.
    pub(crate) name_servers: Option<NameServers>,
}

struct Resolved {
    time: Instant,
    addresses: Vec<IpAddr>,
}

impl Resolved {
    fn is_fresh(&self) -> bool {
        self.time.elapsed() < CACHE_LIFETIME
    }
}

impl Resolver {
    /// Returns `None` if the name does not resolve.
    pub(crate) async fn resolve(&self, name: &str) -> Option<Vec<IpAddr>> {
        if name.ends_with(".localhost") {
            return Some(LOOPBACK.into());
        }
        if let Some(addresses) = self.cached(name) {
            return if addresses.is_empty() { None } else { Some(addresses) };
        }
        let found = tokio::net::lookup_host((name, 0)).await.ok()?;
        let addresses: Vec<_> = found.map(|address| address.ip().to_canonical()).collect();
        self.remember(name, addresses.clone());
        Some(addresses)
    }

    pub(crate) async fn find_records(&self, name: &str, kind: TYPE) -> Found {
        if name.ends_with(".localhost") {
            return Found::Records(Vec::new());
        }
        match &self.name_servers {
            Some(name_servers) => name_servers.find(name, kind).await,
            None => NameServers::of_system().find(name, kind).await,
        }
    }

    /// Whether a name that does not resolve exists all the same. The system's resolver has no
    /// portable way to say so.
    pub(crate) async fn exists_without_addresses(&self, name: &str) -> bool {
        let found = timeout(EXISTENCE_TIMEOUT, self.find_records(name, TYPE::A)).await;
        found == Ok(Found::Records(Vec::new()))
    }

    pub(crate) fn cached(&self, name: &str) -> Option<Vec<IpAddr>> {
        match self.cache.borrow().get(name) {
            Some(resolved) if resolved.is_fresh() => Some(resolved.addresses.clone()),
            _ => None,
        }
    }

    pub(crate) fn remember(&self, name: &str, addresses: Vec<IpAddr>) {
        let mut cache = self.cache.borrow_mut();
        cache.retain(|_, resolved| resolved.is_fresh());
        cache.insert(name.to_owned(), Resolved { time: Instant::now(), addresses });
    }
}
