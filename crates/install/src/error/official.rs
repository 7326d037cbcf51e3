use stockade_diagnostics::Hint;
use stockade_http::Error as HttpError;

/// Why a lookup in the official MCP Registry gave nothing to install.
#[derive(Debug, thiserror::Error)]
pub enum OfficialError {
    #[error("STOCKADE_MCP_REGISTRY is not an https:// address")]
    BadAddress,
    #[error("could not ask the MCP Registry")]
    Http(#[source] HttpError),
    #[error("the MCP Registry's answer is not JSON")]
    NotJson,
    #[error("the MCP Registry has no `{name}{}`", prefixed("@", version))]
    NotFound { name: String, version: Option<String> },
    #[error("`{name}` has been deleted from the MCP Registry{}", prefixed(": ", reason))]
    Deleted { name: String, reason: Option<String> },
    #[error("the MCP Registry's answer is not about `{0}`")]
    OtherServer(String),
}

fn prefixed(prefix: &str, text: &Option<String>) -> String {
    match text {
        Some(text) => format!("{prefix}{text}"),
        None => String::new(),
    }
}

impl Hint for OfficialError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::BadAddress => "correct it, or unset it",
            Self::Http(HttpError::Status { status: 429, .. }) => {
                "it is limiting requests; try again in a few minutes"
            }
            Self::Http(_) => "check your connection and your proxy, or try again later",
            Self::NotFound { .. } => "`stockade addon search --remote WORD` finds its full name",
            Self::Deleted { .. } => {
                "that is done to spam and malware too, so choose another server"
            }
            Self::NotJson | Self::OtherServer(_) => return None,
        };
        Some(hint.to_owned())
    }
}
