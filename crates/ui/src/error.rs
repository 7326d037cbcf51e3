//! Why the server cannot start.

use std::io;

use stockade_diagnostics::Hint;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not listen on 127.0.0.1:{port}")]
    Listen {
        port: u16,
        #[source]
        cause: io::Error,
    },
    #[error("could not start the page's server")]
    Start(#[from] io::Error),
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Listen { .. } => {
                Some("give another --port, or none to have a free one chosen".to_owned())
            }
            Self::Start(_) => None,
        }
    }
}
