//! Asks a running addon for its tools and prompts. A list that goes wrong costs only itself.

use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;
use stockade_mcp::code;
use stockade_mcp::headers::Mirrors;
use stockade_mcp::repair::{self, Kind, Pages, Turn};
use stockade_mcp::revision::Era;
use stockade_mcp::tool::{MAX_TOOLS, Tool};
use stockade_policy::offer::{Definitions, Offer};

use super::connection::Connection;
use super::handshake::result_of;
use super::saved_offer;
use crate::clock::Stopwatch;
use crate::failure::HandshakeError;

/// How long a start waits for a list that went unanswered the last time.
const SHORT_WAIT: Duration = Duration::from_millis(250);
/// How long it waits for prompts, and for tools that were not announced.
const SIDE_LIST_WAIT: Duration = Duration::from_secs(2);
/// The same across a network, or in a trial, which decides what is approved.
const LONG_SIDE_LIST_WAIT: Duration = Duration::from_secs(5);
/// An offer keeps this many notes. The log has the rest.
const MAX_KEPT_NOTES: usize = 20;

/// One list, as far as it could be read.
struct Fetched {
    /// Masked.
    definitions: Definitions,
    notes: Vec<String>,
    /// Why the list did not come to its end.
    failure: Option<HandshakeError>,
}

/// Completes the offer that the handshake returned. All of the offer is masked.
///
/// The offer has the addon's own definitions, since those are what the user approves. They are
/// repaired when they are served.
pub(super) async fn fetch_offer(
    connection: &Connection,
    greeting: &Offer,
) -> Result<Offer, HandshakeError> {
    let era = greeting.era();
    let mut offer = greeting.clone();
    let addon = &connection.addon;
    offer.surroundings =
        saved_offer::surroundings(&addon.shared, &addon.entry, connection.surroundings.clone());

    // Some servers have tools and do not say so. They are asked too, and may fail.
    let mut tools = fetch_list(connection, greeting, Kind::Tool(era)).await;
    if let Some(too_long @ HandshakeError::ListTooLong(_)) = tools.failure {
        return Err(too_long);
    }
    let failure = settle(connection, &mut offer, Kind::Tool(era), &mut tools);
    if era == Era::Modern && addon.entry.transport.is_remote() {
        leave_out_bad_mirrors(&mut tools);
    }
    offer.tools = tools.definitions;
    let mut notes = tools.notes;

    if let Some(failure) = failure
        && offer.tools.is_empty()
        && greeting.has("tools")
    {
        // A login or a grant would cure these, so they are no quirks of the addon.
        if matches!(failure, HandshakeError::Unreachable { .. })
            || !connection.denials.notable().is_empty()
        {
            return Err(failure);
        }
        offer.lacks_tools = true;
    }
    if greeting.has("prompts") {
        let mut prompts = fetch_list(connection, greeting, Kind::Prompt).await;
        settle(connection, &mut offer, Kind::Prompt, &mut prompts);
        offer.prompts = prompts.definitions;
        notes.extend(prompts.notes);
    }
    offer.quirks = log_notes(connection, &notes);
    Ok(offer)
}

/// Reads every page of a list.
async fn fetch_list(connection: &Connection, greeting: &Offer, kind: Kind) -> Fetched {
    let key = kind.list_key();
    let mut pages = Pages::new(key, MAX_TOOLS, connection.addon.shared.max_message_bytes());
    let (mut notes, failure) = match read_safely(connection, greeting, key, &mut pages).await {
        Ok(note) => (Vec::from_iter(note), None),
        Err(failure) => (Vec::new(), Some(failure)),
    };

    let items = pages.into_items();
    let masked: Vec<_> = items.iter().map(|item| connection.masked(item)).collect();
    notes.extend(repair::list(kind, masked.iter().map(AsRef::as_ref)).1);
    if !greeting.has(key) && items.is_empty() {
        notes.clear();
    }
    let raw = masked.into_iter().filter_map(|json| RawValue::from_string(json.into_owned()).ok());
    let definitions = raw.filter_map(Tool::new).map(|tool| tool.definition).collect();
    Fetched { definitions, notes, failure }
}

/// A list that a client might never have asked for must not keep the addon from starting. So asking
/// for one counts as a probe: if the process exits, another is started, and that one is not asked.
async fn read_safely(
    connection: &Connection,
    greeting: &Offer,
    key: &'static str,
    pages: &mut Pages,
) -> Result<Option<String>, HandshakeError> {
    let addon = &connection.addon;
    if addon.offering.fatal_lists.borrow().contains(key) {
        return Err(HandshakeError::Fatal(key));
    }
    if !is_side_list(greeting, key) || addon.link().is_some() {
        return read_pages(connection, greeting, key, pages).await;
    }
    addon.offering.fatal_lists.borrow_mut().insert(key);
    connection.is_probing.set(true);
    let read = read_pages(connection, greeting, key, pages).await;
    connection.is_probing.set(false);
    addon.offering.fatal_lists.borrow_mut().remove(key);
    read
}

/// Whether the list is any other than that of the tools that the addon has announced.
fn is_side_list(greeting: &Offer, key: &str) -> bool {
    key != "tools" || !greeting.has(key)
}

