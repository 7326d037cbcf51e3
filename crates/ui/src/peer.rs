//! Who is at the other end of a loopback connection.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};

/// On Linux, whether this user or root owns the socket at `peer` that is connected to `server`.
/// Other systems do not say.
pub(crate) fn may_be_this_user(peer: SocketAddr, server: SocketAddr) -> bool {
    if !cfg!(target_os = "linux") {
        return true;
    }
    let (SocketAddr::V4(peer), SocketAddr::V4(server)) = (peer, server) else { return false };
    let from = as_in_table(*peer.ip(), peer.port());
    let to = as_in_table(*server.ip(), server.port());
    let table = fs::read_to_string("/proc/net/tcp").unwrap_or_default();
    let this_user = rustix::process::geteuid().as_raw();
    // Root counts since it can read the token anyway, and on WSL it relays the browser.
    owner(&table, &from, &to).is_some_and(|owner| owner == this_user || owner == 0)
}

fn as_in_table(address: Ipv4Addr, port: u16) -> String {
    format!("{:08X}:{port:04X}", u32::from_ne_bytes(address.octets()))
}

/// Only an established socket counts, since the table gives a closed one to root.
fn owner(table: &str, from: &str, to: &str) -> Option<u32> {
    const ESTABLISHED: &str = "01";
    for line in table.lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        if let [_, local, remote, ESTABLISHED, _, _, _, user, ..] = fields[..]
            && local == from
            && remote == to
        {
            return user.parse().ok();
        }
    }
    None
}
