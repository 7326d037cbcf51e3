//! Puts a refused Unix socket or listening port in words, and proposes its grant.

use std::path::Path;

use stockade_permissions::Grants;
use stockade_permissions::socket::hands_over_account;
use stockade_sandbox::SocketDenial;
use stockade_types::template;

use super::finding::{Finding, Subject, printable, shown};
use super::harmless::is_probed_socket;
use super::surroundings::Surroundings;

/// Returns `None` for what runtimes try as a matter of course.
pub(super) fn reported(surroundings: &Surroundings, denial: &SocketDenial) -> Option<Finding> {
    match denial {
        SocketDenial::Connect(path) if is_probed_socket(path) => None,
        SocketDenial::Connect(path) => Some(connection(surroundings, path)),
        SocketDenial::ConnectAbstract(name) if is_probed_socket(Path::new(name)) => None,
        SocketDenial::ConnectAbstract(name) => {
            let what = format!(
                "was denied the abstract socket @{}, which has no path that could be granted",
                printable(name)
            );
            Some(Finding::notice(Subject::Socket(name.into()), what))
        }
        SocketDenial::Listen(port) => Some(listening(*port)),
        SocketDenial::ListenPrivately(0) => None,
        SocketDenial::ListenPrivately(port) => {
            let what = format!(
                "listens on port {port} of a loopback of its own, which the machine's other programs cannot reach"
            );
            let grants = Grants { listen: vec![*port], ..Grants::default() };
            Some(Finding::proposing(Subject::PrivatePort(*port), what, grants))
        }
    }
}

pub(super) fn connection(surroundings: &Surroundings, real: &Path) -> Finding {
    let subject = Subject::Socket(real.to_owned());
    let socket = shown(real);
    let is_named = surroundings.account_sockets.iter().any(|named| real.starts_with(named));
    if is_named || hands_over_account(real) {
        let what = format!("tried to use the socket {socket}, which hands over the user's account");
        return Finding::warning(subject, what);
    }
    if surroundings.guarded_paths.is_left_out(real) {
        let what = format!("tried to use the socket {socket}, which is guarded");
        return Finding::warning(subject, what);
    }
    let mut grants = Grants::default();
    // The user must be able to see exactly which socket the command grants.
    if real.to_str() == Some(&socket) {
        grants.sockets.push(template::literal(&socket));
    }
    Finding::proposing(subject, format!("was denied the socket {socket}"), grants)
}

pub(super) fn listening(port: u16) -> Finding {
    let mut grants = Grants::default();
    let mut which = "a port that the system picks".to_owned();
    if port != 0 {
        grants.listen.push(port);
        which = format!("port {port}");
    }
    let what = format!(
        "was denied listening on {which} (namespaces would give it a loopback of its own: see `stockade doctor`)"
    );
    Finding::proposing(Subject::Listen(port), what, grants)
}
