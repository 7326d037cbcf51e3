//! Finds a name's real addresses with the system's resolver, and caches them briefly.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use stockade_types::hosts::LOOPBACK;

const CACHE_LIFETIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Resolver {
    cache: RefCell<HashMap<String, Resolved>>,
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
            return Some(addresses);
        }
        let found = tokio::net::lookup_host((name, 0)).await.ok()?;
        let addresses: Vec<_> = found.map(|address| address.ip().to_canonical()).collect();
        self.remember(name, addresses.clone());
        Some(addresses)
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
