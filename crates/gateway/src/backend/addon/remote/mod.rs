//! A remote addon, over Streamable HTTP or the older SSE.
//!
//! A task stands where a process would. It reads the same lines that a process would get, posts
//! each, and writes what comes back as lines. So the rest of the gateway treats both alike.

mod endpoint;
mod error;
mod login;
mod relay;
mod streams;

use std::rc::Rc;

use stockade_launch::{Denials, FilledEndpoint, Secrets};
use stockade_policy::offer::Surroundings;
use stockade_redact::is_secret_name;
use stockade_store::AddonLog;

use self::endpoint::{Endpoint, Header};
use self::login::Credentials;
pub use self::login::extra_root_certificates;
use super::freshness::Freshness;
use super::log::Log;
use super::process::{Process, Started};
use super::state::Addon;
use crate::failure::StartError;
use crate::wire::Reader;

pub(super) fn start(addon: &Rc<Addon>, log_file: Option<AddonLog>) -> Result<Started, StartError> {
    let shared = &addon.shared;
    let credentials = Credentials::load(shared, &addon.entry)?;
    let secrets = Secrets::of(&shared.user, &addon.entry)?;
    let mut redactor = shared.rules.borrow().redactor();
    secrets.make_known(&mut redactor);
    if let Some(token) = credentials.access_token() {
        redactor.add_known(&token);
    }

    for name in addon.entry.grants().env.iter().filter(|name| is_secret_name(name)) {
        if let Some(value) = shared.user.variable(name) {
            redactor.add_known(&value.to_string_lossy());
        }
    }

    let FilledEndpoint { url, headers: filled } =
        FilledEndpoint::of(&shared.user, &addon.entry, &secrets);
    let mut headers = Vec::new();
    for (name, value) in filled {
        if is_secret_name(&name) {
            // The last word, so that a token is masked without the `Bearer` before it too.
            redactor.add_known(value.rsplit(' ').next().unwrap_or(&value));
        }
        headers.push(Header { name, value });
    }
    let endpoint = Endpoint::new(addon, credentials, url, headers)?;

    // The gateway has limited the size of its own requests already.
    let (requests, input) = Reader::in_memory(usize::MAX);
    let (output, answers) = Reader::in_memory(shared.max_message_bytes());
    Ok(Started {
        input,
        output,
        log: Log::new(log_file, redactor),
        report: None,
        denials: Denials::default(),
        stderr: None,
        freshness: Freshness::default(),
        surroundings: Surroundings::default(),
        process: Process::spawn_task(relay::run(Rc::new(endpoint), requests, answers)),
    })
}
