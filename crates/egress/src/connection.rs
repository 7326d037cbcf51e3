//! One connection, from the program's first bytes to its end.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use stockade_types::hosts::{HTTPS_PORT, Host};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional_with_sizes, join};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::http;
use crate::opening::Opening;
use crate::router::{Destination, Router};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long one address gets before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
/// Only TLS goes through a proxy. A client that is silent this long waits for its server to speak.
const SILENCE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(250);
const BUFFER_BYTES: usize = 256 * 1024;

/// The program's end, and what it has sent that is not passed on yet.
pub(crate) struct Client {
    pub(crate) stream: TcpStream,
    pub(crate) held: Vec<u8>,
}

impl Client {
    /// Can be cancelled, and called again.
    async fn opening(&mut self) -> io::Result<Opening> {
        loop {
            if let Some(opening) = Opening::of(&self.held) {
                return Ok(opening);
            }
            if !self.read_more().await? {
                // With no line in them, they are no request.
                return Ok(Opening::Other);
            }
        }
    }

    async fn read_more(&mut self) -> io::Result<bool> {
        self.held.reserve(4096);
        Ok(self.stream.read_buf(&mut self.held).await? > 0)
    }

    pub(crate) fn rewound(self) -> Box<dyn http::Stream> {
        let (reader, writer) = self.stream.into_split();
        Box::new(join(io::Cursor::new(self.held).chain(reader), writer))
    }
}

pub(crate) async fn relay(router: &Rc<Router>, mut client: Client, to: Destination) {
    let passed = match open(router, &mut client, &to).await {
        Ok((Opening::Http, server)) if !matches!(to.host, Host::Address(at) if router.is_open(at)) =>
        {
            return http::relay(router, to, client.rewound(), Ok(Box::new(server)), None).await;
        }
        Ok((Opening::Tls(name), server)) => {
            let authority = router.egress.authority.as_ref();
            match authority
                .zip(name)
                .filter(|(authority, name)| authority.has_key_for(name, to.port))
            {
                Some((authority, name)) => {
                    return authority.intercept(router, &name, to.port, client, server).await;
                }
                None => pass_bytes(&mut client, server).await,
            }
        }
        Ok((_, server)) => pass_bytes(&mut client, server).await,
        Err(error) => Err(error),
    };
    if passed.is_err() {
        // A reset, so that it cannot take this for the end of an answer.
        let _ = rustix::net::sockopt::set_socket_linger(&client.stream, Some(Duration::ZERO));
    }
}

/// Connects, and checks the name that the client presents. The server has been sent no request.
async fn open(
    router: &Router,
    client: &mut Client,
    to: &Destination,
) -> io::Result<(Opening, TcpStream)> {
    let mut proxy = router.proxy_for(&to.host);
    if proxy.is_some() {
        let is_tls = match timeout(SILENCE, client.opening()).await {
            Ok(opening) => matches!(opening?, Opening::Tls(_)),
            Err(_) => to.port == HTTPS_PORT,
        };
        proxy = proxy.filter(|_| is_tls);
    }
    let addresses = router.addresses(to).await?;
    let connect = async {
        match proxy {
            Some(proxy) => proxy.tunnel(to).await,
            None => connect_first(addresses?, to.port).await,
        }
    };
    let server = timeout(CONNECT_TIMEOUT, connect).await.unwrap_or(Err(ErrorKind::TimedOut.into()));
    let mut server = server.map_err(|cause| router.unreachable(to.as_rule(), cause))?;
    server.set_nodelay(true)?;

    let opening = first_words(client, &mut server).await?;
    match &opening {
        Opening::Tls(name) => router.check_name(to, name.as_deref())?,
        Opening::Nameless => router.check_name(to, None)?,
        Opening::LateHttp => router.check_name(to, Some("?"))?,
        Opening::Http | Opening::Other => {}
    }
    Ok((opening, server))
}

/// A client that stops within a line of text may be waiting for an answer. So that much is passed
/// on, which no server can take for a whole request.
async fn first_words(client: &mut Client, server: &mut TcpStream) -> io::Result<Opening> {
    let (mut greeting, mut passed) = ([0], 0);
    let opening = loop {
        if let Some(opening) = Opening::of(&client.held) {
            break opening;
        }
        let is_waiting = client.held.len() > passed && Opening::is_text(&client.held);
        tokio::select! {
            biased;
            has_more = client.read_more() => if !has_more? { break Opening::Other },
            // No TLS or HTTP/1 server speaks first, except to say that it is closing.
            peeked = server.peek(&mut greeting) => break peeked.map(|_| Opening::Other)?,
            () = sleep(PAUSE), if is_waiting => {
                server.write_all(&client.held[passed..]).await?;
                passed = client.held.len();
            }
        }
    };
    client.held.drain(..passed);
    Ok(if passed > 0 && opening == Opening::Http { Opening::LateHttp } else { opening })
}

async fn connect_first(addresses: Vec<IpAddr>, port: u16) -> io::Result<TcpStream> {
    let (mut waiting, mut attempts) = (addresses.into_iter(), JoinSet::new());
    loop {
        if let Some(address) = waiting.next() {
            attempts.spawn_local(TcpStream::connect(SocketAddr::new(address, port)));
        }
        tokio::select! {
            ended = attempts.join_next() => match ended.ok_or(ErrorKind::AddrNotAvailable)?? {
                Err(_) if waiting.len() + attempts.len() > 0 => {}
                result => return result,
            },
            () = sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
}

async fn pass_bytes(client: &mut Client, mut server: TcpStream) -> io::Result<()> {
    server.write_all(&client.held).await?;
    copy_bidirectional_with_sizes(&mut client.stream, &mut server, BUFFER_BYTES / 4, BUFFER_BYTES)
        .await
        .map(drop)
}
