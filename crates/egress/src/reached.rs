//! Tells the relay's owner which hosts the program reaches.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use stockade_types::hosts::{Host, HostRule};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::destination::Destination;

const MAX_LOOKUPS: usize = 256;

/// Takes a host as a grant would name it. It is called for each write, so it has to be quick.
pub type OnReached = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Reached {
    pub(crate) tell: Option<OnReached>,
    /// The latest names whose real addresses the program was told, the newest first.
    lookups: RefCell<VecDeque<(String, Vec<IpAddr>)>>,
}

impl Reached {
    pub(crate) fn remember_lookup(&self, name: &str, addresses: &[IpAddr]) {
        let mut lookups = self.lookups.borrow_mut();
        lookups.retain(|(known, _)| known != name);
        lookups.truncate(MAX_LOOKUPS - 1);
        lookups.push_front((name.to_owned(), addresses.to_vec()));
    }

    /// Tells of a connection, and returns the host that it was told as.
    pub(crate) fn note(&self, destination: &Destination, presented: Option<&str>) -> String {
        let name = match destination.host {
            Host::Address(address) => self.name_of(address, presented),
            _ => None,
        };
        let host = name.map_or_else(|| destination.host.clone(), Host::Name);
        let host = HostRule::At(host, destination.port).to_string();
        if let Some(tell) = &self.tell {
            tell(&host);
        }
        host
    }

    /// Many names can share an address. The program may present any name that it likes, so that one
    /// counts only if it led to this address.
    fn name_of(&self, address: IpAddr, presented: Option<&str>) -> Option<String> {
        let lookups = self.lookups.borrow();
        let names =
            || lookups.iter().filter(|(_, told)| told.contains(&address)).map(|(name, _)| name);
        names().find(|name| Some(name.as_str()) == presented).or_else(|| names().next()).cloned()
    }

    /// Tells of the host again whenever something is sent to it, since a connection may be kept for long.
    pub(crate) fn watch<S>(&self, host: String, server: S) -> Watched<S> {
        Watched { server, host, tell: self.tell.clone() }
    }
}

pub(crate) struct Watched<S> {
    server: S,
    host: String,
    tell: Option<OnReached>,
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.server).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.server).poll_write(context, bytes);
        if let Some(tell) = &self.tell {
            tell(&self.host);
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.server).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.server).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_told_as_a_name_only_if_that_name_led_there() {
        let reached = Reached::default();
        let [shared, other] = ["192.0.2.1", "192.0.2.2"].map(|text| text.parse().unwrap());
        reached.remember_lookup("a.example", &[shared]);
        reached.remember_lookup("b.example", &[shared]);
        let told = |address, presented| {
            reached.note(&Destination { host: Host::Address(address), port: 80 }, presented)
        };
        assert_eq!(told(shared, Some("a.example")), "a.example:80");
        assert_eq!(told(shared, Some("made-up.example")), "b.example:80");
        assert_eq!(told(shared, None), "b.example:80");
        assert_eq!(told(other, Some("a.example")), "192.0.2.2:80");
    }
}
