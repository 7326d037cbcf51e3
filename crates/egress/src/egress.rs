//! Starts the relay for one launch.

use std::io;
use std::thread::{self, JoinHandle};

use stockade_permissions::Network;
use stockade_sandbox::Channel;
use tokio::runtime::Builder;
use tokio::task::LocalSet;

use crate::authority::Authority;
use crate::front::Front;
use crate::proxy::Proxy;
use crate::reached::OnReached;
use crate::refused::Refused;
use crate::router::Router;
use crate::service;
use crate::shared::Shared;

/// Each lookup through the system's resolver blocks a thread.
const MAX_LOOKUP_THREADS: usize = 8;

/// What one launch may reach, and how. The default reaches nothing.
#[derive(Default)]
pub struct Egress {
    pub network: Network,
    pub proxy: Option<Proxy>,
    pub front: Option<Front>,
    /// The TLS setup for adding keys, if any key is bound to a host.
    pub authority: Option<Authority>,
}

impl Egress {
    /// Starts a thread that serves the keeper on `channel`, until the keeper is gone. `report` is
    /// called for each refusal, before the program learns of the refusal.
    pub fn spawn_relay(
        self,
        channel: Channel,
        report: impl Fn(Refused) + Send + 'static,
        on_reached: OnReached,
    ) -> io::Result<JoinHandle<()>> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(MAX_LOOKUP_THREADS)
            .build()?;
        thread::Builder::new().spawn(move || {
            let mut router = Router::new(self.network, self.proxy, Box::new(report));
            router.reached.tell = Some(on_reached);
            let shared = Shared { router, front: self.front, authority: self.authority };
            LocalSet::new().block_on(&runtime, service::run(shared, channel));
            // Dropping the runtime would wait for a lookup that hangs.
            runtime.shutdown_background();
        })
    }
}
