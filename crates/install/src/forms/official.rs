//! The official MCP Registry's API.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;
use stockade_document::Problem;
use stockade_http::{Download, Url};
use stockade_store::file;

use super::{elements, listing, text};
use crate::{Context, Error, Loaded, Origin};

const PUBLIC_REGISTRY: &str = "https://registry.modelcontextprotocol.io";
const PAGE: usize = 100;
pub const MOST_RESULTS: usize = 1000;
const MOST_PAGES: usize = 100;
const ATTEMPTS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Serialize)]
pub struct Entry {
    pub name: String,
    pub version: String,
    pub description: String,
    pub status: String,
    /// `npm`, `pypi`, `mcpb`, `oci`, `remote` and so on.
    pub forms: Vec<String>,
    pub installable: bool,
}

/// The newest version of each server whose name holds `query`, up to [`MOST_RESULTS`].
pub fn search(context: Context<'_>, query: &str) -> Result<Vec<Entry>, Error> {
    let (mut found, mut cursors) = (Vec::<Entry>::new(), Vec::<String>::new());
    let limit = PAGE.to_string();
    loop {
        let mut asked = vec![("version", "latest"), ("limit", &limit), ("search", query)];
        asked.extend(cursors.last().map(|cursor| ("cursor", cursor.as_str())));
        let page = get(context, &[], &asked)?;
        for item in elements(&page["servers"]) {
            let (server, status) = (&item["server"], text(&standing(item)["status"]));
            let kinds =
                elements(&server["packages"]).iter().map(|package| text(&package["registryType"]));
            let mut forms: Vec<_> = kinds
                .chain(elements(&server["remotes"]).first().map(|_| "remote".to_owned()))
                .collect();
            forms.dedup();
            let (name, installable) =
                (text(&server["name"]), listing::load(server, Origin::Typed).is_ok());
            if status != "deleted"
                && !name.is_empty()
                && found.iter().all(|earlier| earlier.name != name)
            {
                found.push(Entry {
                    name,
                    version: text(&server["version"]),
                    description: text(&server["description"]),
                    status,
                    forms,
                    installable,
                });
            }
        }
        let next = text(&page["metadata"]["nextCursor"]);
        if next.is_empty()
            || cursors.contains(&next)
            || cursors.len() == MOST_PAGES
            || found.len() >= MOST_RESULTS
        {
            return Ok(found);
        }
        cursors.push(next);
    }
}

pub(crate) fn load(
    context: Context<'_>,
    name: &str,
    version: Option<&str>,
) -> Result<Loaded, Error> {
    let item =
        get(context, &[name, "versions", version.unwrap_or("latest")], &[]).map_err(|error| {
            match error {
                Error::Official(stockade_http::Error::Status { status: 404 | 410, .. }) => {
                    let wanted =
                        version.map_or(name.to_owned(), |version| format!("{name}@{version}"));
                    let problem = Problem::new(format!("the MCP Registry has no `{wanted}`"));
                    problem
                        .with_hint("`stockade addon search --remote WORD` finds its full name")
                        .into()
                }
                other => other,
            }
        })?;
    let (status, reason) =
        (text(&standing(&item)["status"]), text(&standing(&item)["statusMessage"]));
    let reason = if reason.is_empty() {
        reason
    } else {
        format!(": {}", stockade_diagnostics::text::shorten(&reason, 300))
    };
    if status == "deleted" {
        let problem =
            Problem::new(format!("`{name}` has been deleted from the MCP Registry{reason}"));
        return Err(problem
            .with_hint("that is done to spam and malware too, so choose another server")
            .into());
    }
    if item["server"]["name"] != name {
        return Err(Problem::new(format!("the MCP Registry's answer is not about `{name}`")).into());
    }
    let mut loaded = listing::load(&item["server"], Origin::Form(format!("mcp:{name}")))?;
    loaded.warnings.extend(
        (status == "deprecated").then(|| format!("its publisher has deprecated {name}{reason}")),
    );
    Ok(loaded)
}

fn standing(item: &Value) -> &Value {
    &item["_meta"]["io.modelcontextprotocol.registry/official"]
}

fn get(context: Context<'_>, path: &[&str], query: &[(&str, &str)]) -> Result<Value, Error> {
    let base = context
        .user
        .variable("STOCKADE_MCP_REGISTRY")
        .map_or(PUBLIC_REGISTRY.into(), |url| url.to_string_lossy());
    let refusal = || {
        Problem::new("STOCKADE_MCP_REGISTRY is not an https:// address")
            .with_hint("correct it, or unset it")
    };
    let mut url = Url::parse(&base)
        .ok()
        .filter(|_| stockade_http::is_private_channel(&base))
        .ok_or_else(refusal)?;
    url.path_segments_mut()
        .map_err(|()| refusal())?
        .pop_if_empty()
        .extend(["v0.1", "servers"])
        .extend(path);
    for (name, value) in query.iter().filter(|(_, value)| !value.is_empty()) {
        url.query_pairs_mut().append_pair(name, value);
    }
    context.progress.step("Asking the MCP Registry");
    let download = Download {
        url: url.as_str(),
        bearer: None,
        limit: file::LARGEST_BYTES,
        interrupted: context.interrupted,
    };
    let mut attempt = 1;
    loop {
        let wait = match download.to_vec() {
            Ok(bytes) => {
                return super::parse(&bytes)
                    .map_err(|_| Problem::new("the MCP Registry's answer is not JSON").into());
            }
            Err(stockade_http::Error::Status { status: 429 | 502..=504, retry_after, .. })
                if attempt < ATTEMPTS && retry_after.is_none_or(|wait| wait <= LONGEST_WAIT) =>
            {
                retry_after.unwrap_or(Duration::from_millis(250) * 2u32.pow(attempt))
            }
            Err(error) => return Err(Error::Official(error)),
        };
        let until = Instant::now() + wait;
        while Instant::now() < until {
            context.check_interrupted()?;
            std::thread::sleep(Duration::from_millis(20));
        }
        attempt += 1;
    }
}
