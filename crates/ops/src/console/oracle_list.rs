//! Answers `locked_oracles`.
//!
//! The list is filtered here, so that this works with a console of any version.

use serde::Deserialize;
use serde_json::{Value, json};
use stockade_console::protocol::{ListedOracle, Reply, Request};
use stockade_console::{Client, Code, Error};

use crate::oracles::Filter;

#[derive(Deserialize)]
pub(super) struct Arguments {
    #[serde(alias = "type")]
    pub(super) media_type: Option<String>,
    #[serde(alias = "query")]
    pub(super) words: Option<String>,
}

pub(super) fn list(console: &Client, filter: &Filter) -> Result<Value, Error> {
    let (Reply::Oracles { oracles: all }, Reply::Status { limits, .. }) =
        (console.request(&Request::Oracles)?, console.request(&Request::Status)?)
    else {
        return Err(Code::Fault.into());
    };
    let mut reply = json!({});
    let bundled = all.iter().filter(|oracle| oracle.identity.official);
    let bundled: Vec<_> = bundled.map(|oracle| oracle.identity.oracle.as_str()).collect();
    let max_answers = limits.max_plugins_per_handle.min(limits.max_answers_per_file);
    // These come before the list, which a client may cut short.
    if let Some(sweep) = filter.first_sweep(&bundled, max_answers) {
        reply["first_sweep"] = json!(sweep);
    }
    let kept: Vec<_> = all.iter().filter(|oracle| keeps(filter, oracle)).collect();
    if filter.is_empty() {
        reply["hint"] = "give `media_type` for a shorter list, and for what to ask first".into();
    } else if kept.is_empty() {
        reply["hint"] = "no oracle matches; each word must be in it, so try fewer or others".into();
    }
    reply["oracles"] = json!(kept);
    Ok(reply)
}

fn keeps(filter: &Filter, oracle: &ListedOracle) -> bool {
    let ListedOracle { identity, question, one, zero, accepts, .. } = oracle;
    filter.keeps(accepts, [&identity.oracle, question, one, zero])
}
