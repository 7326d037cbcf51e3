//! What all of a gateway's addons share.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use serde_json::Value;
use stockade_launch::{Home, Host, Launch, Standing};
use stockade_policy::rules::Rules;
use stockade_policy::server::Server;
use stockade_store::Recorder;
use tokio::sync::Notify;

pub(crate) struct Shared {
    pub(crate) host: Arc<Host>,
    pub(crate) rules: RefCell<Arc<Rules>>,
    pub(crate) standing: Standing,
    /// Whether homes, tool records, logs and counts are kept. A trial keeps none.
    pub(crate) keeps_records: bool,
    pub(crate) recorder: RefCell<Option<Recorder>>,
    pub(crate) meters: Cell<bool>,
    pub(crate) prefixes_names: bool,
    pub(crate) warn: fn(&str),
    /// Signalled when the list of tools may have changed.
    pub(crate) tools_changed: Notify,
}

impl Shared {
    pub(crate) fn set_rules(&self, rules: Rules) {
        self.meters.set(rules.addons().metering);
        self.recorder.borrow().iter().for_each(|recorder| recorder.configure(&rules.config.audit));
        self.rules.replace(Arc::new(rules));
    }

    pub(crate) fn message_limit(&self) -> usize {
        let limit = self.rules.borrow().config.gateway.max_message_size.0;
        usize::try_from(limit).unwrap_or(usize::MAX)
    }

    pub(crate) fn record(&self, event: &str, details: &Value) {
        self.recorder.borrow().iter().for_each(|recorder| recorder.event(event, details));
    }
}

pub(crate) fn launch<'a>(
    host: &'a Host,
    rules: &'a Rules,
    server: &'a Server,
    standing: &Standing,
) -> Launch<'a> {
    let home =
        if matches!(standing, Standing::Installed) { Home::Lasting } else { Home::Throwaway };
    Launch { home, standing: standing.clone(), ..Launch::new(host, rules, server) }
}
