//! A client's request, as the text that it came in.

use stockade_json::Object;
use stockade_mcp::code;
use stockade_mcp::message::{Body, Message, Params};

use crate::client::Client;

/// `id` and `params` are slices of `text`.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) text: &'a str,
    pub(crate) id: &'a str,
    pub(crate) method: &'a str,
    pub(crate) params: &'a Params<'a>,
}

impl Request<'_> {
    /// For a request that the gateway has kept, or has made.
    pub(crate) fn with<T>(text: &str, work: impl FnOnce(Request<'_>) -> T) -> Option<T> {
        let Message { text, body } = Message::parse(text.as_bytes()).ok()?;
        let Body::Request { id, method, params } = &body else { return None };
        Some(work(Request { text, id, method, params }))
    }

    pub(crate) fn arguments(&self) -> &str {
        self.params.arguments.unwrap_or("{}")
    }

    /// All of them, where `params` has only those that most requests are routed by.
    pub(crate) fn parameters(&self) -> Object<'_> {
        #[derive(serde::Deserialize)]
        struct Whole<'a> {
            #[serde(borrow)]
            params: &'a serde_json::value::RawValue,
        }
        serde_json::from_str(self.text)
            .ok()
            .and_then(|whole: Whole<'_>| Object::parse(whole.params.get()).ok())
            .unwrap_or_default()
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.method == "server/discover"
            || self.params.meta().is_some_and(|meta| meta.protocol_version.is_some())
    }

    pub(crate) fn is_unknown_to(&self, client: &Client) {
        client.error(self.id, code::METHOD_NOT_FOUND, "Method not found");
    }
}
