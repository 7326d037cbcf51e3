//! Why a marketplace or an oracle could not be added, refreshed, verified or published.

use jiff::Timestamp;
use stockade_diagnostics::{Hint, text};
use stockade_document::Problem;
use stockade_manifest::marketplace::index::PLATFORM;
use stockade_policy::refusal::Refusal;
use stockade_types::{MarketplaceName, OracleName, Sha256Hash};

use crate::authoring::AuthoringError;

/// Each `what` describes a file, as in "the index of `acme`".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    // Downloads.
    #[error("the index's address must be https, or on loopback, with no login, query or fragment")]
    BadIndexAddress,
    #[error("the address of {what} is not https")]
    InsecureAddress { what: String },
    #[error("could not download {what}")]
    Download { what: String, source: stockade_http::Error },
    #[error("{what} hashes to {found}, and the index says {listed}")]
    WrongHash { what: String, found: Sha256Hash, listed: Sha256Hash },
    #[error("{}", problem.in_file(what))]
    Malformed { what: String, problem: Box<Problem> },

    // Signatures.
    #[error("{what} was signed by `{signer}`, which the identity pattern does not match")]
    WrongSigner { what: String, signer: String },
    #[error("{what} was signed through the issuer `{found}`, not `{expected}`")]
    WrongIssuer { what: String, found: String, expected: String },
    #[error("{what} was not signed with the marketplace's key")]
    WrongKey { what: String },
    #[error("the signature of {what} was made for another file")]
    OtherFile { what: String },
    #[error("the signature of {what} does not hold: {}", text::shorten(&reason.to_string(), 300))]
    BadBundle { what: String, reason: BundleError },

    // Indexes.
    #[error("a marketplace is already named `{0}`")]
    NameTaken(MarketplaceName),
    #[error("the index of `{name}` is dated {generated}, in the future")]
    FutureIndex { name: MarketplaceName, generated: Timestamp },
    #[error("the index of `{name}` is from {served}, and one from {seen} has been seen")]
    OlderIndex { name: MarketplaceName, served: Timestamp, seen: Timestamp },
    #[error("`{name}` now serves the index of another marketplace, `{}`", text::shorten(other, 60))]
    OtherMarketplace { name: MarketplaceName, other: String },

    // Oracles.
    #[error("`{0}` is a bundled oracle's name, which no marketplace can take")]
    BundledName(OracleName),
    #[error("`{0}` has no version for this machine that is not yanked")]
    NoRelease(OracleName),
    #[error("`{name}` has no version {version}")]
    UnknownVersion { name: OracleName, version: String },
    #[error("`{name}` {version} has been yanked")]
    Yanked { name: OracleName, version: String },
    #[error("`{name}` {version} has no binary for {}/{}", PLATFORM.0, PLATFORM.1)]
    NoBinary { name: OracleName, version: String },
    #[error("{what} is that of `{name}` {version}")]
    OtherManifest { what: String, name: OracleName, version: String },
    #[error("`{name}` is installed from `{marketplace}`")]
    InstalledFromElsewhere { name: OracleName, marketplace: MarketplaceName },
    #[error("`{name}` {version} has been published again, with other content")]
    Republished { name: OracleName, version: String },
    #[error("another command has changed `{0}` meanwhile")]
    ChangedMeanwhile(OracleName),
    #[error("its marketplace, `{marketplace}`, is not in the config")]
    MarketplaceGone { name: OracleName, marketplace: MarketplaceName },

    // Authors' commands.
    #[error(transparent)]
    Authoring(#[from] AuthoringError),

    // Any step.
    #[error(transparent)]
    Invalid(#[from] Problem),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Launch(#[from] stockade_launch::Error),
    #[error(transparent)]
    Store(#[from] stockade_store::Error),
}

/// Why a Sigstore bundle proves nothing about a file.
#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error("it is not a Sigstore bundle, as cosign 3 writes them ({0})")]
    NotABundle(SigstoreFailure),
    #[error("it is an attestation, and not the file's signature")]
    Attestation,
    #[error("it names no file")]
    NoDigest,
    #[error("{0}")]
    Unverified(SigstoreFailure),
}

/// Each of Sigstore's crates has an error type of its own.
type SigstoreFailure = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    pub(crate) fn malformed(what: &str) -> impl FnOnce(Problem) -> Self {
        move |problem| Self::Malformed { what: what.to_owned(), problem: problem.into() }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::BadIndexAddress => "write it as https://example.org/oracles/index.json",
            Self::InsecureAddress { .. } | Self::OtherManifest { .. } => "tell its maintainers",
            Self::Download { source: stockade_http::Error::TooLarge(_), .. }
            | Self::Malformed { .. } => {
                "nothing was changed; check the address, or tell its maintainers"
            }
            Self::Download { .. } => {
                "nothing was changed; check the address and the network, and try again"
            }

            Self::WrongSigner { .. } | Self::WrongIssuer { .. } | Self::WrongKey { .. } => {
                "nothing was changed; check with its maintainers who signs it"
            }
            Self::OtherFile { .. } | Self::BadBundle { .. } | Self::WrongHash { .. } => {
                "nothing was changed; if it is not in the middle of a release, tell its maintainers"
            }

            Self::NameTaken(_) => "choose another name, or remove that one",
            Self::FutureIndex { .. } => "check this machine's clock",
            Self::OlderIndex { .. } => {
                "an old index could hide a yank; try again later, or tell its maintainers"
            }
            Self::OtherMarketplace { .. } => "if that is meant, remove it and add it again",

            Self::BundledName(_) => "use the bundled one",
            Self::NoRelease(_)
            | Self::UnknownVersion { .. }
            | Self::Yanked { .. }
            | Self::NoBinary { .. } => "`stockade oracle search` shows what can be installed",
            Self::InstalledFromElsewhere { name, .. } => {
                &format!("first run `stockade oracle remove {name}`")
            }
            Self::Republished { .. } => "its author has to give that a new version",
            Self::ChangedMeanwhile(_) => "run this one again",
            Self::MarketplaceGone { name, .. } => &format!("run `stockade oracle remove {name}`"),

            Self::Authoring(error) => return error.hint(),
            Self::Invalid(problem) => return problem.hint(),
            Self::Refused(refusal) => return refusal.hint(),
            Self::Launch(error) => return error.hint(),
            Self::Store(error) => return error.hint(),
        };
        Some(hint.to_owned())
    }
}
