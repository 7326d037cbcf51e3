use stockade_diagnostics::Hint;

/// Why a `server.json` or a bundle could not be turned into a command or an address.
#[derive(Debug, thiserror::Error)]
pub enum FormError {
    #[error("it has no input named `{name}`")]
    UnknownInput { name: String, known: Vec<String> },
    #[error("`{0}` is a secret, which --input does not take")]
    SecretAsInput(String),
    #[error("the input `{name}` takes {}", choices.join(" or "))]
    NotAChoice { name: String, choices: Vec<String> },
    #[error("the input `{0}` takes a number")]
    NotANumber(String),
    #[error("the input `{name}` takes a number of {limit}")]
    OutOfRange { name: String, limit: String },
    #[error("the input `{0}` takes true or false")]
    NotABoolean(String),
    #[error("its bundle has to be downloaded first")]
    BundleNotDownloaded,
    #[error("a bundle without a hash is downloaded only over HTTPS")]
    BundleNeedsHttps,
    #[error("its command, `{0}`, is not in the bundle")]
    CommandNotInBundle(String),
    /// Says which system the bundle is for.
    #[error("the bundle is not for this system: {0}")]
    OtherSystem(String),
}

impl Hint for FormError {
    fn hint(&self) -> Option<String> {
        match self {
            Self::UnknownInput { known, .. } if known.is_empty() => {
                Some("it has none; see --env".to_owned())
            }
            Self::UnknownInput { known, .. } => Some(format!("it has {}", known.join(", "))),
            Self::SecretAsInput(name) => {
                Some(format!("run `stockade secret set {name}`, and pass --secret {name}"))
            }
            Self::OtherSystem(_) => Some("look for a bundle for this system".to_owned()),
            Self::NotAChoice { .. }
            | Self::OutOfRange { .. }
            | Self::NotANumber(_)
            | Self::NotABoolean(_)
            | Self::BundleNotDownloaded
            | Self::BundleNeedsHttps
            | Self::CommandNotInBundle(_) => None,
        }
    }
}
