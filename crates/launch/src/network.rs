//! What stands between a launch and the network.

use std::path::{Path, PathBuf};

use stockade_egress::{Authority, Egress, Front, Key, Proxy};
use stockade_permissions::Network;
use stockade_store::file;
use stockade_types::hosts::HostRule;

use crate::environment::{CERTIFICATE_VARIABLES, Environment};
use crate::{Error, UserContext};

/// This one adds to a runtime's roots.
const NODE_ROOTS: &str = "NODE_EXTRA_CA_CERTS";
/// Each of these replaces them.
const ROOTS_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
];

/// With `keys`, the certificates that the process is to trust are written to a `new_folder`.
pub(crate) fn relay(
    user: &UserContext,
    network: &Network,
    keys: Vec<Key>,
    env: &mut Environment,
    new_folder: impl FnOnce() -> Result<PathBuf, Error>,
) -> Result<Egress, Error> {
    let proxy = Proxy::from_variables(|name| Some(user.variable(name)?.to_str()?.to_owned()))?;
    let front = cfg!(target_os = "macos").then(Front::open).transpose().map_err(Error::Prepare)?;
    if let Some(front) = &front {
        env.extend(
            ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"]
                .map(|name| (name.into(), front.url().into())),
        );
        env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    }
    // The c-ares resolver does not take the relay's socket for UDP, but can ask it over TCP.
    env.insert("RES_OPTIONS".into(), "use-vc".into());
    // The relay's own lookup applies the search domains.
    env.insert("LOCALDOMAIN".into(), ".".into());
    let mut egress = Egress { network: network.clone(), proxy, front, authority: None };
    if !keys.is_empty() {
        let own_roots = CERTIFICATE_VARIABLES.iter().filter_map(|name| user.variable(name));
        let own_roots: Vec<_> =
            own_roots.map(PathBuf::from).filter(|path| path.is_file()).collect();
        let authority = egress.authority.insert(Authority::new(keys, &own_roots)?);
        let folder = new_folder()?;
        let mut offer = |name: &str, pem: &str, variables: &[&str]| {
            let path = Path::new(&folder).join(name);
            env.extend(variables.iter().map(|variable| (variable.into(), path.clone().into())));
            file::write(&path, pem.as_bytes())
        };
        offer("roots.pem", &authority.all_roots, ROOTS_VARIABLES)?;
        let added = user
            .variable(NODE_ROOTS)
            .and_then(|path| file::read(path.as_ref(), file::LARGEST_BYTES).ok());
        let added = String::from_utf8_lossy(&added.unwrap_or_default()).into_owned();
        offer("added.pem", &format!("{}{added}", authority.own_root), &[NODE_ROOTS])?;
    }
    Ok(egress)
}

/// Where there is a proxy: its port, and those on this machine that a program may use directly.
pub(crate) fn loopback_ports(egress: &Egress) -> Vec<u16> {
    let local = egress.network.hosts().iter().filter_map(|rule| match rule {
        HostRule::At(host, port) if host.is_localhost() => Some(*port),
        _ => None,
    });
    egress.front.iter().map(|front| front.port).chain(local).collect()
}
