//! Relays a connection after its upgrade to a WebSocket.

use std::io;

use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split};

use crate::mask::Mask;

const BUFFER_BYTES: usize = 16 * 1024;

/// Both ends of a connection that has switched protocols.
pub(super) struct Upgrade {
    pub(super) client: OnUpgrade,
    pub(super) server: OnUpgrade,
    /// The mask for the bytes that the server sends.
    pub(super) mask: Mask,
}

impl Upgrade {
    pub(super) async fn relay(self) -> io::Result<()> {
        let client = self.client.await.map_err(io::Error::other)?;
        let server = self.server.await.map_err(io::Error::other)?;
        let (from_client, to_client) = split(TokioIo::new(client));
        let (from_server, to_server) = split(TokioIo::new(server));
        tokio::try_join!(
            copy(from_client, to_server),
            copy_masked(from_server, to_client, self.mask)
        )?;
        Ok(())
    }
}

/// Copies until `reader` ends or fails, and shuts `writer` down in either case.
async fn copy(
    mut reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let copied = tokio::io::copy(&mut reader, &mut writer).await;
    let shut_down = writer.shutdown().await;
    copied?;
    shut_down
}

async fn copy_masked(
    mut reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
    mut mask: Mask,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let length = reader.read(&mut buffer).await?;
        if length == 0 {
            break;
        }
        writer.write_all(&mask.feed(&buffer[..length])).await?;
        writer.flush().await?;
    }
    writer.write_all(&mask.finish()).await?;
    writer.shutdown().await
}
