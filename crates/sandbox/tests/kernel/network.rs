//! What a confined program can do with sockets.

use std::net::{SocketAddr, TcpListener};
use std::os::unix::net::UnixDatagram;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use libc::*;
use rustix::io::Errno;
use rustix::net::sockopt::set_socket_linger;
use stockade_sandbox::{Confinement, Exit, KeeperRequest, Network, Support};

use crate::fixture::Fixture;

fn relayed(fixture: &Fixture) -> Option<Confinement> {
    Some(Confinement { network: Network::Relayed, ..fixture.confinement() })
}

/// A server on loopback that counts its connections, and resets each connection at once.
#[derive(Clone)]
struct CountingServer {
    port: u16,
    connections: Arc<AtomicUsize>,
}

impl CountingServer {
    fn start() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn on(listener: TcpListener) -> Self {
        let port = listener.local_addr().unwrap().port();
        let connections = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&connections);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                counter.fetch_add(1, Ordering::SeqCst);
                let _ = set_socket_linger(stream, Some(Duration::ZERO));
            }
        });
        Self { port, connections }
    }

    fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

pub(crate) fn sockets_follow_the_network_grant(fixture: &Fixture) {
    let online = || Some(Confinement { network: Network::Full, ..fixture.confinement() });
    for kind in [SOCK_STREAM, SOCK_DGRAM | SOCK_CLOEXEC] {
        let socket = format!("call {SYS_socket} {AF_INET} {kind} 0");
        // With namespaces the socket exists, and has only the tree's own loopback to reach.
        fixture.expect_refused(&socket, if fixture.has_namespaces() { 0 } else { EPERM });
        fixture.expect_under(online(), &socket, 0);
    }
    let multipath = format!("call {SYS_socket} {AF_INET} {SOCK_STREAM} {IPPROTO_MPTCP}");
    fixture.expect_under(online(), &multipath, EPERM);

    let _receiver = UnixDatagram::bind(fixture.path("writable/socket")).unwrap();
    for confinement in [Some(fixture.confinement()), online()] {
        fixture.expect_any_of(confinement, "send-datagram writable/socket", &[EPERM, EACCES]);
    }
    fixture.expect_under(None, "send-datagram writable/socket", 0);
    fixture.expect_allowed("pair");
}

pub(crate) fn a_swapped_address_reaches_no_other_port(fixture: &Fixture) {
    let allowed = CountingServer::start();
    let forbidden = CountingServer::start();
    let race = |attempts| format!("race-connect {} {} {attempts}", allowed.port, forbidden.port);
    // On one core, as in the emulator, the threads only take turns, and more attempts add nothing.
    let has_parallel_threads = thread::available_parallelism().unwrap().get() > 1;
    let is_newest_abi = fixture.abi == Support::query(None).landlock_abi;
    let attempts = if has_parallel_threads && is_newest_abi { 10_000 } else { 300 };

    let mut process = fixture.start(relayed(fixture), &race(attempts), None).unwrap();
    let mut channel = process.take_channel().unwrap();
    // On a loopback of its own, the program's sockets can only be connected to the relay there.
    let (allowed, port) = match channel.own_loopback.take() {
        Some(loopback) => (CountingServer::on(loopback.relay), allowed.port),
        None => (allowed.clone(), allowed.port),
    };
    let mut refusals = 0;
    while let Ok((KeeperRequest::Connect(address), Some(socket))) = channel.receive() {
        if address.port() == port {
            let server = SocketAddr::new(address.ip(), allowed.port);
            channel.answer(rustix::net::connect(&socket, &server)).unwrap();
        } else {
            refusals += 1;
            channel.answer(Err(Errno::ACCESS)).unwrap();
        }
    }
    assert_eq!(process.wait().unwrap(), Exit::Code(0));
    assert_eq!(forbidden.connections(), 0);
    assert!(refusals > 0 && allowed.connections() > 0, "the address was never swapped");

    // In the control, which has no sandbox, the same race does reach the forbidden port.
    while forbidden.connections() == 0 {
        fixture.expect_under(None, &race(300), 0);
    }
}

pub(crate) fn a_relayed_socket_cannot_be_aimed(fixture: &Fixture) {
    let multipath = format!("call {SYS_socket} {AF_INET} {SOCK_STREAM} {IPPROTO_MPTCP}");
    fixture.expect_under(relayed(fixture), &multipath, EPERM);
    let fast_open = format!("fast-open {}", CountingServer::start().port);
    let mut refused = vec![(&*fast_open, EOPNOTSUPP)];
    // On a loopback of its own, these two reach nothing.
    if !fixture.has_namespaces() {
        refused.extend([("listen", EPERM), ("set-ttl", ENOTSUP)]);
    }
    for (action, errno) in refused {
        fixture.expect_under(relayed(fixture), action, errno);
        fixture.expect_under(None, action, 0);
    }
}
