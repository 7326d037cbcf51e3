//! Why a request did not get through to a remote addon.

use stockade_diagnostics::explain;
use stockade_http::{Error as HttpError, oauth};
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
    Thread(#[from] std::io::Error),
    #[error("its token could not be refreshed: {0}")]
    Refresh(oauth::Error),
    #[error("the server wants a login (run `stockade addon login {0}`)")]
    LoginNeeded(AddonName),
    #[error("the server had ended the session, so nothing was done; try again")]
    SessionEnded,
    #[error(
        "the server closed the request without an answer; it may have begun the work, so the \
         request was not sent again"
    )]
    NoAnswer,
    #[error("the server has no event stream")]
    NoStream,
    #[error("the server names no address of its own to post to")]
    NoPostUrl,
}

impl RemoteError {
    /// The JSON-RPC error that stands in for the addon's answer.
    pub(super) fn to_reply(&self) -> Reply<'static> {
        if let Some(servers_own) = error_in(self.body()) {
            return servers_own;
        }
        let code = match self {
            Self::Http(HttpError::Status { status: 400..=499, .. }) => code::HTTP_REFUSED,
            Self::NoStream | Self::NoPostUrl => code::HTTP_REFUSED,
            Self::LoginNeeded(_) => code::LOGIN_NEEDED,
            _ => code::GATEWAY_FAILED,
        };
        Reply::error(code, self)
    }

    /// The status with which the server refused the request.
    pub(super) fn status(&self) -> Option<u16> {
        match self {
            Self::Http(HttpError::Status { status, .. }) => Some(*status),
            _ => None,
        }
    }

    /// The body of the server's refusal. It is empty for any other failure.
    pub(super) fn body(&self) -> &str {
        match self {
            Self::Http(HttpError::Status { body, .. }) => body,
            _ => "",
        }
    }

    /// The code of the JSON-RPC error in the server's refusal.
    pub(super) fn servers_code(&self) -> Option<i32> {
        error_in(self.body())?.error_code()
    }

    /// Whether no connection could be made, so that the server has seen nothing of the request.
    pub(super) fn is_not_connected(&self) -> bool {
        matches!(self, Self::Http(HttpError::NotConnected { .. }))
    }

    /// Whether the connection broke, or a proxy says that the server behind it is down. The server
    /// may have begun the request.
    pub(super) fn is_interruption(&self) -> bool {
        matches!(self, Self::Http(HttpError::Transport { .. }))
            || matches!(self.status(), Some(502..=504))
    }
}

/// The JSON-RPC error in a body, on one line.
pub(super) fn error_in(body: &str) -> Option<Reply<'static>> {
    let error = Object::parse(body).ok()?.get("error")?.replace(['\n', '\r'], " ");
    code::of(&error)?;
    Some(Reply::Error(error.into()))
}
