//! The part of the filter for programs that covers sockets.

#![allow(clippy::unnecessary_cast, reason = "the constants' types differ between C libraries")]

use libc::*;

use super::rule_list::Action::{self, Allow, AskKeeper, Refuse};
use super::rule_list::Condition::{self, HasAnyBit, Is, MaskedIs};
use super::rule_list::{DENY, FAKE_SUCCESS, RuleList};
use crate::linux::duties::{Duties, IpSockets};
use crate::{Confinement, Network};

/// The bits of `socket`'s second argument that hold the type. The other bits are flags.
pub(in crate::linux) const SOCKET_TYPE_MASK: c_int = 0xf;

pub(super) fn restrict_sockets(rules: &mut RuleList, confinement: &Confinement, duties: &Duties) {
    // Resolvers and Node's `os.networkInterfaces()` list the machine's addresses through netlink.
    rules.when(SYS_socket, &[family_is(AF_NETLINK), protocol_is(NETLINK_ROUTE)], Allow);
    allow_connected_pairs(rules);
    if duties.support.listener {
        with_keeper(rules, confinement, duties);
    } else {
        without_keeper(rules, duties);
    }
    rules.always(DENY, &[SYS_socket, SYS_socketpair]);
}

fn without_keeper(rules: &mut RuleList, duties: &Duties) {
    match duties.ip_sockets {
        IpSockets::Unrestricted => on_tcp_and_udp_sockets(rules, Allow, Allow),
        IpSockets::OwnLoopback => {
            on_tcp_and_udp_sockets(rules, Allow, Allow);
            if duties.support.landlock_checks_unix_sockets() {
                allow_unix_datagrams(rules);
                on_unix_streams(rules, Allow);
            }
        }
        IpSockets::Supervised | IpSockets::Refused => {
            rules.always(DENY, &[SYS_connect, SYS_listen]);
        }
    }
}

fn with_keeper(rules: &mut RuleList, confinement: &Confinement, duties: &Duties) {
    let is_unrestricted = duties.ip_sockets == IpSockets::Unrestricted;
    let checks_unix_sockets = duties.support.landlock_checks_unix_sockets();
    if is_unrestricted && !duties.support.has_unix_sockets_beside_network() {
        // With Unix sockets, the keeper would have to connect every socket, and cannot get at them.
        return on_tcp_and_udp_sockets(rules, Allow, Allow);
    }

    // The keeper creates the sockets that it must connect, unless it can copy them later.
    let create = if duties.support.copies_descriptors { Allow } else { AskKeeper };
    let is_relayed = confinement.network == Network::Relayed;
    let keeper_decides_connect = is_relayed
        || !checks_unix_sockets
        || !duties.support.copies_descriptors
        || !confinement.sockets.is_empty();
    match duties.ip_sockets {
        IpSockets::Unrestricted => on_tcp_and_udp_sockets(rules, Allow, Allow),
        IpSockets::OwnLoopback => {
            on_tcp_and_udp_sockets(
                rules,
                if keeper_decides_connect { create } else { Allow },
                Allow,
            );
            refuse_fast_open(rules);
        }
        IpSockets::Supervised => {
            on_tcp_and_udp_sockets(rules, create, AskKeeper);
            refuse_fast_open(rules);
            refuse_routing_options(rules);
        }
        IpSockets::Refused => {}
    }
    on_unix_streams(rules, create);
    if checks_unix_sockets {
        allow_unix_datagrams(rules);
    }

    if is_unrestricted && !keeper_decides_connect {
        // The keeper would only report. Addresses of these lengths are nearly always for IP.
        for length in [size_of::<sockaddr_in>(), size_of::<sockaddr_in6>()] {
            rules.when(SYS_connect, &[Is(2, length as u32)], Allow);
        }
    } else if is_unrestricted {
        // The keeper cannot connect the sockets of a process that has closed itself to others.
        rules.when(SYS_prctl, &[Is(0, PR_SET_DUMPABLE as u32), Is(1, 0)], FAKE_SUCCESS);
    }
    let is_supervised = duties.ip_sockets == IpSockets::Supervised;
    let keeper_sees_connect =
        keeper_decides_connect || is_supervised || confinement.reports_denials;
    if keeper_sees_connect {
        rules.always(AskKeeper, &[SYS_connect]);
    }
    if keeper_sees_connect || !duties.layout.own_network || !confinement.listen_ports.is_empty() {
        rules.always(AskKeeper, &[SYS_listen]);
    }
}

