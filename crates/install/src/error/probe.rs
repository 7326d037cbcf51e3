use std::io;

/// Why a server that was started for a trial gave no offer. Each message is shown after the addon's
/// name.
///
/// The gateway's errors are held as text, because this crate does not depend on the gateway.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    /// A remote addon is withheld until the user logs in.
    #[error("{message}")]
    NeedsLogin { message: String },
    /// The gateway withholds the addon for any other reason.
    #[error("{message}")]
    Withheld { message: String },
    /// The gateway itself could not start, or was interrupted.
    #[error("{message}")]
    Gateway { message: String },
    #[error("{0}")]
    TemporaryWorkspace(io::Error),
    #[error("did not say what it offers")]
    NoOffer,
}
