//! What a client says about itself: once in `initialize`, or in each modern request.

use serde_json::{Value, json};
use stockade_diagnostics::text;
use stockade_json::{Object, string, to_value};
use stockade_mcp::code;
use stockade_mcp::params::Params;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Revision;
use stockade_mcp::translate::Level;

const MAX_NAME_LENGTH: usize = 100;

#[derive(Debug, Clone)]
pub(crate) struct Profile {
    /// The client's own claim. It goes into records, and decides nothing.
    pub(crate) name: Option<String>,
    pub(crate) capabilities: Value,
    /// `None` if the client wants no logs.
    pub(crate) log_level: Option<Level>,
}

impl Default for Profile {
    fn default() -> Self {
        Self { name: None, capabilities: json!({}), log_level: Some(Level::LOWEST) }
    }
}

/// What is wrong with a modern request's `_meta`.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ProfileError {
    #[error("`_meta` needs the protocol's version")]
    NoVersion,
    #[error("Unsupported protocol version")]
    UnsupportedVersion(String),
    #[error("`_meta` needs the client's capabilities")]
    NoCapabilities,
    #[error("`_meta` needs a known level of logging")]
    UnknownLevel,
}

impl ProfileError {
    pub(crate) fn to_reply(&self) -> Reply<'static> {
        let Self::UnsupportedVersion(requested) = self else {
            return Reply::error(code::INVALID_PARAMS, self);
        };
        let error = json!({
            "code": code::UNSUPPORTED_VERSION,
            "message": self.to_string(),
            "data": { "supported": [Revision::MODERN.date()], "requested": requested },
        });
        Reply::Error(error.to_string().into())
    }
}

impl Profile {
    /// `hello` is the parameters of `initialize`.
    pub(crate) fn of_legacy(hello: &Object<'_>) -> Self {
        let mut profile = Self { name: name_in(hello.get("clientInfo")), ..Self::default() };
        let capabilities = hello.value("capabilities");
        if capabilities.is_object() {
            profile.capabilities = capabilities;
        }
        profile
    }

    pub(crate) fn of_modern(params: &Params<'_>) -> Result<Self, ProfileError> {
        let meta = params.meta.as_ref().ok_or(ProfileError::NoVersion)?;
        let version = meta.protocol_version.and_then(string).ok_or(ProfileError::NoVersion)?;
        if version != Revision::MODERN.date() {
            return Err(ProfileError::UnsupportedVersion(version.into_owned()));
        }
        let capabilities = match meta.client_capabilities.map(to_value) {
            Some(Ok(capabilities)) if capabilities.is_object() => capabilities,
            _ => return Err(ProfileError::NoCapabilities),
        };
        let log_level = match meta.log_level {
            Some(level) => Some(Level::parse(level).ok_or(ProfileError::UnknownLevel)?),
            None => None,
        };
        Ok(Self { name: name_in(meta.client_info), capabilities, log_level })
    }

    /// Whether the client has said that it takes this question. `params` is raw JSON.
    pub(crate) fn can_answer(&self, method: &str, params: &str) -> bool {
        let capability = &self.capabilities[method.split('/').next().unwrap_or_default()];
        let is_url_elicitation = method == "elicitation/create"
            && Object::parse(params).is_ok_and(|params| params.value("mode") == "url");
        if is_url_elicitation { capability["url"].is_object() } else { capability.is_object() }
    }
}

fn name_in(client_info: Option<&str>) -> Option<String> {
    let name = Object::parse(client_info?).ok()?.string("name")?;
    Some(text::shorten(&name, MAX_NAME_LENGTH).into_owned())
}
