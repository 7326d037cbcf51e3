//! Why a request did not get through to a remote addon.

use stockade_diagnostics::explain;
use stockade_http::Error as HttpError;
use stockade_json::Object;
use stockade_mcp::code;
use stockade_mcp::reply::Reply;
use stockade_types::AddonName;

#[derive(Debug, thiserror::Error)]
pub(super) enum RemoteError {
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("{}", explain(.0))]
    Store(#[from] stockade_store::Error),
    #[error(transparent)]
    Thread(#[from] tokio::task::JoinError),
    #[error("its token could not be refreshed: {0}")]
    Refresh(HttpError),
    #[error("the server wants a login (run `stockade addon login {0}`)")]
    LoginNeeded(AddonName),
    #[error("the server had ended the session, so nothing was done; try again")]
    SessionEnded,
    #[error("the server closed the request without an answer")]
    NoAnswer,
    #[error("the server has no event stream")]
    NoStream,
    #[error("the server names no address of its own to post to")]
    NoPostUrl,
}

impl RemoteError {
    /// The JSON-RPC error that stands in for the addon's answer.
    pub(super) fn to_reply(&self) -> Reply<'static> {
        let code = match self {
            Self::Http(HttpError::Status { status: 400..=499, body, .. }) => {
                if let Some(servers_own) = error_in(body) {
                    return servers_own;
                }
                code::HTTP_REFUSED
            }
            Self::NoStream | Self::NoPostUrl => code::HTTP_REFUSED,
            Self::LoginNeeded(_) => code::LOGIN_NEEDED,
            _ => code::GATEWAY_FAILED,
        };
        Reply::error(code, self)
    }

    pub(super) fn has_code(&self, code: i32) -> bool {
        self.to_reply().error_code() == Some(code)
    }
}

/// The JSON-RPC error in the body of an HTTP refusal, on one line.
fn error_in(body: &str) -> Option<Reply<'static>> {
    let error = Object::parse(body).ok()?.get("error")?.replace(['\n', '\r'], " ");
    code::of(&error)?;
    Some(Reply::Error(error.into()))
}
