//! One connection, from the program's first bytes to its end.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use stockade_types::hosts::{HTTPS_PORT, Host};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::client::Client;
use crate::destination::Destination;
use crate::ending::{reset, settle};
use crate::failure::Failure;
use crate::http::{Exchange, version1};
use crate::intercept::intercept;
use crate::late_errors::LateErrors;
use crate::opening::Opening;
use crate::proxy::Proxy;
use crate::router::{Router, UNREADABLE_NAME};
use crate::shared::Shared;
use crate::stream::{DOWNLOAD_BYTES, Stream, UPLOAD_BYTES, copy, halves};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long one address is tried alone, before the next address is tried as well.
const NEXT_ADDRESS_DELAY: Duration = Duration::from_millis(250);
/// A client that sends no opening within this time may be waiting for the server to speak first.
const OPENING_TIMEOUT: Duration = Duration::from_millis(500);
/// How long an unfinished first line is held back.
const PARTIAL_LINE_DELAY: Duration = Duration::from_millis(250);

/// Connects the client to its destination, and relays until the connection ends.
pub(crate) async fn relay(shared: &Shared, mut client: Client, destination: &Destination) {
    let Ok((opening, server)) = open(&shared.router, &mut client, destination).await else {
        return reset(client.stream);
    };
    let result = pass(shared, destination, opening, &mut client, server).await;
    settle(&mut client.stream).await;
    if result.is_err() {
        reset(client.stream);
    }
}

/// Passes the traffic on in the way that its protocol needs.
async fn pass(
    shared: &Shared,
    destination: &Destination,
    opening: Opening,
    client: &mut Client,
    server: TcpStream,
) -> io::Result<()> {
    let client = &mut LateErrors::new(client.as_stream());
    let presented = if let Opening::Tls(name) = &opening { name.as_deref() } else { None };
    let host = shared.router.note_reached(destination, presented);
    let server = &mut shared.router.reached.watch(host, LateErrors::new(server));
    let is_unrestricted = matches!(destination.host, Host::Address(address) if shared.router.is_unrestricted(address));
    if opening == Opening::Http && !is_unrestricted {
        version1::relay(&Exchange::new(shared, destination, &[]), client, server).await
    } else if let Opening::Tls(Some(name)) = &opening
        && let Some(authority) = &shared.authority
        && authority.has_key_for(name, destination.port)
    {
        intercept(shared, authority, name, destination.port, client, server).await
    } else {
        pass_bytes(client, server).await
    }
}

/// Connects to the server, and checks the name that the client presents. The server is sent no
/// whole request here.
async fn open(
    router: &Router,
    client: &mut Client,
    destination: &Destination,
) -> io::Result<(Opening, TcpStream)> {
    let proxy = choose_proxy(router, client, destination).await?;
    let addresses =
        router.real_addresses(destination).await.map_err(|reason| router.refuse(reason))?;
    let mut server = match connect(proxy, addresses, destination).await {
        Ok(server) => server,
        Err(failure) => {
            router.report_failure(destination, &failure);
            return Err(io::Error::other(failure));
        }
    };
    server.set_nodelay(true)?;
    // Part of a line may be sent before the protocol is known.
    router.note_reached(destination, None);

    let opening = detect_protocol(client, &mut server).await?;
    match &opening {
        Opening::Tls(name) => router.check_name(destination, name.as_deref())?,
        Opening::Nameless => router.check_name(destination, None)?,
        Opening::UncheckableHttp => router.check_name(destination, Some(UNREADABLE_NAME))?,
        // HTTP is checked request by request, and other protocols present no name.
        Opening::Http | Opening::Other => {}
    }
    Ok((opening, server))
}

