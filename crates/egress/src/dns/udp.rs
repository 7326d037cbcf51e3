//! The DNS server on the loopback of a program that has a network of its own.

use std::io;
use std::rc::Rc;

use tokio::net::UdpSocket;
use tokio::task::JoinSet;

use crate::dns;
use crate::shared::Shared;

/// A query beyond this number is dropped, and the program's resolver sends it again.
const MAX_OPEN_QUERIES: usize = 128;
const MAX_DATAGRAM_BYTES: usize = 1500;

/// Answers queries side by side, so that a slow lookup holds up no other.
pub(crate) async fn serve(shared: Rc<Shared>, socket: std::net::UdpSocket) -> io::Result<()> {
    socket.set_nonblocking(true)?;
    let socket = Rc::new(UdpSocket::from_std(socket)?);
    let mut open_queries = JoinSet::new();
    loop {
        let mut query = vec![0; MAX_DATAGRAM_BYTES];
        let (length, sender) = socket.recv_from(&mut query).await?;
        query.truncate(length);
        while open_queries.try_join_next().is_some() {}
        if open_queries.len() == MAX_OPEN_QUERIES {
            continue;
        }
        let (shared, socket) = (Rc::clone(&shared), Rc::clone(&socket));
        open_queries.spawn_local(async move {
            if let Some(reply) = dns::answer_datagram(&shared.router, &query).await {
                // The program may have given up on the answer.
                let _ = socket.send_to(&reply, sender).await;
            }
        });
    }
}
