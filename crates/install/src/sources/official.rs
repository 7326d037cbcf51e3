//! The official MCP Registry's API.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;
use stockade_diagnostics::text::shorten;
use stockade_http::{Error as HttpError, Url, is_private_channel};
use stockade_launch::UserContext;
use stockade_store::file;

use super::{Loaded, Origin};
use crate::forms::json::{self, elements, text};
use crate::forms::listing::Listing;
use crate::{Context, Error, OfficialError};

/// Starts a source that names a server in the official registry.
pub(crate) const SOURCE_PREFIX: &str = "mcp:";
const PUBLIC_REGISTRY: &str = "https://registry.modelcontextprotocol.io";
/// The key under `_meta` that holds the registry's own facts about a server.
const META_KEY: &str = "io.modelcontextprotocol.registry/official";

const PAGE_SIZE: &str = "100";
const MAX_PAGES: usize = 100;
pub const MAX_RESULTS: usize = 1000;

const MAX_ATTEMPTS: u32 = 4;
const BACKOFF_UNIT: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
const INTERRUPT_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// One server that a search found.
#[derive(Serialize)]
pub struct SearchResult {
    pub name: String,
    pub version: String,
    pub description: String,
    pub status: String,
    /// How the server is delivered: `npm`, `pypi`, `mcpb`, `oci`, `remote` and so on.
    pub forms: Vec<String>,
    pub installable: bool,
}

impl SearchResult {
    fn read(item: &Value) -> Self {
        let server = &item["server"];
        let packages = elements(&server["packages"]);
        let mut forms: Vec<_> =
            packages.iter().map(|package| text(&package["registryType"])).collect();
        if !elements(&server["remotes"]).is_empty() {
            forms.push("remote".to_owned());
        }
        forms.dedup();
        Self {
            name: text(&server["name"]),
            version: text(&server["version"]),
            description: text(&server["description"]),
            status: status_of(item),
            forms,
            installable: Listing::read(server).is_ok(),
        }
    }
}

/// Finds the newest version of each server whose name contains `query`, or else of every server. No
/// further page is read once there are [`MAX_RESULTS`].
pub fn search(context: Context<'_>, query: Option<&str>) -> Result<Vec<SearchResult>, Error> {
    let mut results: Vec<SearchResult> = Vec::new();
    let mut cursors: Vec<String> = Vec::new();
    loop {
        let url = search_url(context.user, query, cursors.last())?;
        let page = get_json(context, &url)?;
        for found in elements(&page["servers"]).iter().map(SearchResult::read) {
            let is_new = results.iter().all(|result| result.name != found.name);
            if is_new && found.status != "deleted" && !found.name.is_empty() {
                results.push(found);
            }
        }

        let next = text(&page["metadata"]["nextCursor"]);
        // A cursor that repeats would lead round in a circle.
        let is_last_page = next.is_empty() || cursors.contains(&next);
        if is_last_page || cursors.len() == MAX_PAGES || results.len() >= MAX_RESULTS {
            return Ok(results);
        }
        cursors.push(next);
    }
}

pub(super) fn load(
    context: Context<'_>,
    name: &str,
    version: Option<&str>,
) -> Result<Loaded, Error> {
    let url = servers_url(context.user, &[name, "versions", version.unwrap_or("latest")])?;
    let item = match get_json(context, &url) {
        Ok(item) => item,
        Err(Error::Official(OfficialError::Http(HttpError::Status {
            status: 404 | 410, ..
        }))) => {
            let version = version.map(str::to_owned);
            return Err(OfficialError::NotFound { name: name.to_owned(), version }.into());
        }
        Err(error) => return Err(error),
    };

    let status = status_of(&item);
    let reason = status_reason(&item);
    if status == "deleted" {
        return Err(OfficialError::Deleted { name: name.to_owned(), reason }.into());
    }
    if item["server"]["name"] != name {
        return Err(OfficialError::OtherServer(name.to_owned()).into());
    }

    let mut listing = Listing::read(&item["server"])?;
    if status == "deprecated" {
        listing.warnings.push(match reason {
            Some(reason) => format!("its publisher has deprecated {name}: {reason}"),
            None => format!("its publisher has deprecated {name}"),
        });
    }
    Ok(Loaded::from_listing(listing, Origin::Form(format!("{SOURCE_PREFIX}{name}"))))
}

fn status_of(item: &Value) -> String {
    text(&item["_meta"][META_KEY]["status"])
}

fn status_reason(item: &Value) -> Option<String> {
    let reason = text(&item["_meta"][META_KEY]["statusMessage"]);
    if reason.is_empty() { None } else { Some(shorten(&reason, 300).into_owned()) }
}

fn search_url(
    user: &UserContext,
    query: Option<&str>,
    cursor: Option<&String>,
) -> Result<Url, OfficialError> {
    let mut url = servers_url(user, &[])?;
    url.query_pairs_mut().append_pair("version", "latest").append_pair("limit", PAGE_SIZE);
    if let Some(query) = query {
        url.query_pairs_mut().append_pair("search", query);
    }
    if let Some(cursor) = cursor {
        url.query_pairs_mut().append_pair("cursor", cursor);
    }
    Ok(url)
}

/// Returns the address of the list of servers, with `segments` appended to its path.
fn servers_url(user: &UserContext, segments: &[&str]) -> Result<Url, OfficialError> {
    let base = match user.variable("STOCKADE_MCP_REGISTRY") {
        Some(base) => base.to_string_lossy(),
        None => PUBLIC_REGISTRY.into(),
    };
    if !is_private_channel(&base) {
        return Err(OfficialError::BadAddress);
    }
    let mut url = Url::parse(&base).map_err(|_| OfficialError::BadAddress)?;
    url.path_segments_mut()
        .map_err(|()| OfficialError::BadAddress)?
        .pop_if_empty()
        .extend(["v0.1", "servers"])
        .extend(segments);
    Ok(url)
}

/// Asks the registry, and asks again while the registry is busy.
fn get_json(context: Context<'_>, url: &Url) -> Result<Value, Error> {
    context.progress.step("Asking the MCP Registry");
    let request = context.http_get(url.as_str(), file::MAX_FILE_BYTES);
    let mut attempt = 1;
    loop {
        let error = match request.to_vec() {
            Ok(bytes) => return Ok(json::parse(&bytes).map_err(|_| OfficialError::NotJson)?),
            Err(error) => error,
        };
        let Some(delay) = retry_delay(&error, attempt) else {
            return Err(OfficialError::Http(error).into());
        };
        sleep_unless_interrupted(context, delay)?;
        attempt += 1;
    }
}

/// Returns how long to wait after a failed attempt, or `None` to give up.
fn retry_delay(error: &HttpError, attempt: u32) -> Option<Duration> {
    let HttpError::Status { status: 429 | 502..=504, retry_after, .. } = error else { return None };
    let delay = retry_after.unwrap_or(BACKOFF_UNIT * 2u32.pow(attempt));
    if attempt < MAX_ATTEMPTS && delay <= MAX_RETRY_DELAY { Some(delay) } else { None }
}

fn sleep_unless_interrupted(context: Context<'_>, delay: Duration) -> Result<(), Error> {
    let deadline = Instant::now() + delay;
    while Instant::now() < deadline {
        context.check_interrupted()?;
        std::thread::sleep(INTERRUPT_POLL_INTERVAL);
    }
    Ok(())
}