/// Returns a note if the list was odd.
async fn read_pages(
    connection: &Connection,
    greeting: &Offer,
    key: &'static str,
    pages: &mut Pages,
) -> Result<Option<String>, HandshakeError> {
    let channel = &connection.channel;
    let method = format!("{key}/list");
    let mut stopwatch = Stopwatch::start();
    let longest_wait = connection.addon.timeouts().start;
    let mut wait = usual_wait(connection, greeting, key).min(longest_wait);
    let mut params = json!({});
    loop {
        let (id, mut answer) = channel.begin_request(greeting.era(), &method, &params);
        let mut reply = stopwatch.timeout_at(wait.min(SHORT_WAIT), &mut answer).await;
        if reply.is_err() && (connection.quirks.is_slow() || !was_unanswered(connection, key)) {
            reply = stopwatch.timeout_at(wait, &mut answer).await;
        }
        let Ok(Ok(reply)) = reply else {
            connection.quirks.note_overdue(key, id);
            return Err(HandshakeError::Unanswered(key));
        };
        if reply.error_code() == Some(code::METHOD_NOT_FOUND) {
            return Ok(Some(format!("it announces {key}, but does not know `{method}`")));
        }
        match pages.add(result_of(connection, &method, &reply)?) {
            Turn::Next(next) => params = next,
            Turn::End(note) => return Ok(note),
            Turn::TooLong => return Err(HandshakeError::ListTooLong(key)),
            Turn::NotAList => return Err(HandshakeError::NotAList(key)),
        }
        // The addon does list these, so the other pages are worth the wait.
        wait = longest_wait;
        if stopwatch.elapsed() >= wait {
            return Err(HandshakeError::Unanswered(key));
        }
    }
}

fn usual_wait(connection: &Connection, greeting: &Offer, key: &str) -> Duration {
    let addon = &connection.addon;
    if !is_side_list(greeting, key) || connection.quirks.is_slow() {
        addon.timeouts().start
    } else if addon.shared.is_trial() || addon.entry.transport.is_remote() {
        LONG_SIDE_LIST_WAIT
    } else {
        SIDE_LIST_WAIT
    }
}

/// Whether the addon left this list unanswered when it was last asked, by any gateway.
fn was_unanswered(connection: &Connection, key: &str) -> bool {
    let addon = &connection.addon;
    if addon.shared.is_trial() {
        return false;
    }
    let store = &addon.shared.user.store;
    let latest = addon
        .last_offer()
        .or_else(|| store.seen_offer(&addon.entry).ok().flatten())
        .or_else(|| store.approved_offer(&addon.entry).ok().flatten());
    latest.is_some_and(|offer| offer.unanswered.iter().any(|list| list == key))
}

/// Deals with a list that did not come to its end, and returns why it did not. What the addon
/// listed before stands in for a list of which nothing came.
fn settle(
    connection: &Connection,
    offer: &mut Offer,
    kind: Kind,
    list: &mut Fetched,
) -> Option<HandshakeError> {
    let failure = list.failure.take()?;
    let key = kind.list_key();
    if matches!(failure, HandshakeError::Unanswered(_)) {
        offer.unanswered.push(key.to_owned());
    }
    if !list.definitions.is_empty() {
        list.notes.push(format!("{failure}; its list of {key} is cut off there"));
        return Some(failure);
    }

    let earlier = earlier_offer(connection).filter(|earlier| earlier.era() == offer.era());
    let Offer { tools, prompts, .. } = earlier.unwrap_or_default();
    list.definitions = if kind == Kind::Prompt { prompts } else { tools };
    if !list.definitions.is_empty() {
        list.notes.push(format!("{failure}; the {key} that it listed before are served"));
    } else if offer.has(key) {
        list.notes.push(format!("{failure}; no {key} are known"));
    }
    Some(failure)
}

fn earlier_offer(connection: &Connection) -> Option<Offer> {
    let addon = &connection.addon;
    if addon.shared.is_trial() {
        return None;
    }
    addon.last_offer().or_else(|| {
        Some(saved_offer::read(&addon.shared, &addon.entry, addon.wanted_era()).ok()??.0)
    })
}

/// The protocol has a client over HTTP leave out a tool whose headers it could not write.
fn leave_out_bad_mirrors(tools: &mut Fetched) {
    for definition in tools.definitions.extract_if(.., |tool| Mirrors::of(tool.get()).is_err()) {
        let name = Tool::new(definition).map(|tool| tool.name).unwrap_or_default();
        tools.notes.push(format!("tool `{name}` is left out: it has an invalid `x-mcp-header`"));
    }
}

/// Returns the notes to keep, masked and safe to print.
pub(super) fn log_notes(connection: &Connection, notes: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    for note in notes {
        let note = connection.log.clean_lines(note).join(" ");
        connection.quirks.log(&connection.log, &note);
        if kept.len() < MAX_KEPT_NOTES {
            kept.push(note);
        }
    }
    if notes.len() > kept.len() {
        kept.push(format!("and {} more, which its log has once it runs", notes.len() - kept.len()));
    }
    kept
}
