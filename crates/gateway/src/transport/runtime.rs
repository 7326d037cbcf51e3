//! The one thread that a gateway runs on, and the signals that end it.

use std::io;

use tokio::runtime::{Builder, LocalOptions, LocalRuntime};
use tokio::signal::unix::{SignalKind, signal};

use crate::error::Error;

/// Enough for every HTTP connection, and as many again for the extensions' pipes.
const WANTED_DESCRIPTORS: u64 = 8192;

pub(super) fn runtime() -> Result<LocalRuntime, Error> {
    stockade_launch::raise_descriptor_limit(WANTED_DESCRIPTORS);
    Builder::new_current_thread()
        .enable_all()
        .build_local(LocalOptions::default())
        .map_err(Error::Io)
}

/// Catches SIGTERM, SIGINT and SIGHUP from now on. The future completes when one has come.
pub fn end_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
