//! The members of a message that routing and policy read.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A key, borrowed unless it has escapes.
#[derive(serde::Deserialize)]
pub(crate) struct Key<'a>(#[serde(borrow)] pub(crate) Cow<'a, str>);

/// Go reads `Name` as `name`, and `ſ` as `s`.
fn is_look_alike(key: &str, known: &str) -> bool {
    key.eq_ignore_ascii_case(known)
        || !key.is_ascii() && key.to_uppercase().to_lowercase() == known.to_lowercase()
}

/// A struct of an object's members. A member that is repeated, even in another case, is an error,
/// so that the gateway and a server cannot take one message two ways.
macro_rules! members {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($field:ident: $kind:ty = $key:expr),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Default)]
        $vis struct $name<'a> {
            $($vis $field: Option<$kind>),+
        }

        impl<'a> Deserialize<'a> for $name<'a> {
            fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_map(Self::default())
            }
        }

        impl<'a> Visitor<'a> for $name<'a> {
            type Value = Self;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
                while let Some(Key(key)) = map.next_key()? {
                    match &*key {
                        $(key if key == $key && self.$field.is_none() => self.$field = Some(map.next_value()?),)+
                        key if $(is_look_alike(key, $key))||+ => return Err(M::Error::custom("a repeated key")),
                        _ => drop(map.next_value::<IgnoredAny>()?),
                    }
                }
                Ok(self)
            }
        }
    };
}

pub const META_PREFIX: &str = "io.modelcontextprotocol/";
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

members! {
    pub struct Params {
        name: &'a RawValue = "name",
        arguments: &'a RawValue = "arguments",
        uri: &'a RawValue = "uri",
        reference: &'a RawValue = "ref",
        level: &'a RawValue = "level",
        request_id: &'a RawValue = "requestId",
        request_state: &'a RawValue = "requestState",
        progress_token: &'a RawValue = "progressToken",
        meta: Option<Meta<'a>> = "_meta",
    }
}

members! {
    pub struct Meta {
        progress_token: &'a RawValue = "progressToken",
        protocol_version: &'a RawValue = PROTOCOL_VERSION,
        client_capabilities: &'a RawValue = CLIENT_CAPABILITIES,
        log_level: &'a RawValue = LOG_LEVEL,
    }
}

members! {
    pub(crate) struct Envelope {
        version: IgnoredAny = "jsonrpc",
        id: &'a RawValue = "id",
        method: &'a RawValue = "method",
        params: Option<Params<'a>> = "params",
        result: &'a RawValue = "result",
        error: &'a RawValue = "error",
    }
}

impl<'a> Params<'a> {
    pub fn meta(&self) -> Option<&Meta<'a>> {
        self.meta.as_ref()?.as_ref()
    }

    /// A request's own, as raw JSON.
    pub fn asks_progress_by(&self) -> Option<&'a str> {
        self.meta()?.progress_token.map(RawValue::get).filter(|token| *token != "null")
    }
}
