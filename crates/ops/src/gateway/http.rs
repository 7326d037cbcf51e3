//! Serves the gateway over HTTP.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use stockade_gateway::Gate;
use stockade_store::{Error as StoreError, file};

use super::scope::Scope;
use crate::context::Ops;
use crate::error::Error;

const MAX_TOKEN_FILE_BYTES: u64 = 64 * 1024;

pub struct HttpOptions {
    /// A port on loopback, or `HOST:PORT`.
    pub address: String,
    pub authentication: Authentication,
    /// Further names that a request may give as its `Host`.
    pub host_names: Vec<String>,
}

pub enum Authentication {
    /// The token that Stockade makes on first use.
    OwnToken,
    TokenFile(PathBuf),
    /// Anyone who can connect is served, which is allowed on loopback only.
    None,
}

pub struct Listening {
    pub address: SocketAddr,
    pub token_file: Option<PathBuf>,
}

/// Calls `ready` once requests are being accepted, and serves until a signal ends the process.
pub fn serve_http(
    ops: &Ops,
    scope: Scope,
    options: HttpOptions,
    ready: impl FnOnce(&Listening),
) -> Result<(), Error> {
    let HttpOptions { address, authentication, mut host_names } = options;
    let mut setup = scope.into_setup(ops)?;
    let token_file = match authentication {
        Authentication::OwnToken => Some(ops.store().token_file()?),
        Authentication::TokenFile(path) => Some(path),
        Authentication::None => None,
    };
    let mut token = None;
    if let Some(path) = &token_file {
        token = Some(read_token(path)?);
        // An addon that could read the token could call every other addon.
        setup.user.secret_files.push(file::resolve(path));
    }

    let (host, port) = split_address(&address)?;
    let listen_error = |cause: io::Error| Error::Listen { address: address.clone(), cause };
    let listener = TcpListener::bind((host, port)).map_err(listen_error)?;
    let bound = listener.local_addr().map_err(listen_error)?;
    if token.is_none() && !bound.ip().is_loopback() {
        return Err(Error::NoAuthOffLoopback);
    }

    host_names.push(host.to_owned());
    let gate = Gate::new(token.as_deref(), bound.ip(), host_names);
    let listening = Listening { address: bound, token_file };
    Ok(stockade_gateway::serve_http(setup, listener, gate, || ready(&listening))?)
}

fn split_address(address: &str) -> Result<(&str, u16), Error> {
    let (host, port) = address.rsplit_once(':').unwrap_or(("", address));
    let host = if host.is_empty() { "127.0.0.1" } else { host.trim_matches(['[', ']']) };
    let port = port.parse().map_err(|_| Error::NoPort(address.to_owned()))?;
    Ok((host, port))
}

fn read_token(path: &Path) -> Result<String, Error> {
    let bytes = file::read(path, MAX_TOKEN_FILE_BYTES)?;
    let text = stockade_document::decode(&bytes).map_err(StoreError::invalid(path))?;
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::BadToken(path.to_owned()));
    }
    Ok(token.to_owned())
}
