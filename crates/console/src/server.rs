//! Listens on the agents' socket and the approvers' socket.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io, thread};

use stockade_store::file;

use crate::error::Error;
use crate::shared::Shared;
use crate::socket::{self, socket_path};
use crate::{agent, approval};

/// The limit for each of the two sockets.
const MAX_CONNECTIONS: usize = 64;

/// Removes both sockets when it is dropped.
pub struct Listening {
    /// The path of the agents' socket.
    pub agents: PathBuf,
}

impl Drop for Listening {
    fn drop(&mut self) {
        // A socket may be missing. A socket that stays behind is replaced by the next console.
        let _ = fs::remove_file(&self.agents);
        let _ = fs::remove_file(socket::approvers_path(&self.agents));
    }
}

pub(crate) fn listen(shared: &Arc<Shared>) -> Result<Listening, Error> {
    // Typed values must stay out of core dumps, and away from debuggers of the same account.
    stockade_launch::forbid_dumps()?;
    let store = &shared.user.store;
    let console_key = approval::console_key(store)?;
    let path = socket_path(&shared.user, &store.config()?.console);
    // A damaged budget file stops the console now, and not in the middle of a plan.
    store.answers_spent()?;
    file::create_private_dir(&store.console_dir())?;

    let agents = socket::listen(&path)?;
    let listening = Listening { agents: path };
    let approvers = socket::listen(&socket::approvers_path(&listening.agents))?;

    let for_agents = Arc::clone(shared);
    spawn_acceptor(agents, move |connection| agent::serve(&for_agents, connection))?;
    let for_approvers = Arc::clone(shared);
    spawn_acceptor(approvers, move |connection| {
        // An approver whose connection fails sees the failure at the other end.
        let _ = approval::serve(&for_approvers, &console_key, connection);
    })?;
    Ok(listening)
}

/// Starts a thread that accepts connections, and calls `serve` on a new thread for each.
fn spawn_acceptor(
    listener: UnixListener,
    serve: impl Fn(&UnixStream) + Send + Sync + 'static,
) -> io::Result<()> {
    let serve = Arc::new(serve);
    thread::Builder::new().spawn(move || {
        for connection in listener.incoming().flatten() {
            // This thread holds one reference to `serve`, and each open connection holds another.
            let open_connections = Arc::strong_count(&serve) - 1;
            if open_connections < MAX_CONNECTIONS {
                let serve = Arc::clone(&serve);
                // If no thread can be started, the connection is closed.
                let _ = thread::Builder::new().spawn(move || serve(&connection));
            }
        }
    })?;
    Ok(())
}
