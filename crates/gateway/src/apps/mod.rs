//! Holds an app's page to the hosts that its addon is granted.
//!
//! A page runs in the client, outside any sandbox of Stockade's, and the client lets it reach the
//! sources that the addon declares. So those are cut down to the grant on their way to the client.

mod sources;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::SystemTime;

use stockade_diagnostics::text;
use stockade_mcp::apps::csp;
use stockade_permissions::Network;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_types::hosts::HostRule;

use crate::records::Event;
use crate::shared::Shared;

/// An addon can declare any number of sources, and each one that is reported is remembered.
const MAX_REPORTED_SOURCES: usize = 256;
const MAX_SOURCES_IN_A_REPORT: usize = 16;
const MAX_QUOTED_SOURCE_LENGTH: usize = 200;

/// The sources that the user has been told were cut, each with its addon's name.
#[derive(Default)]
pub(crate) struct ReportedSources(RefCell<BTreeSet<(String, String)>>);

/// An answer or a definition of this addon, with only the sources that the addon is granted.
/// `None` if it declares no others.
pub(crate) fn confined(shared: &Shared, entry: &ServerEntry, json: &str) -> Option<String> {
    if !csp::may_be_in(json) {
        return None;
    }
    let granted = hosts_for_pages(&shared.current_rules(), entry)?;
    let mut cut = Vec::new();
    let confined = csp::rewritten(json, &mut |source| {
        let allowed = sources::allowed_part(source, &granted);
        if allowed != [source] && cut.len() < MAX_REPORTED_SOURCES {
            cut.push(source.to_owned());
        }
        allowed
    });
    report(shared, entry, &cut);
    confined
}

/// `None` if the addon may reach any address.
fn hosts_for_pages(rules: &Rules, entry: &ServerEntry) -> Option<Vec<HostRule>> {
    let Some(endpoint) = entry.transport.endpoint() else {
        let isolation = rules.addon_isolation(entry);
        let network = &isolation.permissions()?.network;
        return (*network != Network::Any).then(|| network.hosts().to_vec());
    };
    // A remote server can pass what it is told to any public host, so its page gains nothing by
    // doing so. But the page is on the user's network, where the server is not.
    let mut hosts = vec![HostRule::Public];
    if rules.check_network(&Network::Hosts(hosts.clone())).is_err() {
        hosts.clear();
    }
    hosts.extend(HostRule::of_address_in(endpoint.url.as_str()));
    Some(hosts)
}

/// Says once of each source that it was cut: to the client's log, the addon's and the audit log.
fn report(shared: &Shared, entry: &ServerEntry, cut: &[String]) {
    let addon = &entry.name;
    let mut reported = shared.reported_sources.0.borrow_mut();
    let mut new = Vec::new();
    for source in cut {
        let quoted = text::shorten(source, MAX_QUOTED_SOURCE_LENGTH).escape_debug().to_string();
        if new.len() < MAX_SOURCES_IN_A_REPORT
            && reported.len() < MAX_REPORTED_SOURCES
            && reported.insert((addon.to_string(), quoted.clone()))
        {
            new.push(quoted);
        }
    }
    if new.is_empty() {
        return;
    }

    let mut message = format!("its page is not granted {}", new.join(", "));
    let wanted = new.iter().filter_map(|source| sources::grant_for(source));
    let flags: BTreeSet<_> = wanted.map(|host| format!(" --allow-host '{host}'")).collect();
    if !flags.is_empty() && !entry.transport.is_remote() {
        let flags = String::from_iter(flags);
        message += &format!("; to grant that, run `stockade addon allow {addon}{flags}`");
    }
    shared.warn(format!("addon `{addon}`: {message}"));
    let sources = new.iter().map(String::as_str).collect();
    shared.records.event(shared.clients.identity(), &Event::PageDenied { addon, sources });
    if !shared.is_trial() {
        let now = humantime::format_rfc3339_seconds(SystemTime::now());
        // A full disk must not stop the answer.
        let _ = shared.user.store.addon_log(addon).append(&format!("{now} stockade: {message}\n"));
    }
}
