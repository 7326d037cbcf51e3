//! One run of one client, which all the gateways that it has started share.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use stockade_launch::stdio_peer_name;
use stockade_store::audit::Identity;
use stockade_store::sessions::{self, Membership};
use stockade_store::{Error, Store};
use stockade_types::Sha256Hash;
use tokio::time::Instant;

use crate::flow;

/// How a gateway is reached, which decides whom it shares its session with.
#[derive(Clone, Copy)]
pub(crate) enum Transport {
    /// With the gateways that the same process talks to.
    Stdio,
    /// With those that take the same token. A client that opens an MCP session has its own instead.
    Http { token_hash: Option<Sha256Hash> },
    /// A command of Stockade's shares with nobody.
    Command,
}

impl Transport {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http { .. } => "http",
            Self::Command => "command",
        }
    }

    fn session_key(self) -> String {
        match self {
            Self::Stdio => format!("client-{}", stdio_peer_name()),
            Self::Http { token_hash: Some(hash) } => format!("token-{hash}"),
            Self::Http { token_hash: None } | Self::Command => {
                format!("own-{}", sessions::new_id())
            }
        }
    }
}

pub(crate) struct Session {
    id: String,
    /// When this gateway's part in the session began.
    pub(crate) started: SystemTime,
    folder: Folder,
    pub(crate) flow: flow::Memory,
    /// The client's name as it was last given, with the identity that was made from it.
    identity: RefCell<Option<(Option<String>, Identity)>>,
}

enum Folder {
    /// A trial keeps nothing, or the folder could not be made.
    None,
    Shared {
        path: PathBuf,
        /// `None` once the gateway has left the session.
        membership: RefCell<Option<Membership>>,
    },
    /// Of an MCP session over HTTP. Most never need a folder, so it is made on first use.
    Own { path: PathBuf, was_made: OnceCell<bool> },
}

/// An open call, as `status` shows it.
pub(crate) struct Opened {
    pub(crate) session: Rc<Session>,
    /// The tool's own name, or else the request's method.
    pub(crate) what: String,
    pub(crate) started: Instant,
}

impl Session {
    pub(crate) fn join(store: &Store, transport: Transport) -> Result<Rc<Self>, Error> {
        let membership = store.join_session(&transport.session_key())?;
        let id = membership.id().to_owned();
        let path = membership.folder();
        Ok(Self::new(id, Folder::Shared { path, membership: Some(membership).into() }))
    }

    pub(crate) fn without_folder() -> Rc<Self> {
        Self::new(sessions::new_id(), Folder::None)
    }

    /// A separate session that only this gateway serves. Its folder lies in this session's, so it
    /// goes with that if the gateway is killed.
    pub(crate) fn begin_another(&self) -> Rc<Self> {
        let Some(parent) = self.folder() else { return Self::without_folder() };
        let id = sessions::new_id();
        let folder = Folder::Own { path: parent.join(&id), was_made: OnceCell::new() };
        Self::new(id, folder)
    }

    fn new(id: String, folder: Folder) -> Rc<Self> {
        let flow = flow::Memory::default();
        Rc::new(Self { id, started: SystemTime::now(), folder, flow, identity: RefCell::default() })
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// The private folder that the session's gateways share. `None` if it could not be made.
    pub(crate) fn folder(&self) -> Option<&Path> {
        match &self.folder {
            Folder::None => None,
            Folder::Shared { path, .. } => Some(path),
            Folder::Own { path, was_made } => {
                let was_made = was_made.get_or_init(|| sessions::create_folder(path).is_ok());
                if *was_made { Some(path) } else { None }
            }
        }
    }

    /// How records name this session. Every call needs that, so it is kept while the name stays.
    pub(crate) fn identity(&self, client: Option<&str>, workspace: &Path) -> Identity {
        let mut kept = self.identity.borrow_mut();
        if let Some((name, identity)) = &*kept
            && name.as_deref() == client
        {
            return identity.clone();
        }
        let identity = Identity::new(client, &self.id, workspace);
        *kept = Some((client.map(str::to_owned), identity.clone()));
        identity
    }

    pub(crate) fn leave(&self) {
        if let Folder::Shared { membership, .. } = &self.folder {
            membership.take();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Folder::Own { path, was_made } = &self.folder
            && was_made.get().is_some()
        {
            let _ = std::fs::remove_dir_all(path);
        }
    }
}
