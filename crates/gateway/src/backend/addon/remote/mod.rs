//! A remote addon, over Streamable HTTP or the older SSE.
//!
//! A task stands where a process would. It reads the same lines that a process would get, posts
//! each, and writes what comes back as lines. So the rest of the gateway treats both alike.
//! The task lasts for one session, so a lost session is a process that has to be replaced (`loss`).

mod answer;
mod endpoint;
mod error;
mod events;
mod login;
mod loss;
mod memory;
mod relay;
mod request;
mod session;
mod streams;

use std::io::{self, ErrorKind};
use std::rc::Rc;

use stockade_launch::{Denials, FilledEndpoint, Secrets};
use stockade_policy::offer::Surroundings;
use stockade_redact::is_secret_name;
use stockade_store::AddonLog;

use self::endpoint::{Endpoint, Header};
pub use self::login::extra_root_certificates;
use self::login::{Credentials, read_on_thread};
pub(super) use self::memory::RemoteMemory;
use super::freshness::Freshness;
use super::lifecycle::State;
use super::log::Log;
use super::process::{Process, Started};
use super::state::Addon;
use crate::failure::StartError;
use crate::wire::Reader;

pub(super) async fn start(
    addon: &Rc<Addon>,
    log_file: Option<AddonLog>,
) -> Result<Started, StartError> {
    let retiring = async {
        while !matches!(*addon.state(), State::Retiring(_)) {
            addon.changed.notified().await;
        }
    };
    // A locked keyring holds the start up, and must not hold up the gateway's end as well.
    tokio::select! {
        started = start_relay(addon, log_file) => started,
        () = retiring => Err(io::Error::from(ErrorKind::Interrupted).into()),
    }
}

async fn start_relay(addon: &Rc<Addon>, log_file: Option<AddonLog>) -> Result<Started, StartError> {
    let shared = &addon.shared;
    let credentials = Credentials::new(addon)?;
    // This reads the login, which the move needs.
    credentials.stored_tokens().await.map_err(io::Error::other)?;
    credentials.move_to_keyring().await;
    let secrets = read_on_thread(addon, Secrets::of).await??;
    let mut redactor = shared.rules.borrow().redactor();
    secrets.make_known(&mut redactor);
    let sent_tokens = redactor.renewed_values();

    for name in addon.entry.grants().env.iter().filter(|name| is_secret_name(name)) {
        if let Some(value) = shared.user.variable(name) {
            redactor.add_known(&value.to_string_lossy());
        }
    }

    let FilledEndpoint { url, headers: filled } =
        FilledEndpoint::of(&shared.user, &addon.entry, &secrets);
    let rules = shared.current_rules();
    let address_check = shared.mode.launch(&shared.user, &rules, &addon.entry).address_check()?;
    if address_check.as_ref().is_some_and(|check| !check.allows(&url)) {
        return Err(stockade_launch::Error::FilledAddressRefused.into());
    }
    let mut headers = Vec::new();
    for (name, value) in filled {
        if is_secret_name(&name) {
            // The last word, so that a token is masked without the `Bearer` before it too.
            redactor.add_known(value.rsplit(' ').next().unwrap_or(&value));
        }
        headers.push(Header { name, value });
    }
    let log = Log::new(log_file, redactor);
    let endpoint =
        Endpoint::new(addon, credentials, sent_tokens, url, &headers, log.clone(), address_check)?;

    // The gateway has limited the size of its own requests already.
    let (requests, input) = Reader::in_memory(usize::MAX);
    let (output, answers) = Reader::in_memory(shared.max_message_bytes());
    Ok(Started {
        input,
        output,
        log,
        report: None,
        denials: Denials::default(),
        traffic: endpoint.traffic.clone(),
        stderr: None,
        freshness: Freshness::default(),
        surroundings: Surroundings::default(),
        process: Process::spawn_task(relay::run(Rc::new(endpoint), requests, answers)),
    })
}
