//! Asks the system's name servers for the records that the system's resolver cannot look up.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use resolv_conf::Config;
use rustls::crypto::aws_lc_rs::default_provider;
use simple_dns::header_buffer::has_flags;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::time::timeout;

pub(crate) const DNS_PORT: u16 = 53;
const CONFIG_PATH: &str = "/etc/resolv.conf";
const MAX_CONFIG_BYTES: u64 = 64 * 1024;
const MAX_DATAGRAM_BYTES: usize = 4096;
/// The limits of the system's resolver.
const MAX_SERVERS: usize = 3;
const MAX_SEARCH_DOMAINS: usize = 32;
const MAX_ATTEMPTS: u32 = 5;
const MAX_TIMEOUT_SECS: u32 = 30;

/// The outcome of looking up one type of record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Found {
    /// The name exists, though it may have no record of the type.
    Records(Vec<RData<'static>>),
    NoSuchName,
    /// No name server gave an answer.
    Unanswered,
}

#[derive(Clone)]
pub(crate) struct NameServers {
    addresses: Vec<SocketAddr>,
    config: Config,
}

impl NameServers {
    /// Reads the system's settings, which change when the machine joins another network.
    pub(crate) fn of_system() -> Self {
        let mut text = Vec::new();
        if let Ok(file) = File::open(CONFIG_PATH) {
            // Without the file, the system's resolver uses its defaults too.
            let _ = file.take(MAX_CONFIG_BYTES).read_to_end(&mut text);
        }
        Self::parse(&text, DNS_PORT)
    }

    /// Reads the text of a `resolv.conf`, and skips the lines that make no sense.
    pub(crate) fn parse(text: &[u8], port: u16) -> Self {
        let (config, _) = Config::parse_with_errors(text);
        let mut addresses = Vec::new();
        for server in config.get_nameservers_or_local().iter().take(MAX_SERVERS) {
            // As text, a link-local address keeps the name of its interface.
            if let Ok(parsed) = (server.to_string(), port).to_socket_addrs() {
                addresses.extend(parsed);
            }
        }
        Self { addresses, config }
    }

    /// Finds the records of one type. Nothing else of a server's reply is kept, so the addresses
    /// that a server adds to a reply never reach the program.
    pub(crate) async fn find(&self, name: &str, kind: TYPE) -> Found {
        let mut outcome = Found::NoSuchName;
        for full_name in self.full_names(name) {
            match self.ask_each(&full_name, kind).await {
                Found::NoSuchName => {}
                Found::Records(none) if none.is_empty() => outcome = Found::Records(none),
                found => return found,
            }
        }
        outcome
    }

    /// The name alone and in each search domain, in the order that the system's resolver tries.
    fn full_names(&self, name: &str) -> Vec<String> {
        let domains = self.config.get_last_search_or_domain().take(MAX_SEARCH_DOMAINS);
        let mut names: Vec<_> = domains
            .map(|domain| domain.trim_matches('.'))
            .filter(|domain| !domain.is_empty())
            .map(|domain| format!("{name}.{domain}"))
            .collect();
        if name.matches('.').count() >= self.config.ndots as usize {
            names.insert(0, name.to_owned());
        } else {
            names.push(name.to_owned());
        }
        names
    }

    async fn ask_each(&self, name: &str, kind: TYPE) -> Found {
        // A search domain can make a name too long.
        let Ok(name) = Name::new(name) else { return Found::NoSuchName };
        let question = Question::new(name, kind.into(), CLASS::IN.into(), false);
        let patience = Duration::from_secs(self.config.timeout.clamp(1, MAX_TIMEOUT_SECS).into());
        for _ in 0..self.config.attempts.clamp(1, MAX_ATTEMPTS) {
            for server in &self.addresses {
                if let Ok(Ok(found)) = timeout(patience, self.ask(*server, &question)).await
                    && found != Found::Unanswered
                {
                    return found;
                }
            }
        }
        Found::Unanswered
    }

    async fn ask(&self, server: SocketAddr, question: &Question<'_>) -> io::Result<Found> {
        let query = Query::new(question)?;
        if !self.config.use_vc
            && let Some(found) = query.send_as_datagram(server).await?
        {
            return Ok(found);
        }
        query.send_over_tcp(server).await
    }
}

struct Query<'a> {
    id: [u8; 2],
    question: &'a Question<'a>,
    bytes: Vec<u8>,
}

impl<'a> Query<'a> {
    fn new(question: &'a Question<'a>) -> io::Result<Self> {
        // A random id makes a reply hard to forge.
        let mut id = [0; 2];
        default_provider().secure_random.fill(&mut id).map_err(|_| ErrorKind::Other)?;
        let mut packet = Packet::new_query(u16::from_be_bytes(id));
        packet.set_flags(PacketFlag::RECURSION_DESIRED);
        packet.questions.push(question.clone());
        Ok(Self { id, question, bytes: packet.build_bytes_vec().map_err(io::Error::other)? })
    }

    /// Returns `None` if the reply does not fit in a datagram.
    async fn send_as_datagram(&self, server: SocketAddr) -> io::Result<Option<Found>> {
        let any_address: IpAddr = match server {
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let socket = UdpSocket::bind((any_address, 0)).await?;
        socket.connect(server).await?;
        socket.send(&self.bytes).await?;
        let mut buffer = vec![0; MAX_DATAGRAM_BYTES];
        loop {
            let length = socket.recv(&mut buffer).await?;
            let reply = &buffer[..length];
            // A truncated reply may end within a record, so only its header is read.
            if reply.starts_with(&self.id) && has_flags(reply, PacketFlag::TRUNCATION) == Ok(true) {
                return Ok(None);
            }
            if let Some(found) = self.read_reply(reply) {
                return Ok(Some(found));
            }
        }
    }

    async fn send_over_tcp(&self, server: SocketAddr) -> io::Result<Found> {
        let mut stream = TcpStream::connect(server).await?;
        write_message(&mut stream, &self.bytes).await?;
        let reply = read_message(&mut stream).await?;
        Ok(self.read_reply(&reply).unwrap_or(Found::Unanswered))
    }

    /// Returns `None` unless `bytes` are a reply to this query.
    fn read_reply(&self, bytes: &[u8]) -> Option<Found> {
        let reply = Packet::parse(bytes).ok()?;
        let [echoed] = &reply.questions[..] else { return None };
        let is_reply = bytes.starts_with(&self.id)
            && reply.has_flags(PacketFlag::RESPONSE)
            && echoed.qtype == self.question.qtype
            && echoed.qname.to_string().eq_ignore_ascii_case(&self.question.qname.to_string());
        if !is_reply {
            return None;
        }
        Some(match reply.rcode() {
            RCODE::NoError => {
                let records = reply.answers.into_iter().map(|record| record.rdata);
                let wanted = records.filter(|data| self.question.qtype == data.type_code().into());
                Found::Records(wanted.map(RData::into_owned).collect())
            }
            RCODE::NameError => Found::NoSuchName,
            _ => Found::Unanswered,
        })
    }
}

/// Over TCP, each DNS message follows its length in two bytes.
pub(crate) async fn read_message(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut message = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut message).await?;
    Ok(message)
}

pub(crate) async fn write_message(stream: &mut TcpStream, message: &[u8]) -> io::Result<()> {
    let length = u16::try_from(message.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), message].concat()).await
}
