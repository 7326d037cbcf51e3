//! Answers one keeper's requests, and starts a task for each connection and DNS socket.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::sync::Once;
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::{getsockname, sockopt};
use stockade_sandbox::{Channel, KeeperRequest, OwnLoopback};
use stockade_types::hosts::Host;
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::client::Client;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::refused::Refused;
use crate::router::Route;
use crate::shared::Shared;
use crate::stream::register_for_readiness;
use crate::{connection, dns, front_connection};

/// The limit on open connections and DNS sockets together. Each takes descriptors from Stockade's
/// process, which serves other programs too.
const MAX_CONNECTIONS: usize = 512;
const WANTED_DESCRIPTORS: u64 = 32 * 1024;
const LOOPBACK_TIMEOUT: Duration = Duration::from_secs(2);
/// The time for passing on what a program sent just before it ended.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);

/// Serves the keeper on `channel` until the keeper is gone.
pub(crate) async fn run(shared: Shared, mut channel: Channel) {
    let own_loopback = channel.own_loopback.take();
    let mut service = Service { shared: Rc::new(shared), listener: None, tasks: JoinSet::new() };
    // Serving always ends with an error, normally because the keeper has closed the channel.
    let _ = service.serve(channel, own_loopback).await;
    let _ = timeout(DRAIN_TIMEOUT, service.tasks.join_all()).await;
}

struct Service {
    shared: Rc<Shared>,
    /// The loopback listener that the program's sockets are connected to, once there is a socket.
    listener: Option<TcpListener>,
    /// The open connections and DNS sockets. An error ends only the task that it happens in.
    tasks: JoinSet<io::Result<()>>,
}

impl Service {
    async fn serve(&mut self, channel: Channel, loopback: Option<OwnLoopback>) -> io::Result<()> {
        // Dropping this set ends the resolver, which never ends by itself.
        let mut resolver_task = JoinSet::new();
        if let Some(OwnLoopback { relay, resolver }) = loopback {
            relay.set_nonblocking(true)?;
            self.listener = Some(TcpListener::from_std(relay)?);
            resolver_task.spawn_local(dns::udp::serve(Rc::clone(&self.shared), resolver));
        }
        let readiness = register_for_readiness(channel.as_fd().try_clone_to_owned()?)?;
        let front_listener = match &self.shared.front {
            Some(front) => Some(front.async_listener()?),
            None => None,
        };
        loop {
            self.reap_finished_tasks();
            tokio::select! {
                received = readiness.async_io(Interest::READABLE, || channel.receive()) => {
                    let (request, socket) = received?;
                    let needs_answer = !matches!(request, KeeperRequest::Connecting(_));
                    let result = self.handle(request, socket).await;
                    if needs_answer {
                        channel.answer(result.map_err(|error| to_errno(&error)))?;
                    }
                }
                Some(stream) = accept_if_listening(front_listener.as_ref()) => {
                    self.start_front_connection(stream);
                }
            }
        }
    }

    async fn handle(&mut self, request: KeeperRequest, socket: Option<OwnedFd>) -> io::Result<()> {
        self.reap_finished_tasks();
        match request {
            KeeperRequest::Denied(denial) => {
                self.shared.router.report(Refused::Path(denial));
                Ok(())
            }
            KeeperRequest::SocketDenied(denial) => {
                self.shared.router.report(Refused::Socket(denial));
                Ok(())
            }
            KeeperRequest::Connecting(address) => {
                let host = Host::Address(address.ip().to_canonical());
                self.shared.router.note_reached(&Destination { host, port: address.port() }, None);
                Ok(())
            }
            KeeperRequest::Lookup => self.start_dns(socket),
            KeeperRequest::Connect(address) => self.start_connection(address, socket).await,
        }
    }

    fn start_dns(&mut self, socket: Option<OwnedFd>) -> io::Result<()> {
        let socket = self.admit(socket)?;
        let shared = Rc::clone(&self.shared);
        self.tasks.spawn_local(async move { dns::serve_datagrams(&shared.router, socket).await });
        Ok(())
    }

    async fn start_connection(
        &mut self,
        address: SocketAddr,
        socket: Option<OwnedFd>,
    ) -> io::Result<()> {
        let shared = Rc::clone(&self.shared);
        let route = shared.router.route(address).map_err(|reason| shared.router.refuse(reason))?;
        let socket = self.admit(socket)?;
        let stream = self.connect_to_self(&socket).await?;
        self.tasks.spawn_local(async move {
            match route {
                Route::Dns => dns::serve_stream(&shared.router, stream).await,
                Route::To(destination) => {
                    connection::relay(&shared, Client::new(stream), &destination).await;
                    Ok(())
                }
            }
        });
        Ok(())
    }

    fn start_front_connection(&mut self, stream: TcpStream) {
        if self.tasks.len() < MAX_CONNECTIONS {
            let shared = Rc::clone(&self.shared);
            self.tasks.spawn_local(async move { front_connection::serve(&shared, stream).await });
        }
    }

    fn reap_finished_tasks(&mut self) {
        while self.tasks.try_join_next().is_some() {}
    }

    /// Returns the socket if there is room for another task. The keeper sends no socket for a
    /// program that has no network.
    fn admit(&self, socket: Option<OwnedFd>) -> Result<OwnedFd, Errno> {
        let socket = socket.ok_or(Errno::ACCESS)?;
        if self.tasks.len() >= MAX_CONNECTIONS {
            let failure = Failure::TooManyConnections(MAX_CONNECTIONS);
            self.shared.router.report_failure("a further host", &failure);
            return Err(Errno::MFILE);
        }
        Ok(socket)
    }

    /// Connects the program's socket to this process, and returns this process's end.
    async fn connect_to_self(&mut self, socket: &OwnedFd) -> io::Result<TcpStream> {
        static RAISE_LIMIT: Once = Once::new();
        RAISE_LIMIT.call_once(|| stockade_sandbox::raise_descriptor_limit(WANTED_DESCRIPTORS));
        let listener = match &mut self.listener {
            Some(listener) => listener,
            unopened @ None => {
                let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
                unopened.insert(TcpListener::bind(address).await?)
            }
        };
        let mut address = listener.local_addr()?;
        // Only an IPv6 socket has this option, and such a socket needs the mapped address.
        if sockopt::ipv6_v6only(socket).is_ok() {
            // A socket that is bound already keeps its setting.
            let _ = sockopt::set_ipv6_v6only(socket, false);
            address.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into());
        }
        match rustix::net::connect(socket, &address) {
            Ok(()) | Err(Errno::INPROGRESS) => {}
            Err(errno) => return Err(errno.into()),
        }
        let mut peer = SocketAddr::try_from(getsockname(socket)?)?;
        peer.set_ip(peer.ip().to_canonical());
        let accepted = timeout(LOOPBACK_TIMEOUT, accept_from(listener, peer)).await;
        accepted.map_err(|_| ErrorKind::TimedOut)?
    }
}

/// Accepts only the connection from `expected_peer`. Any local process can connect to the
/// listener, and no other process may use this program's keys.
async fn accept_from(listener: &TcpListener, expected_peer: SocketAddr) -> io::Result<TcpStream> {
    loop {
        let (stream, peer) = listener.accept().await?;
        if peer == expected_peer {
            stream.set_nodelay(true)?;
            return Ok(stream);
        }
    }
}

async fn accept_if_listening(listener: Option<&TcpListener>) -> Option<TcpStream> {
    let (stream, _) = listener?.accept().await.ok()?;
    Some(stream)
}

fn to_errno(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::NETDOWN)
}
