//! Answers the program's DNS queries. No query is ever passed on as the program wrote it.

use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::os::fd::OwnedFd;

use rustix::net::{RecvFlags, SendFlags, recv, send};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use stockade_types::hosts::Host;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::TcpStream;

use crate::router::Router;
use crate::stream::register_for_readiness;

const MAX_QUERY_BYTES: usize = 512;
/// This many addresses always fit in a reply of 512 bytes.
const MAX_ADDRESSES: usize = 8;
const TTL_SECS: u32 = 30;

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
        let query = &buffer[..length];
        if let Some(reply) = reply(query, async |name| router.look_up(name).await).await {
            send(&socket, &reply, SendFlags::empty())?;
        }
    }
}

/// Answers queries over TCP, where each message follows its length in two bytes.
pub(crate) async fn serve_stream(router: &Router, mut stream: TcpStream) -> io::Result<()> {
    loop {
        let mut query = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut query).await?;
        let Some(reply) = reply(&query, async |name| router.look_up(name).await).await else {
            return Err(ErrorKind::InvalidData.into());
        };
        let length = (reply.len() as u16).to_be_bytes();
        stream.write_all(&[&length[..], &reply].concat()).await?;
    }
}

/// Builds the reply to `query`, or returns `None` unless `query` is a DNS message with exactly one
/// question.
pub async fn reply(query: &[u8], look_up: impl AsyncFn(&str) -> Vec<IpAddr>) -> Option<Vec<u8>> {
    if query.len() > MAX_QUERY_BYTES {
        return None;
    }
    let query = Packet::parse(query).ok()?;
    let [question] = &query.questions[..] else { return None };
    let addresses = match Host::parse(&question.qname.to_string()) {
        Some(Host::Name(name)) if !name.ends_with(".arpa") => look_up(&name).await,
        _ => Vec::new(),
    };

    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    if addresses.is_empty() {
        *reply.rcode_mut() = RCODE::NameError;
    }
    reply.answers = addresses
        .into_iter()
        .filter_map(|address| record_data(address, question.qtype))
        .take(MAX_ADDRESSES)
        .map(|data| ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL_SECS, data))
        .collect();
    reply.questions.push(question.clone());
    reply.build_bytes_vec_compressed().ok()
}

/// The record for `address`, if the address is of the `requested` type.
fn record_data<'a>(address: IpAddr, requested: QTYPE) -> Option<RData<'a>> {
    match (address, requested) {
        (IpAddr::V4(address), QTYPE::TYPE(TYPE::A)) => Some(RData::A(address.into())),
        (IpAddr::V6(address), QTYPE::TYPE(TYPE::AAAA)) => Some(RData::AAAA(address.into())),
        _ => None,
    }
}
