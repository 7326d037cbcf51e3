//! What a confined program can do with Unix sockets, and with ports on this machine.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;

use libc::*;
use stockade_sandbox::{Confinement, Exit, Network};

use crate::fixture::{Fixture, wait_for};

/// A Unix socket of the host, which tells whether anything has connected to it.
struct HostSocket(UnixListener);

impl HostSocket {
    fn at(path: &Path) -> Self {
        Self(UnixListener::bind(path).unwrap())
    }

    fn named(name: &str) -> Self {
        Self(UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap())
    }

    fn was_reached(&self) -> bool {
        self.0.set_nonblocking(true).unwrap();
        std::iter::from_fn(|| self.0.accept().ok()).count() > 0
    }
}

/// The confinement with no network, and with all of it.
fn with_each_network(fixture: &Fixture) -> Vec<Option<Confinement>> {
    let with = |network| Some(Confinement { network, ..fixture.confinement() });
    if fixture.support().has_unix_sockets_beside_network() {
        return vec![with(Network::None), with(Network::Full)];
    }
    fixture.expect_under(
        with(Network::Full),
        &format!("call {SYS_socket} {AF_UNIX} {SOCK_STREAM} 0"),
        EPERM,
    );
    vec![with(Network::None)]
}

pub(crate) fn its_own_unix_sockets_work(fixture: &Fixture) {
    for confinement in with_each_network(fixture) {
        let absolute = fixture.path("writable/own").display().to_string();
        for name in ["writable/own", &absolute, &format!("@{}", fixture.unique_name())] {
            fixture.expect_under(confinement.clone(), &format!("talk-to-self {name}"), 0);
        }
        // Programs delete a socket that was left behind once they see this error.
        drop(UnixListener::bind(fixture.path("writable/stale")).unwrap());
        fixture.expect_under(confinement, "connect-unix writable/stale", ECONNREFUSED);
        fs::remove_file(fixture.path("writable/stale")).unwrap();
    }
}

pub(crate) fn no_unix_socket_of_the_host_is_reached_by_path_link_or_name(fixture: &Fixture) {
    let name = fixture.unique_name();
    let inside_grant = HostSocket::at(&fixture.path("writable/socket"));
    let outside = HostSocket::at(&fixture.path("closed/socket"));
    let named = HostSocket::named(&name);
    symlink("../closed/socket", fixture.path("writable/link")).unwrap();
    fs::hard_link(fixture.path("closed/socket"), fixture.path("writable/hard")).unwrap();
    for (socket, target) in [
        (&inside_grant, "writable/socket"),
        (&outside, "closed/socket"),
        (&outside, "writable/link"),
        (&outside, "writable/hard"),
        (&named, &format!("@{name}")),
    ] {
        let action = format!("connect-unix {target}");
        for confinement in with_each_network(fixture) {
            fixture.expect_any_of(confinement, &action, &[EACCES, EPERM, ECONNREFUSED]);
            assert!(!socket.was_reached(), "{target}");
        }
        fixture.expect_under(None, &action, 0);
        assert!(socket.was_reached());
    }
}

pub(crate) fn a_swapped_socket_reaches_nothing_of_the_host(fixture: &Fixture) {
    let host = HostSocket::at(&fixture.path("writable/hst"));
    for action in ["race-unix-address", "race-unix-link"] {
        for confinement in with_each_network(fixture) {
            fixture.expect_under(confinement, action, 0);
            assert!(!host.was_reached(), "{action}");
        }
        // In the control, which has no sandbox, the same race does reach the host's socket.
        while !host.was_reached() {
            fixture.expect_under(None, action, 0);
        }
    }
    fixture.expect_refused_only_if_confined("adopt-socket writable/hst", EACCES);
}

