//! Finds the address and the path that a request names. They are for telling a story, and only a
//! local address has a say in a label.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use stockade_json::{all_strings, string};
use stockade_mcp::message::Request;
use stockade_policy::flow::{FlowMode, is_address_name, is_local_address, is_path_name};

use crate::call::outside_any_string;

/// While the rule only records, it reads this much of each end of long arguments.
const EXAMINED_BYTES: usize = 2048;
/// A longer path or address is cut, far behind what a story shows of it.
const MAX_PLACE_BYTES: usize = 1024;
const WEB_SCHEMES: &[&str] = &["http", "https", "ws", "wss", "ftp"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Places {
    pub(super) address: Option<Address>,
    pub(super) path: Option<String>,
    /// Whether the address, or the path, came under a name that says so.
    is_address_named: bool,
    is_path_named: bool,
    /// Whether a further address has another host.
    pub(super) has_other_hosts: bool,
}

/// A URL without its login, its query and its fragment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Address {
    pub(super) text: String,
    /// Where the host is in `text`, if this is a web address.
    host: Option<(usize, usize)>,
}

/// One request's places. Judging it and noting its answer both need them, and they are looked for
/// only once.
#[derive(Default)]
pub(crate) struct LazyPlaces(OnceCell<Option<Rc<Places>>>);

impl LazyPlaces {
    /// `None` if the request names nothing.
    pub(super) fn get(&self, request: &Request<'_>, mode: FlowMode) -> Option<&Rc<Places>> {
        let find = || {
            let places = Places::of(request, mode);
            (places.path.is_some() || places.address.is_some()).then(|| Rc::new(places))
        };
        self.0.get_or_init(find).as_ref()
    }
}

impl Places {
    fn of(request: &Request<'_>, mode: FlowMode) -> Self {
        let mut places = Self::default();
        for_each_value(request, mode, |name, value| places.consider(name, value));
        places
    }

    pub(super) fn host(&self) -> Option<&str> {
        self.address.as_ref()?.host()
    }

    fn consider(&mut self, name: &str, value: &str) {
        let value = value[..value.floor_char_boundary(MAX_PLACE_BYTES)].trim_ascii();
        if let Some(path) = value.strip_prefix("file://") {
            let path = path.split(['?', '#']).next().unwrap_or_default();
            return self.add_path(path, true);
        }
        let is_address_named = is_address_name(name);
        if let Some(address) = Address::parse(value, is_address_named) {
            self.add_address(address, is_address_named);
        } else if is_path_name(name) && !value.is_empty() && !value.contains('\n') {
            self.add_path(value, true);
        } else if looks_like_path(value) {
            self.add_path(value, false);
        }
    }

    fn add_address(&mut self, address: Address, is_named: bool) {
        if let (Some(known), Some(new)) = (self.host(), address.host()) {
            self.has_other_hosts |= known != new;
        }
        if self.address.is_none() || is_named && !self.is_address_named {
            self.address = Some(address);
            self.is_address_named = is_named;
        }
    }

    fn add_path(&mut self, path: &str, is_named: bool) {
        if self.path.is_none() || is_named && !self.is_path_named {
            self.path = Some(path.to_owned());
            self.is_path_named = is_named;
        }
    }
}

impl Address {
    /// Under a name such as `url`, the scheme may be left out.
    fn parse(value: &str, is_named: bool) -> Option<Self> {
        let scheme_length = value.bytes().take(16).take_while(u8::is_ascii_alphanumeric).count();
        let (scheme, rest) = value.split_at(scheme_length);
        let (scheme, rest) = match rest.strip_prefix("://") {
            Some(rest) => (Some(scheme), rest),
            None if is_named => (None, value),
            None => return None,
        };
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        // Browsers and libraries disagree on where such an address leads.
        if authority.contains(|c: char| c == '\\' || c.is_whitespace()) {
            return None;
        }
        let host_and_port = authority.rsplit('@').next()?;
        let host = match host_and_port.rsplit_once(':') {
            Some((host, port)) if !port.contains(']') => host,
            _ => host_and_port,
        };
        if scheme.is_none() && (!host.contains('.') || host.starts_with('.')) {
            return None;
        }
        // Text that merely starts with an address is not to be kept.
        let path = rest.split(|c: char| matches!(c, '?' | '#') || c.is_whitespace()).next()?;
        let separator = if scheme.is_some() { "://" } else { "" };
        let text = [scheme.unwrap_or_default(), separator, host_and_port, path].concat();
        let start = text.len() - host_and_port.len() - path.len();
        let is_web =
            scheme.is_none_or(|own| WEB_SCHEMES.iter().any(|web| own.eq_ignore_ascii_case(web)));
        Some(Self {
            host: (is_web && !host.is_empty()).then_some((start, start + host.len())),
            text,
        })
    }