/// The user's proxy, if the connection goes through the proxy. Only TLS does.
async fn choose_proxy<'a>(
    router: &'a Router,
    client: &mut Client,
    destination: &Destination,
) -> io::Result<Option<&'a Proxy>> {
    let Some(proxy) = router.proxy_for(&destination.host) else { return Ok(None) };
    let is_tls = match timeout(OPENING_TIMEOUT, client.read_opening()).await {
        Ok(opening) => matches!(opening?, Opening::Tls(_)),
        Err(_) => destination.port == HTTPS_PORT,
    };
    if is_tls { Ok(Some(proxy)) } else { Ok(None) }
}

/// `addresses` is `None` for a name that does not resolve, which only a proxy can reach.
async fn connect(
    proxy: Option<&Proxy>,
    addresses: Option<Vec<IpAddr>>,
    destination: &Destination,
) -> Result<TcpStream, Failure> {
    let connecting = async {
        match (proxy, addresses) {
            (Some(proxy), _) => proxy.tunnel(destination).await,
            (None, Some(addresses)) => Ok(connect_to_any(addresses, destination.port).await?),
            (None, None) => Err(Failure::Unresolved),
        }
    };
    match timeout(CONNECT_TIMEOUT, connecting).await {
        Ok(result) => result,
        Err(_) => Err(Failure::Io(ErrorKind::TimedOut.into())),
    }
}

/// Tries the addresses in order, with overlapping attempts. Returns the first connection that is
/// made, or else the last error.
async fn connect_to_any(addresses: Vec<IpAddr>, port: u16) -> io::Result<TcpStream> {
    let mut untried = addresses.into_iter();
    let mut attempts = JoinSet::new();
    loop {
        if let Some(address) = untried.next() {
            attempts.spawn_local(TcpStream::connect(SocketAddr::new(address, port)));
        }
        let has_untried = untried.len() > 0;
        tokio::select! {
            finished = attempts.join_next() => {
                let Some(joined) = finished else {
                    return Err(ErrorKind::AddrNotAvailable.into());
                };
                let result = joined?;
                let was_last = !has_untried && attempts.is_empty();
                if result.is_ok() || was_last {
                    return result;
                }
            }
            () = sleep(NEXT_ADDRESS_DELAY), if has_untried => {}
        }
    }
}

/// Waits until the protocol is known.
///
/// A client that pauses within a line of text may be waiting for a reply, so the partial line is
/// passed on. No server can take a partial line for a whole request.
async fn detect_protocol(client: &mut Client, server: &mut TcpStream) -> io::Result<Opening> {
    let mut first_server_byte = [0];
    let mut sent_bytes = 0;
    let opening = loop {
        if let Some(opening) = Opening::of(&client.unsent) {
            break opening;
        }
        let has_partial_line = client.unsent.len() > sent_bytes && client.starts_with_text();
        tokio::select! {
            biased;
            read = client.read_more() => {
                if read? == 0 {
                    break Opening::Other;
                }
            }
            // No TLS or HTTP/1 server speaks first, except to say that it is closing.
            peeked = server.peek(&mut first_server_byte) => {
                peeked?;
                break Opening::Other;
            }
            () = sleep(PARTIAL_LINE_DELAY), if has_partial_line => {
                server.write_all(&client.unsent[sent_bytes..]).await?;
                sent_bytes = client.unsent.len();
            }
        }
    };
    client.unsent.drain(..sent_bytes);
    if opening == Opening::Http && sent_bytes > 0 {
        Ok(Opening::UncheckableHttp)
    } else {
        Ok(opening)
    }
}

async fn pass_bytes(client: &mut dyn Stream, server: &mut dyn Stream) -> io::Result<()> {
    let (mut from_client, mut to_client) = halves(client, UPLOAD_BYTES);
    let (mut from_server, mut to_server) = halves(server, DOWNLOAD_BYTES);
    let upload = async {
        copy(&mut from_client, &mut to_server).await?;
        to_server.shutdown().await
    };
    let download = async {
        copy(&mut from_server, &mut to_client).await?;
        to_client.shutdown().await
    };
    tokio::try_join!(upload, download)?;
    Ok(())
}
