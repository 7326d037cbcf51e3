//! Why a gateway did not start, or stopped.

use std::io;
use std::sync::Arc;

use stockade_diagnostics::Hint;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the gateway's input or output failed")]
    Io(#[source] io::Error),
    #[error(transparent)]
    Store(Arc<stockade_store::Error>),
    #[error("--no-auth is refused, since `{0}` could reach the port and call every tool")]
    Reachable(String),
    #[error("interrupted")]
    Interrupted,
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Store(error) => error.hint(),
            Self::Reachable(_) => {
                Some("leave out --no-auth, or serve another addon alone with --only".to_owned())
            }
            Self::Io(_) | Self::Interrupted => None,
        }
    }
}
