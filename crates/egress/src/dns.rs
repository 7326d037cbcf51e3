//! Answers the program's lookups. No query of its making is ever passed on.

use std::io;
use std::net::IpAddr;
use std::os::fd::OwnedFd;

use rustix::net::{RecvFlags, SendFlags, recv, send};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use stockade_types::hosts::Host;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::TcpStream;

use crate::router::Router;

const LONGEST_QUERY: usize = 512;
/// As many as fit in an answer of that size.
const MOST_ADDRESSES: usize = 8;
const TTL_SECS: u32 = 30;

pub(crate) async fn serve_datagrams(router: &Router, socket: OwnedFd) -> io::Result<()> {
    let (socket, mut query) = (crate::watched(socket)?, [0; LONGEST_QUERY]);
    loop {
        // Not `read`, which takes a short result for an empty queue.
        let receive = || Ok(recv(&socket, &mut query, RecvFlags::empty())?.0);
        let length = socket.async_io(Interest::READABLE, receive).await?;
        if length == 0 {
            return Ok(());
        }
        if let Some(reply) = reply(&query[..length], async |name| router.answer(name).await).await {
            send(&socket, &reply, SendFlags::empty())?;
        }
    }
}

pub(crate) async fn serve_stream(router: &Router, mut stream: TcpStream) -> io::Result<()> {
    loop {
        let mut query = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut query).await?;
        let reply = reply(&query, async |name| router.answer(name).await)
            .await
            .ok_or(io::ErrorKind::InvalidData)?;
        stream.write_all(&[&(reply.len() as u16).to_be_bytes()[..], &reply].concat()).await?;
    }
}

/// `None` if that is no query with one question.
pub async fn reply(query: &[u8], look_up: impl AsyncFn(&str) -> Vec<IpAddr>) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok().filter(|_| query.len() <= LONGEST_QUERY)?;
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
    let records = addresses.into_iter().filter_map(|address| match (address, question.qtype) {
        (IpAddr::V4(address), QTYPE::TYPE(TYPE::A)) => Some(RData::A(address.into())),
        (IpAddr::V6(address), QTYPE::TYPE(TYPE::AAAA)) => Some(RData::AAAA(address.into())),
        _ => None,
    });
    let record = |data| ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL_SECS, data);
    reply.answers.extend(records.take(MOST_ADDRESSES).map(record));
    reply.questions.push(question.clone());
    reply.build_bytes_vec_compressed().ok()
}