fn family_is(family: c_int) -> Condition {
    Is(0, family as u32)
}

fn socket_type_is(socket_type: c_int) -> Condition {
    MaskedIs(1, SOCKET_TYPE_MASK as u32, socket_type as u32)
}

fn protocol_is(protocol: c_int) -> Condition {
    Is(2, protocol as u32)
}

/// Allows the pairs through which runtimes talk to their children.
fn allow_connected_pairs(rules: &mut RuleList) {
    for socket_type in [SOCK_STREAM, SOCK_SEQPACKET] {
        rules.when(SYS_socketpair, &[family_is(AF_UNIX), socket_type_is(socket_type)], Allow);
    }
}

/// A datagram socket, even one of a pair, can `sendto` any path. Only Landlock can check that.
fn allow_unix_datagrams(rules: &mut RuleList) {
    for call in [SYS_socket, SYS_socketpair] {
        rules.when(call, &[family_is(AF_UNIX), socket_type_is(SOCK_DGRAM)], Allow);
    }
}

fn on_unix_streams(rules: &mut RuleList, action: Action) {
    for socket_type in [SOCK_STREAM, SOCK_SEQPACKET] {
        rules.when(SYS_socket, &[family_is(AF_UNIX), socket_type_is(socket_type)], action);
    }
}

/// Applies the actions to the creation of plain TCP and UDP sockets. MPTCP and SCTP are left out,
/// because Landlock does not check those protocols.
fn on_tcp_and_udp_sockets(rules: &mut RuleList, tcp: Action, udp: Action) {
    const DEFAULT_PROTOCOL: c_int = 0;
    let kinds = [(SOCK_STREAM, IPPROTO_TCP, tcp), (SOCK_DGRAM, IPPROTO_UDP, udp)];
    for family in [AF_INET, AF_INET6] {
        for (socket_type, named, action) in kinds {
            for protocol in [DEFAULT_PROTOCOL, named] {
                let conditions =
                    [family_is(family), socket_type_is(socket_type), protocol_is(protocol)];
                rules.when(SYS_socket, &conditions, action);
            }
        }
    }
}

fn option_is(level: c_int, name: c_int) -> [Condition; 2] {
    [Is(1, level as u32), Is(2, name as u32)]
}

/// TCP Fast Open connects a socket when the program sends, where the keeper would not see it.
fn refuse_fast_open(rules: &mut RuleList) {
    for (call, flags_index) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        rules.when(call, &[HasAnyBit(flags_index, MSG_FASTOPEN as u32)], Refuse(EOPNOTSUPP));
    }
    rules.when(SYS_setsockopt, &option_is(SOL_TCP, TCP_FASTOPEN_CONNECT), FAKE_SUCCESS);
}

/// Closes the other ways to choose where the packets of a socket on the host's network go.
fn refuse_routing_options(rules: &mut RuleList) {
    // A server that listens for both versions of IP needs this option.
    rules.when(SYS_setsockopt, &option_is(SOL_IPV6, IPV6_V6ONLY), Allow);
    // An IP option could set a source route. The call pretends to succeed, since resolvers give up
    // after a refusal and no IP option matters on loopback.
    for level in [SOL_IP, SOL_IPV6] {
        rules.when(SYS_setsockopt, &[Is(1, level as u32)], FAKE_SUCCESS);
    }
    rules.when(SYS_setsockopt, &option_is(SOL_TCP, TCP_ULP), Refuse(ENOENT));
    for name in [SO_BINDTODEVICE, SO_BINDTOIFINDEX] {
        rules.when(SYS_setsockopt, &option_is(SOL_SOCKET, name), DENY);
    }
}
