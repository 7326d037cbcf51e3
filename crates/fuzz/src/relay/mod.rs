//! The relays between a confined program and the host that its key is bound to.

pub(crate) mod http1;
pub(crate) mod http2;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};

use stockade_egress::{HttpVersion, Key, relay_in_memory};
use stockade_types::hosts::Host;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, split};

const HOST: &str = "a.test";
const KEY: &str = "sk-walnut";

async fn relay(version: HttpVersion, client: DuplexStream, server: DuplexStream) {
    let key = Key::new("KEY", HOST.parse().unwrap(), KEY.to_owned().into()).unwrap();
    // Most inputs end the connection with an error.
    let _ = relay_in_memory(version, Host::Name(HOST.into()), &key, client, server).await;
}

/// Plays one end: sends `script` and closes, or stays silent, and keeps all that arrives.
async fn play(end: DuplexStream, script: Option<&[u8]>, arrived: &mut Vec<u8>) {
    let (mut reader, mut writer) = split(end);
    let send = async {
        let Some(script) = script else { return Ok(()) };
        writer.write_all(script).await?;
        writer.shutdown().await
    };
    let receive = async { while let Ok(1..) = reader.read_buf(arrived).await {} };
    // The relay may hang up before all is sent.
    let _ = tokio::join!(send, receive);
}

/// A runtime would wait for ever where the relay waits for a silent server.
fn run_until_stalled(future: impl Future<Output = ()>) {
    struct Woken(AtomicBool);

    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let woken = Arc::new(Woken(AtomicBool::new(true)));
    let waker = Waker::from(Arc::clone(&woken));
    let mut future = pin!(future);
    while woken.0.swap(false, Ordering::Relaxed) {
        if future.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
            return;
        }
    }
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