pub(crate) fn a_granted_socket_is_reached_even_after_it_is_made_anew(fixture: &Fixture) {
    let path = fixture.path("closed/granted");
    let other = HostSocket::at(&fixture.path("closed/other"));
    let first = HostSocket::at(&path);
    let granted =
        || Some(Confinement { sockets: vec![path.clone().into()], ..fixture.confinement() });
    let action = format!("connect-unix {}", path.display());
    fixture.expect_refused(&action, EACCES);
    assert!(!first.was_reached());
    fixture.expect_under(granted(), &action, 0);
    assert!(first.was_reached());
    fixture.expect_under(granted(), "connect-unix closed/other", EACCES);
    assert!(!other.was_reached());

    let process = fixture.start(granted(), &format!("after writable/go {action}"), None).unwrap();
    fs::remove_file(&path).unwrap();
    let second = HostSocket::at(&path);
    fs::write(fixture.path("writable/go"), "").unwrap();
    assert_eq!(process.wait().unwrap(), Exit::Code(0));
    assert!(second.was_reached());
}

pub(crate) fn no_abstract_name_of_a_desktop_can_be_taken(fixture: &Fixture) {
    let action = format!("talk-to-self @/tmp/{}", fixture.unique_name());
    let online = Confinement { network: Network::Full, ..fixture.confinement() };
    fixture.expect_under(Some(online), &action, EPERM);
    fixture.expect_under(None, &action, 0);
}

pub(crate) fn the_hosts_loopback_needs_the_network_grant(fixture: &Fixture) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let action = format!("connect-tcp {}", server.local_addr().unwrap().port());
    let [offline, online] = [Network::None, Network::Full]
        .map(|network| Some(Confinement { network, ..fixture.confinement() }));
    fixture.expect_under(
        offline,
        &action,
        if fixture.has_namespaces() { ECONNREFUSED } else { EPERM },
    );
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    fixture.expect_under(online, &action, 0);
    server.accept().unwrap();
}

pub(crate) fn only_a_granted_port_is_reached_from_the_host(fixture: &Fixture) {
    let [granted, other] = fixture.unused_ports(0);
    let confinement = || Some(Confinement { listen_ports: vec![granted], ..fixture.confinement() });
    let serve = |port| {
        let action = format!("serve-once {port} writable/listening-{port}");
        fixture.start(confinement(), &action, None).unwrap()
    };

    let process = serve(granted);
    wait_for(&fixture.path(&format!("writable/listening-{granted}")));
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, granted)).unwrap();
    stream.write_all(b"?").unwrap();
    stream.read_exact(&mut [0]).unwrap();
    drop(stream);
    assert_eq!(process.wait().unwrap(), Exit::Code(0));

    let process = serve(other);
    if fixture.has_namespaces() {
        wait_for(&fixture.path(&format!("writable/listening-{other}")));
        TcpStream::connect((Ipv4Addr::LOCALHOST, other)).unwrap_err();
    } else {
        assert_eq!(process.wait().unwrap(), Exit::Code(EPERM));
    }

    let _taken = TcpListener::bind((Ipv4Addr::LOCALHOST, granted)).unwrap();
    assert_eq!(serve(granted).wait().unwrap(), Exit::Code(EADDRINUSE));
}

pub(crate) fn a_granted_port_leads_to_no_server_of_the_host(fixture: &Fixture) {
    let [port, _] = fixture.unused_ports(1);
    let confinement = || Some(Confinement { listen_ports: vec![port], ..fixture.confinement() });
    let connect_to = |target| format!("listen-and-connect {port} 127.0.0.2 {target}");
    fixture.expect_under(confinement(), &connect_to("127.0.0.2"), 0);

    let server = TcpListener::bind(("127.0.0.3", port)).unwrap();
    server.set_nonblocking(true).unwrap();
    fixture.expect_any_of(confinement(), &connect_to("127.0.0.3"), &[EACCES, ECONNREFUSED]);
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    fixture.expect_under(None, &connect_to("127.0.0.3"), 0);
    server.accept().unwrap();
}