    pub(super) fn host(&self) -> Option<&str> {
        self.host.map(|(start, end)| &self.text[start..end])
    }
}

/// Whether any of a request's addresses is on this machine or its network.
pub(super) fn names_local_address(request: &Request<'_>, mode: FlowMode) -> bool {
    let mut is_found = false;
    for_each_value(request, mode, |name, value| {
        is_found |= is_local_address(value, is_address_name(name));
    });
    is_found
}

fn looks_like_path(value: &str) -> bool {
    let rest = value.strip_prefix("~/").or(value.strip_prefix('/')).unwrap_or_default();
    rest.starts_with(|c: char| c.is_alphanumeric() || c == '.')
        && !rest.contains(char::is_whitespace)
}

/// Visits each string of the arguments with the last key before it, and a resource's address.
fn for_each_value(request: &Request<'_>, mode: FlowMode, mut visit: impl FnMut(&str, &str)) {
    if let Some(uri) = request.params.uri.and_then(string) {
        visit("uri", &uri);
    }
    let arguments = request.arguments();
    if mode >= FlowMode::Ask || arguments.len() <= 2 * EXAMINED_BYTES {
        return for_each_in_json(arguments, &mut visit);
    }
    // The quote ends a string that was cut, such as an address that carries a whole file.
    let head = &arguments[..arguments.floor_char_boundary(EXAMINED_BYTES)];
    for_each_in_json(&format!("{}\"", head.trim_end_matches('\\')), &mut visit);
    let tail = &arguments[arguments.ceil_char_boundary(arguments.len() - EXAMINED_BYTES)..];
    for_each_in_json(outside_any_string(tail), &mut visit);
}

fn for_each_in_json(json: &str, visit: &mut impl FnMut(&str, &str)) {
    let mut key = Cow::Borrowed("");
    for (range, text) in all_strings(json) {
        if json[range.end + 1..].trim_ascii_start().starts_with(':') {
            key = text;
        } else {
            visit(&key, &text);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};
    use stockade_mcp::write;

    use super::*;

    fn places(arguments: &Value, mode: FlowMode) -> Places {
        let text = write::request_text(1, "tools/call", json!({ "arguments": arguments }));
        Places::of(&Request::parse(&text).unwrap(), mode)
    }

    #[test]
    fn an_address_loses_its_login_query_and_fragment() {
        for (url, expected) in [
            ("https://a.example/p?q=1#f", Some(("https://a.example/p", Some("a.example")))),
            ("HTTP://u:pw@a.example:8080?q", Some(("HTTP://a.example:8080", Some("a.example")))),
            ("https://a.example@b.example/", Some(("https://b.example/", Some("b.example")))),
            ("http://[::1]/x and more", Some(("http://[::1]/x", Some("[::1]")))),
            ("a.example/x?y", Some(("a.example/x", Some("a.example")))),
            ("notes://today", Some(("notes://today", None))),
            ("https://a.example\\@b.example/", None),
            ("../x", None),
        ] {
            let found = places(&json!({ "url": url }), FlowMode::Warn).address;
            assert_eq!(found.as_ref().map(|one| (one.text.as_str(), one.host())), expected);
        }
    }

    #[test]
    fn a_named_place_counts_first_and_content_is_no_place() {
        let arguments = json!({
            "referrer": "https://a.example", "url": "https://b.example",
            "first": "/x", "paths": ["my notes.txt"],
        });
        let found = places(&arguments, FlowMode::Warn);
        assert_eq!((found.host(), found.has_other_hosts), (Some("b.example"), true));
        assert_eq!(found.path.as_deref(), Some("my notes.txt"));
        let content = json!({ "a": "// a note", "b": "/* c */", "c": "see https://a.example" });
        assert_eq!(places(&content, FlowMode::Ask), Places::default());
    }

    #[test]
    fn long_arguments_show_their_ends_and_under_ask_their_middle() {
        let long = "x\"\n".repeat(5000);
        let carrying = json!({ "url": format!("https://a.example/?{long}"), "path": "/p" });
        let found = places(&carrying, FlowMode::Warn);
        assert_eq!((found.host(), found.path.as_deref()), (Some("a.example"), Some("/p")));
        let padded = json!({ "a": long, "url": "https://a.example", "z": long });
        assert_eq!(places(&padded, FlowMode::Ask).host(), Some("a.example"));
    }

    proptest! {
        #[test]
        fn any_cut_of_any_text_is_read(padding in 1950..2060_usize, text in "(\\PC|[\\x00-\\x1f\"\\\\:/@]){0,40}") {
            let value = format!("{}{}", "x".repeat(padding), text.repeat(200));
            places(&json!({ "url": value, "uri": text, "a": value }), FlowMode::Warn);
        }
    }
}
