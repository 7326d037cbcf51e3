//! A program whose connections its owner makes.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use libc::*;
use rustix::io::Errno;
use stockade_sandbox::{Confinement, Exit, KeeperRequest, Network, Support};

use crate::fixture::Fixture;

fn relayed(f: &Fixture) -> Option<Confinement> {
    Some(Confinement { network: Network::Relayed, ..f.confinement() })
}

/// A port, and how many have connected to it.
fn server() -> (u16, Arc<AtomicUsize>) {
    let (listener, count) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let counted = (listener.local_addr().unwrap().port(), Arc::clone(&count));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            count.fetch_add(1, Ordering::SeqCst);
            let _ =
                rustix::net::sockopt::set_socket_linger(stream, Some(std::time::Duration::ZERO));
        }
    });
    counted
}

pub(crate) fn a_swapped_address_reaches_no_other_port(f: &Fixture) {
    let ((granted, arrived), (closed, escaped)) = (server(), server());
    // On one core, as in the emulator, the threads only take turns, and more tries add nothing.
    let is_a_race = thread::available_parallelism().unwrap().get() > 1;
    let count = if is_a_race && f.abi == Support::query(None).landlock_abi { 10_000 } else { 300 };
    let mut process =
        f.start(relayed(f), &format!("race-connect {granted} {closed} {count}"), None).unwrap();
    let (channel, mut refused) = (process.take_channel().unwrap(), 0);
    while let Ok((KeeperRequest::Connect(to), Some(socket))) = channel.receive() {
        refused += usize::from(to.port() != granted);
        let answer = if to.port() == granted {
            rustix::net::connect(&socket, &to)
        } else {
            Err(Errno::ACCESS)
        };
        channel.answer(answer).unwrap();
    }
    assert_eq!(process.wait().unwrap(), Exit::Code(0));
    assert_eq!(escaped.load(Ordering::SeqCst), 0);
    assert!(refused > 0 && arrived.load(Ordering::SeqCst) > 0, "the address was never swapped");

    while escaped.load(Ordering::SeqCst) == 0 {
        f.expect_under(None, &format!("race-connect {granted} {closed} 300"), 0);
    }
}

pub(crate) fn a_relayed_socket_cannot_be_aimed(f: &Fixture) {
    let multipath = format!("call {SYS_socket} {AF_INET} {SOCK_STREAM} {IPPROTO_MPTCP}");
    f.expect_under(relayed(f), &multipath, EPERM);
    for (act, errno) in [
        (&*format!("fast-open {}", server().0), EOPNOTSUPP),
        ("listen", EPERM),
        ("set-ttl", ENOTSUP),
    ] {
        f.expect_under(relayed(f), act, errno);
        f.expect_under(None, act, 0);
    }
}
