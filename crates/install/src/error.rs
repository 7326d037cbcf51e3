use std::path::PathBuf;

use stockade_diagnostics::Hint;
use stockade_document::Problem;
use stockade_manifest::addon::{FILE_NAMES, TooOld};
use stockade_manifest::risk::Finding;
use stockade_policy::refusal::Refusal;
use stockade_types::Sha256Hash;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{}` holds neither {} nor {}", .0.display(), FILE_NAMES[0], FILE_NAMES[1])]
    NoManifest(PathBuf),
    #[error("`{name}` is not a file, a package or an addon in the registry")]
    UnknownSource { name: String, closest: Option<String>, ignored: Option<String> },
    #[error("it looks like malware ({}): it {}", .0.code.label(), .0.message)]
    Malware(Finding),
    #[error("could not download {what}")]
    Download { what: String, source: stockade_http::Error },
    #[error("could not ask the MCP Registry")]
    Official(#[source] stockade_http::Error),
    #[error("it needs a value for `{}`", .0.name)]
    MissingInput(Box<crate::Input>),
    #[error("it needs the secret `{name}`")]
    MissingSecret { addon: String, name: String },
    #[error("no installable version matches `{wanted}` for {name}")]
    NoVersion { name: String, wanted: String },
    #[error("{name} has to be bought: {terms}")]
    PaymentRequired { name: String, terms: String },
    #[error("{name} is refused: {problem}")]
    BadPack { name: String, problem: Problem },
    #[error("`{filename}` hashes to {found}, and its manifest says {pinned}")]
    WrongArtifact { filename: String, pinned: Sha256Hash, found: Sha256Hash },
    #[error("{publisher} has always signed with the key {pinned}, and this is signed with {found}")]
    PublisherChanged { publisher: String, pinned: String, found: String },
    #[error("`{0}` is a local program or an address, so it has no source to update from")]
    NoSource(String),
    #[error("`{0}` has no earlier version to go back to")]
    NoPrevious(String),
    #[error("the entry of `{0}` was changed meanwhile")]
    ChangedMeanwhile(String),
    #[error("`{0}` seems to have a secret in its arguments, address or headers")]
    SecretInWiring(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("`{name}` is listed, but has no server to install")]
    ListedOnly { name: String, homepage: String },
    #[error("`{name}` cannot be installed")]
    TooOld { name: String, source: TooOld },
    #[error("`{program}` is not on PATH, and Stockade cannot lock what {manager} installs")]
    ForeignManager { program: String, manager: &'static str, by_hand: String },
    #[error("{tool} is needed to install `{package}`, and was not found")]
    MissingTool { tool: &'static str, package: String },
    #[error("{step} failed ({exit}):\n{output}")]
    JobFailed { step: String, exit: String, output: String, hint: &'static str },
    #[error("`{package}` has no command {}", wanted.as_ref().map_or("to choose by default".into(), |w| format!("`{w}`")))]
    NoCommand { package: String, wanted: Option<String>, available: Vec<String> },
    #[error("`{package}` cannot be locked: {why}")]
    Unlockable { package: String, why: String },
    #[error("addon `{name}` {why}")]
    ProbeFailed { name: String, why: String },
    #[error("no addon is named `{name}`")]
    NotInstalled { name: String, closest: Option<String> },
    #[error("no plugin is named `{name}`")]
    NoPlugin { name: String, closest: Option<String> },
    #[error("{by} is already named `{name}`, and tools are prefixed by that name")]
    NameTaken { name: String, by: &'static str },
    #[error("interrupted; nothing was changed")]
    Interrupted,
    #[error(transparent)]
    Invalid(#[from] Problem),
    #[error(transparent)]
    Store(#[from] stockade_store::Error),
    #[error(transparent)]
    Launch(#[from] stockade_launch::Error),
}

impl Error {
    pub(crate) fn unless_forced(findings: &[Finding], force: bool) -> Result<(), Self> {
        let malware = findings.iter().find(|finding| finding.code.is_malware() && !force);
        malware.map_or(Ok(()), |finding| Err(Self::Malware(finding.clone())))
    }

    pub(crate) fn download(what: &str, source: stockade_http::Error) -> Self {
        match source {
            stockade_http::Error::Interrupted => Self::Interrupted,
            source => Self::Download { what: what.to_owned(), source },
        }
    }

    pub fn not_installed(name: &str, config: &stockade_policy::config::Config) -> Self {
        let known = config.gateway.entries.iter().map(|entry| entry.name.as_str());
        let closest = stockade_diagnostics::text::closest(name, known).map(str::to_owned);
        Self::NotInstalled { name: name.to_owned(), closest }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::NoManifest(_) => "name the manifest file itself".into(),
            Self::Malware(_) => "if you have read it and trust it, pass --force".into(),
            Self::Download {
                source: stockade_http::Error::Status { status: 401 | 403, .. },
                ..
            } => "a private registry needs a valid CTXPKG_TOKEN".into(),
            Self::Download { .. } => "check the address, your connection and your proxy".into(),
            Self::Official(stockade_http::Error::Status { status: 429, .. }) => {
                "it is limiting requests; try again in a few minutes".into()
            }
            Self::Official(_) => "check your connection and your proxy, or try again later".into(),
            Self::MissingInput(input) => {
                format!("run it in a terminal, or pass --input {}=VALUE", input.name)
            }
            Self::MissingSecret { addon, name } => format!(
                "run `stockade secret set {name} --addon {addon}`, or grant a shared one with --secret {name}"
            ),
            Self::NoVersion { .. } => {
                "check the name and the version, and for a pack the registry".into()
            }
            Self::PaymentRequired { .. } => {
                "buy it from the registry, then set CTXPKG_TOKEN to your token".into()
            }
            Self::BadPack { problem: Problem { hint: Some(hint), .. }, .. } => hint.clone(),
            Self::BadPack { .. } | Self::WrongArtifact { .. } => {
                "nothing was installed; tell its publisher".into()
            }
            Self::PublisherChanged { publisher, .. } => {
                format!(
                    "if the publisher confirms the new key, run `stockade pack unpin {publisher}`"
                )
            }
            Self::NoSource(_) => "change the program itself, or add the addon again".into(),
            Self::NoPrevious(_) => "only `addon update` keeps the version that it replaces".into(),
            Self::ChangedMeanwhile(_) => "run the command again".into(),
            Self::SecretInWiring(_) => "pass the secret in a variable instead".into(),
            Self::Refused(refusal) => return refusal.hint(),
            Self::UnknownSource { ignored: Some(warning), .. } => warning.clone(),
            Self::UnknownSource { closest: Some(name), .. }
            | Self::NoPlugin { closest: Some(name), .. }
            | Self::NotInstalled { closest: Some(name), .. } => format!("did you mean `{name}`?"),
            Self::UnknownSource { name, .. } => {
                format!(
                    "see `stockade addon search`; for a package, write `npm:{name}` or `pypi:{name}`"
                )
            }
            Self::NotInstalled { .. } => "`stockade addon list` shows what is installed".into(),
            Self::ListedOnly { homepage, .. } if homepage.is_empty() => {
                "its manifest needs an [mcp] table with a `command` or a `url`".into()
            }
            Self::ListedOnly { homepage, .. } => format!("see {homepage}"),
            Self::NoPlugin { .. } => "`stockade plugin list` shows what there is".into(),
            Self::NameTaken { .. } => "give one of them another name".into(),
            Self::TooOld { .. } => "upgrade Stockade".into(),
            Self::ForeignManager { by_hand, .. } => {
                format!("if you trust it, run `{by_hand}` yourself, then add it again")
            }
            Self::MissingTool { tool, .. } => format!("install {tool}, or put it on PATH"),
            Self::JobFailed { hint, .. } => (*hint).into(),
            Self::NoCommand { available, .. } if available.is_empty() => {
                "it is a library, not a server; check the package's name".into()
            }
            Self::NoCommand { available, .. } => {
                format!("choose one with --bin: {}", available.join(", "))
            }
            Self::ProbeFailed { .. } => "nothing was changed. It may need arguments after `--`, \
                an --allow-… grant or --allow-scripts; --no-verify installs it untried"
                .into(),
            Self::Unlockable { .. } => {
                "install it yourself, then confine it with `addon add --name NAME -- COMMAND`"
                    .into()
            }
            Self::Interrupted => return None,
            Self::Invalid(problem) => return problem.hint(),
            Self::Store(error) => return error.hint(),
            Self::Launch(error) => return error.hint(),
        })
    }
}
