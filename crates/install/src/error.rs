use std::path::PathBuf;

use stockade_policy::Hint;
use stockade_policy::document::Problem;
use stockade_policy::manifest::{FILE_NAMES, TooOld};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{}` holds neither {} nor {}", .0.display(), FILE_NAMES[0], FILE_NAMES[1])]
    NoManifest(PathBuf),
    #[error("`{name}` is not a file, a package or an addon in the registry")]
    UnknownSource { name: String, closest: Option<String> },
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
    pub fn not_installed(name: &str, config: &stockade_policy::config::Config) -> Self {
        let known = config.gateway.entries.iter().map(|entry| entry.name.as_str());
        let closest = stockade_policy::text::closest(name, known).map(str::to_owned);
        Self::NotInstalled { name: name.to_owned(), closest }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::NoManifest(_) => "name the manifest file itself".into(),
            Self::UnknownSource { closest: Some(name), .. }
            | Self::NotInstalled { closest: Some(name), .. } => format!("did you mean `{name}`?"),
            Self::UnknownSource { name, .. } => {
                format!("for a package, write `npm:{name}` or `pypi:{name}`")
            }
            Self::NotInstalled { .. } => "`stockade addon list` shows what is installed".into(),
            Self::ListedOnly { homepage, .. } if homepage.is_empty() => {
                "its manifest needs an [mcp] table with a `command` or a `url`".into()
            }
            Self::ListedOnly { homepage, .. } => format!("see {homepage}"),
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
            Self::ProbeFailed { .. } => "nothing was installed. It may need arguments after `--`, \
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
