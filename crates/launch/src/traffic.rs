//! The hosts that one running process reaches, on their way from its relay to its owner.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

use serde::Serialize;
use stockade_sandbox::{Confinement, Network, Support};

/// How many hosts are held until the owner takes them.
const MAX_UNTAKEN_HOSTS: usize = 1000;

/// How much Stockade sees of where a process connects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HostsSeen {
    /// It has no network, or Stockade makes its connections.
    #[default]
    All,
    /// It has the whole network, and the keeper sees the address of each new TCP connection.
    Addresses,
    None,
}

impl HostsSeen {
    pub(crate) fn of(confinement: Option<&Confinement>, support: Support) -> Self {
        match confinement {
            Some(confinement) if confinement.network != Network::Full => Self::All,
            Some(confinement)
                if confinement.reports_denials && support.keeper_makes_every_connection() =>
            {
                Self::Addresses
            }
            _ => Self::None,
        }
    }
}

/// Clones share the hosts.
#[derive(Clone, Default)]
pub struct Traffic {
    pub hosts_seen: HostsSeen,
    news: Arc<Mutex<News>>,
}

/// The hosts that were reached since the last time.
#[derive(Default)]
pub struct ReachedHosts {
    pub hosts: BTreeSet<String>,
    /// How often a host was reached that there was no room for.
    pub left_out: u64,
}

#[derive(Default)]
struct News {
    reached: ReachedHosts,
    is_untaken: bool,
    owner: Option<Waker>,
}

impl Traffic {
    pub(crate) fn new(hosts_seen: HostsSeen) -> Self {
        Self { hosts_seen, news: Arc::default() }
    }

    pub fn note_reached(&self, host: &str) {
        let mut news = self.lock();
        if news.reached.hosts.contains(host) {
            return;
        }
        if news.reached.hosts.len() < MAX_UNTAKEN_HOSTS {
            news.reached.hosts.insert(host.to_owned());
        } else {
            news.reached.left_out += 1;
        }
        drop(news);
        self.wake_owner();
    }

    /// Ends [`Self::wait`], as a new host or a new denial does.
    pub(crate) fn wake_owner(&self) {
        let mut news = self.lock();
        news.is_untaken = true;
        if let Some(owner) = news.owner.take() {
            owner.wake();
        }
    }

    /// Returns once a host was reached or something was denied, since the last [`Self::take`].
    pub async fn wait(&self) {
        poll_fn(|context| {
            let mut news = self.lock();
            if news.is_untaken {
                return Poll::Ready(());
            }
            news.owner = Some(context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    pub fn take(&self) -> ReachedHosts {
        let mut news = self.lock();
        news.is_untaken = false;
        std::mem::take(&mut news.reached)
    }

    fn lock(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
