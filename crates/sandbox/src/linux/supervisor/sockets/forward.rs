//! Carries connections from a granted port on the host's loopback to the tree's own loopback.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketFlags, SocketType, bind, socket_with, sockopt};

use super::background;
use crate::linux::namespaces::Host;

const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
/// The host's port is closed within about this time of the program closing its own.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The ports that are open on the host, each with the time at which the program last asked for it.
#[derive(Clone, Default)]
pub(super) struct ForwardedPorts(Arc<Mutex<BTreeMap<u16, Instant>>>);

impl ForwardedPorts {
    /// Opens the port on the host, unless it is open. Fails as `bind` does if the port is taken.
    pub(super) fn open(&self, port: u16, host: &Host) -> Result<()> {
        let mut ports = self.lock();
        if !ports.contains_key(&port) {
            let listeners = host.listen(port)?;
            let this = self.clone();
            background::spawn(move || this.serve(port, listeners))?;
        }
        ports.insert(port, Instant::now());
        Ok(())
    }

    /// Forwards connections for as long as the program listens.
    fn serve(&self, port: u16, listeners: Vec<TcpListener>) {
        let timeout = Timespec::try_from(CHECK_INTERVAL).ok();
        for listener in &listeners {
            // A connection can be withdrawn between `poll` and `accept`.
            let _ = listener.set_nonblocking(true);
        }
        loop {
            let mut polled: Vec<_> =
                listeners.iter().map(|listener| PollFd::new(listener, PollFlags::IN)).collect();
            // After an error the loop simply looks at the listeners sooner.
            let _ = poll(&mut polled, timeout.as_ref());
            for listener in &listeners {
                if let Ok((outside, _)) = listener.accept() {
                    // A connection for which there is no thread is closed.
                    let _ = background::spawn(move || _ = forward(outside, port));
                }
            }
            let mut ports = self.lock();
            let is_new = ports.get(&port).is_some_and(|asked| asked.elapsed() < CHECK_INTERVAL);
            if !is_new && !is_port_in_use(port) {
                drop(listeners);
                ports.remove(&port);
                return;
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u16, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns whether a socket in the keeper's network listens on this TCP port, or may be about to.
pub(super) fn is_port_in_use(port: u16) -> bool {
    let any_addresses = [
        (AddressFamily::INET, SocketAddr::from((Ipv4Addr::UNSPECIFIED, port))),
        (AddressFamily::INET6, SocketAddr::from((Ipv6Addr::UNSPECIFIED, port))),
    ];
    any_addresses.into_iter().any(|(family, address)| {
        let try_to_bind = || {
            let probe = socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
            sockopt::set_socket_reuseaddr(&probe, true)?;
            bind(&probe, &address)
        };
        try_to_bind() == Err(Errno::ADDRINUSE)
    })
}

fn forward(outside: TcpStream, port: u16) -> io::Result<()> {
    let inside = TcpStream::connect(&LOOPBACK.map(|address| SocketAddr::new(address, port))[..])?;
    outside.set_nodelay(true)?;
    inside.set_nodelay(true)?;
    let (from_inside, to_outside) = (inside.try_clone()?, outside.try_clone()?);
    background::spawn(move || copy(&from_inside, &to_outside))?;
    copy(&outside, &inside);
    Ok(())
}

/// Copies one direction of a connection to its end, and passes that end on.
fn copy(mut from: &TcpStream, mut to: &TcpStream) {
    let how = match io::copy(&mut from, &mut to) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Shutdown::Both,
        _ => Shutdown::Write,
    };
    // The other side may be gone already.
    let _ = to.shutdown(how);
}
