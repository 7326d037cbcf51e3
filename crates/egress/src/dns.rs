//! Answers the program's DNS queries. No query is ever passed on as the program wrote it.

pub(crate) mod udp;

use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::os::fd::OwnedFd;

use rustix::net::{RecvFlags, SendFlags, recv, send};
use simple_dns::rdata::{OPT, RData};
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use stockade_types::hosts::Host;
use tokio::io::Interest;
use tokio::net::TcpStream;

use crate::name_servers::{Found, read_message, write_message};
use crate::router::Router;
use crate::stream::register_for_readiness;

const MAX_QUERY_BYTES: usize = 512;
/// The size of a datagram that every client takes.
const PLAIN_DATAGRAM_BYTES: u16 = 512;
/// The limit for a client that says that it takes more.
const MAX_DATAGRAM_BYTES: u16 = 4096;
/// This many addresses always fit in a reply of 512 bytes.
const MAX_ADDRESSES: usize = 8;
const TTL_SECS: u32 = 30;

/// How a query arrived, which decides how long its reply may be.
#[derive(Debug, Clone, Copy)]
pub enum Transport {
    Datagram,
    Stream,
}

/// Answers the queries on what the program takes for a UDP socket.
pub(crate) async fn serve_datagrams(router: &Router, socket: OwnedFd) -> io::Result<()> {
    let socket = register_for_readiness(socket)?;
    let mut buffer = [0; MAX_QUERY_BYTES];
    loop {
        // Tokio's `read` would take a short message to mean that no more messages are queued.
        let receive = || Ok(recv(&socket, &mut buffer, RecvFlags::empty())?);
        let (length, _) = socket.async_io(Interest::READABLE, receive).await?;
        if length == 0 {
            return Ok(());
        }
        if let Some(reply) = answer_datagram(router, &buffer[..length]).await {
            send(&socket, &reply, SendFlags::empty())?;
        }
    }
}

/// The reply to a query that came as a datagram, or `None` if the query is malformed.
pub(crate) async fn answer_datagram(router: &Router, query: &[u8]) -> Option<Vec<u8>> {
    answer(router, query, Transport::Datagram).await
}

/// Answers queries over TCP.
pub(crate) async fn serve_stream(router: &Router, mut stream: TcpStream) -> io::Result<()> {
    loop {
        let query = read_message(&mut stream).await?;
        let Some(reply) = answer(router, &query, Transport::Stream).await else {
            return Err(ErrorKind::InvalidData.into());
        };
        write_message(&mut stream, &reply).await?;
    }
}

async fn answer(router: &Router, query: &[u8], transport: Transport) -> Option<Vec<u8>> {
    reply(query, transport, async |name, kind| look_up(router, name, kind).await).await
}

async fn look_up(router: &Router, name: &str, kind: QTYPE) -> Found {
    if let QTYPE::TYPE(kind) = kind
        && !may_hold_addresses(kind)
    {
        return router.look_up_records(name, kind).await;
    }
    let Some(addresses) = router.look_up(name).await else { return Found::NoSuchName };
    let records = addresses.into_iter().filter_map(|address| address_record(address, kind));
    Found::Records(records.take(MAX_ADDRESSES).collect())
}

/// Only the relay says which addresses a name has. SVCB and HTTPS records hold addresses too, and
/// keys with which a client would encrypt the TLS server name.
fn may_hold_addresses(kind: TYPE) -> bool {
    matches!(kind, TYPE::A | TYPE::AAAA | TYPE::SVCB | TYPE::HTTPS)
}

/// The record for `address`, if the address is of the `requested` type.
fn address_record(address: IpAddr, requested: QTYPE) -> Option<RData<'static>> {
    match (address, requested) {
        (IpAddr::V4(address), QTYPE::TYPE(TYPE::A)) => Some(RData::A(address.into())),
        (IpAddr::V6(address), QTYPE::TYPE(TYPE::AAAA)) => Some(RData::AAAA(address.into())),
        _ => None,
    }
}

/// Builds the reply to `query`, or returns `None` unless `query` is a DNS message with exactly one
/// question.
pub async fn reply(
    query: &[u8],
    transport: Transport,
    look_up: impl AsyncFn(&str, QTYPE) -> Found,
) -> Option<Vec<u8>> {
    if query.len() > MAX_QUERY_BYTES {
        return None;
    }
    let query = Packet::parse(query).ok()?;
    let [question] = &query.questions[..] else { return None };
    let found = match Host::parse(&question.qname.to_string()) {
        Some(Host::Name(name)) if !name.ends_with(".arpa") => look_up(&name, question.qtype).await,
        _ => Found::NoSuchName,
    };

    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    if query.opt().is_some() {
        let sizes = OPT { opt_codes: Vec::new(), udp_packet_size: MAX_DATAGRAM_BYTES, version: 0 };
        *reply.opt_mut() = Some(sizes);
    }
    match found {
        Found::Records(records) => {
            for data in records {
                let name = question.qname.clone();
                reply.answers.push(ResourceRecord::new(name, CLASS::IN, TTL_SECS, data));
            }
        }
        Found::NoSuchName => *reply.rcode_mut() = RCODE::NameError,
        Found::Unanswered => *reply.rcode_mut() = RCODE::ServerFailure,
    }
    let bytes = reply.build_bytes_vec_compressed().ok()?;
    if bytes.len() <= max_reply_bytes(&query, transport).into() {
        return Some(bytes);
    }
    // The flag makes the client ask again over TCP.
    reply.answers.clear();
    reply.set_flags(PacketFlag::TRUNCATION);
    reply.build_bytes_vec_compressed().ok()
}

fn max_reply_bytes(query: &Packet<'_>, transport: Transport) -> u16 {
    match (transport, query.opt()) {
        (Transport::Stream, _) => u16::MAX,
        (Transport::Datagram, None) => PLAIN_DATAGRAM_BYTES,
        (Transport::Datagram, Some(options)) => {
            options.udp_packet_size.clamp(PLAIN_DATAGRAM_BYTES, MAX_DATAGRAM_BYTES)
        }
    }
}

#[cfg(test)]
mod tests;
