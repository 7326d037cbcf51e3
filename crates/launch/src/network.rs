//! Prepares the relay, which makes a confined process's connections for it.

use std::path::{Path, PathBuf};

use stockade_egress::{Authority, Egress, Front, Key, Proxy};
use stockade_permissions::Network;
use stockade_store::file;
use stockade_types::hosts::HostRule;

use crate::environment::{CERTIFICATE_VARIABLES, Environment};
use crate::{Error, UserContext};

/// The variable that adds to Node's root certificates.
const NODE_EXTRA_ROOTS: &str = "NODE_EXTRA_CA_CERTS";
/// The variables that replace the root certificates of other programs.
const ROOTS_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];
const PROXY_VARIABLES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

/// Describes the relay for one launch, and sets the variables that the process needs to use it.
///
/// To add `keys` to requests, the relay must end the process's TLS connections. The certificates
/// that the process has to trust for that are written to a folder that `new_folder` makes.
pub(crate) fn relay(
    user: &UserContext,
    network: &Network,
    keys: Vec<Key>,
    env: &mut Environment,
    new_folder: impl FnOnce() -> Result<PathBuf, Error>,
) -> Result<Egress, Error> {
    let proxy = Proxy::from_variables(|name| Some(user.variable(name)?.to_str()?.to_owned()))?;
    // macOS has no way to hand the relay a process's sockets, so there the relay is an HTTP proxy.
    let front = if cfg!(target_os = "macos") { Some(open_front(env)?) } else { None };
    // The c-ares resolver does not accept the relay's socket for UDP, but can ask over TCP.
    env.insert("RES_OPTIONS".into(), "use-vc".into());
    // The process needs no search domains, since the relay's own lookup applies them.
    env.insert("LOCALDOMAIN".into(), ".".into());
    let mut egress = Egress { network: network.clone(), proxy, front, authority: None };
    if !keys.is_empty() {
        let authority = Authority::new(keys, &users_root_files(user))?;
        trust_authority(&authority, user, &new_folder()?, env)?;
        egress.authority = Some(authority);
    }
    Ok(egress)
}

fn open_front(env: &mut Environment) -> Result<Front, Error> {
    let front = Front::open().map_err(Error::Prepare)?;
    for name in PROXY_VARIABLES {
        env.insert(name.into(), front.url().into());
    }
    env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    Ok(front)
}

/// The files of root certificates that the user's variables name.
fn users_root_files(user: &UserContext) -> Vec<PathBuf> {
    let named = CERTIFICATE_VARIABLES.iter().filter_map(|name| user.variable(name));
    named.map(PathBuf::from).filter(|path| path.is_file()).collect()
}

/// Writes the root certificates to `folder`, and points the process's variables at them.
fn trust_authority(
    authority: &Authority,
    user: &UserContext,
    folder: &Path,
    env: &mut Environment,
) -> Result<(), Error> {
    let all_roots_pem = folder.join("roots.pem");
    file::write(&all_roots_pem, authority.all_roots_pem.as_bytes())?;
    for name in ROOTS_VARIABLES {
        env.insert(name.into(), all_roots_pem.clone().into());
    }

    // Node takes only one file of extra roots, so the user's own are copied into the new file.
    let mut extra_roots = authority.root_pem.clone();
    if let Some(path) = user.variable(NODE_EXTRA_ROOTS)
        && let Ok(users_roots) = file::read(path.as_ref(), file::MAX_FILE_BYTES)
    {
        extra_roots += &String::from_utf8_lossy(&users_roots);
    }
    let extra_roots_file = folder.join("added.pem");
    file::write(&extra_roots_file, extra_roots.as_bytes())?;
    env.insert(NODE_EXTRA_ROOTS.into(), extra_roots_file.into());
    Ok(())
}

/// The ports on this machine that the process may connect to directly where the relay is a proxy:
/// the proxy's own port, and those that are granted on `localhost`.
pub(crate) fn loopback_ports(egress: &Egress) -> Vec<u16> {
    let mut ports = Vec::new();
    if let Some(front) = &egress.front {
        ports.push(front.port);
    }
    for rule in egress.network.hosts() {
        if let HostRule::At(host, port) = rule
            && host.is_localhost()
        {
            ports.push(*port);
        }
    }
    ports
}
