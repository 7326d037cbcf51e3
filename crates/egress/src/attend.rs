//! The thread that serves one keeper, from the launch until that keeper is gone.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::{getsockname, sockopt};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use stockade_sandbox::{Channel, KeeperRequest};
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinSet, LocalSet};
use tokio::time::timeout;

use crate::connection::{self, Client};
use crate::router::{Route, Router};
use crate::{Egress, Refused, dns, front};

/// Connections and lookups at once. Each takes descriptors from a process that serves others too.
const MOST_OPEN: usize = 512;
const WANTED_DESCRIPTORS: u64 = 32 * 1024;
const LOOPBACK_PATIENCE: Duration = Duration::from_secs(2);
/// What a program sent just before it ended is still passed on.
const LAST_BYTES: Duration = Duration::from_millis(250);

impl Egress {
    /// `report` is called before the program learns of the refusal.
    pub fn attend(
        self,
        channel: Channel,
        report: impl Fn(Refused) + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(8)
            .build()?;
        thread::Builder::new().spawn(move || {
            let router = Rc::new(Router::new(self, Box::new(report)));
            let mut attendant = Attendant { router, door: None, tasks: JoinSet::new() };
            LocalSet::new().block_on(&runtime, async move {
                let _ = attendant.serve(channel).await;
                let _ = timeout(LAST_BYTES, attendant.tasks.join_all()).await;
            });
            // A lookup that hangs must not hold up the end.
            runtime.shutdown_background();
        })
    }
}

struct Attendant {
    router: Rc<Router>,
    /// Where the program's sockets are connected to.
    door: Option<TcpListener>,
    tasks: JoinSet<()>,
}

impl Attendant {
    async fn serve(&mut self, channel: Channel) -> io::Result<()> {
        let watched = crate::watched(channel.as_fd().try_clone_to_owned()?)?;
        let front = self
            .router
            .egress
            .front
            .as_ref()
            .map(|front| TcpListener::from_std(front.listener.try_clone()?));
        let front = front.transpose()?;
        loop {
            while self.tasks.try_join_next().is_some() {}
            let knock = async { Some(front.as_ref()?.accept().await.ok()?.0) };
            let (ask, socket) = tokio::select! {
                asked = watched.async_io(Interest::READABLE, || channel.receive()) => asked?,
                Some(stream) = knock => {
                    let router = Rc::clone(&self.router);
                    if self.tasks.len() < MOST_OPEN {
                        self.tasks.spawn_local(async move { drop(front::serve(&router, stream).await) });
                    }
                    continue;
                }
            };
            let answer = self.decide(ask, socket).await;
            channel
                .answer(answer.map_err(|e| Errno::from_io_error(&e).unwrap_or(Errno::NETDOWN)))?;
        }
    }

    async fn decide(&mut self, ask: KeeperRequest, socket: Option<OwnedFd>) -> io::Result<()> {
        while self.tasks.try_join_next().is_some() {}
        let router = Rc::clone(&self.router);
        let usable = |socket: Option<OwnedFd>| match socket {
            Some(_) if self.tasks.len() >= MOST_OPEN => {
                let why = format!("it has {MOST_OPEN} connections open, which is the limit");
                router.report(Refused::Unreachable { at: "a further host".to_owned(), why });
                Err(Errno::MFILE)
            }
            socket => socket.ok_or(Errno::ACCESS),
        };
        match ask {
            KeeperRequest::Denied(denial) => router.report(Refused::Path(denial)),
            KeeperRequest::Lookup => {
                let socket = usable(socket)?;
                self.tasks
                    .spawn_local(async move { drop(dns::serve_datagrams(&router, socket).await) });
            }
            KeeperRequest::Connect(to) => {
                let route = router.route(to).map_err(|refused| router.refuse(refused))?;
                let socket = usable(socket)?;
                let client = self.admit(&socket).await?;
                self.tasks.spawn_local(async move {
                    match route {
                        Route::Resolver => drop(dns::serve_stream(&router, client).await),
                        Route::To(destination) => {
                            connection::relay(
                                &router,
                                Client { stream: client, held: Vec::new() },
                                destination,
                            )
                            .await
                        }
                    }
                });
            }
        }
        Ok(())
    }

    /// Connects the program's socket to this process, and returns the other end.
    async fn admit(&mut self, socket: &OwnedFd) -> io::Result<TcpStream> {
        let door = match &mut self.door {
            Some(door) => door,
            none => none.insert(open_door().await?),
        };
        let mut to = door.local_addr()?;
        if sockopt::set_ipv6_v6only(socket, false).is_ok() {
            to.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into());
        }
        match rustix::net::connect(socket, &to) {
            Ok(()) | Err(Errno::INPROGRESS) => {}
            Err(errno) => return Err(errno.into()),
        }
        let mut expected = SocketAddr::try_from(getsockname(socket)?)?;
        expected.set_ip(expected.ip().to_canonical());
        let accept = async {
            loop {
                // Any local process can knock, and none may borrow this one's keys.
                let (client, peer) = door.accept().await?;
                if peer == expected {
                    return client.set_nodelay(true).map(|()| client);
                }
            }
        };
        timeout(LOOPBACK_PATIENCE, accept).await.map_err(|_| ErrorKind::TimedOut)?
    }
}

async fn open_door() -> io::Result<TcpListener> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(WANTED_DESCRIPTORS, |most| most.min(WANTED_DESCRIPTORS));
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: current.map(|now| now.max(wanted)), maximum },
    );
    TcpListener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).await
}
