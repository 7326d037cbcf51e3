//! Why a launch was refused or could not start.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use stockade_diagnostics::Hint;
use stockade_document::Problem;
use stockade_policy::refusal::Refusal;
use stockade_sandbox::{MissingSupport, Step};
use stockade_types::{AddonName, MarketplaceName, OracleName, Sha256Hash};

use crate::runtimes::Outdated;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the home folder is not known")]
    NoHome,
    #[error("`{0}` is not a Landlock ABI number")]
    BadAbi(String),
    #[error("could not link its granted paths into its HOME, `{}`", .home.display())]
    PrepareHome { home: PathBuf, source: io::Error },
    #[error("STOCKADE_NAMESPACES is `{0}`")]
    BadNamespaces(String),
    #[error("it uses {{workspace}}, and `{}` cannot be one: {reason}", path.display())]
    NoWorkspace { path: PathBuf, reason: WorkspaceError },
    #[error("`{}` is Stockade's own or holds locked files, and is never granted", .0.display())]
    NeverGranted(PathBuf),
    #[error("`{}` leads to `{}` through the link `{}`, which an addon could have planted",
        named.display(), real.display(), link.display())]
    UntrustedLink { named: PathBuf, link: PathBuf, real: PathBuf },
    #[error("`{}` leads to the guarded path `{}`", named.display(), real.display())]
    GuardedTarget { named: PathBuf, real: PathBuf },
    #[error("cannot grant `{}`", path.display())]
    BadGrant { path: PathBuf, source: io::Error },
    #[error("cannot read its `env_file`, `{}`", path.display())]
    EnvFile { path: PathBuf, source: io::Error },
    #[error("its `env_file` is `{}`, which it may not read", .0.display())]
    EnvFileNotGranted(PathBuf),
    #[error("cannot protect `{}`", path.display())]
    CannotProtect { path: PathBuf, source: io::Error },
    #[error("`{}` is Stockade's own or lies among locked files, and is never granted", .0.display())]
    OwnSocket(PathBuf),
    #[error("`{}` is a folder, not a socket", folder.display())]
    FolderAsSocket { folder: PathBuf, sockets: Vec<PathBuf> },
    #[error("`{}` is not a socket", .0.display())]
    NotASocket(PathBuf),
    #[error("the path `{}` is not UTF-8", .0.display())]
    NotUtf8(PathBuf),
    #[error("the program `{0}` was not found")]
    NotFound(String),
    #[error("{reason}")]
    NeedsRebuild { addon: AddonName, reason: Outdated },
    #[error("its Node, `{}`, is gone, and no other that fits `{range}` was found", gone.display())]
    NoRuntime { gone: PathBuf, range: String },
    #[error("it has no command to run")]
    NoCommand,
    #[error("cannot run `{}`", path.display())]
    NotRunnable { path: PathBuf, source: io::Error },
    #[error("the version manager's `{}` did not lead to an interpreter", .0.display())]
    BrokenShim(PathBuf),
    #[error("`{}` does not match its sha256 pin: it hashes to {found}, not {pinned}", path.display())]
    PinMismatch { path: PathBuf, pinned: Sha256Hash, found: Sha256Hash },
    #[error(
        "with its secrets and variables filled in, its address is revoked or not on the allowlist"
    )]
    FilledAddressRefused,
    #[error("its `env_file` has come to set `{0}`, which could load other code")]
    EnvFileLoadsCode(String),
    #[error("its manifest has changed since it was approved")]
    ManifestChanged,
    #[error("no oracle is named `{name}`")]
    NoOracle { name: String, closest: Option<String> },
    #[error("another oracle is already named `{0}`")]
    OracleNameTaken(OracleName),
    #[error("`{name}` {version} has been yanked by the marketplace `{marketplace}`")]
    Yanked { name: OracleName, version: String, marketplace: MarketplaceName },
    #[error("the files of `{name}` are not those that were installed")]
    Tampered { name: OracleName, source: Option<stockade_store::Error> },
    #[error("E_INPUT_INVALID: the value of `{input}` does not fit")]
    InvalidInputValue { input: String, wanted: String },
    #[error("it has to be confined, and {0}")]
    NoSandbox(MissingSupport),
    #[error("`{secret}` cannot be kept outside: {reason}")]
    Unbindable { secret: String, reason: BindingError },
    #[error(transparent)]
    Egress(#[from] stockade_egress::Error),
    #[error("could not prepare the launch")]
    Prepare(#[source] io::Error),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Invalid(#[from] Problem),
    #[error(transparent)]
    Store(#[from] stockade_store::Error),
    #[error(transparent)]
    Sandbox(#[from] stockade_sandbox::Error),
}

/// Why a folder cannot be the workspace.
#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error("it is the home folder, or above it")]
    HomeOrAbove,
    #[error("it is a guarded path")]
    Guarded,
}

/// Why a secret cannot be bound to a host.
#[derive(Debug, thiserror::Error)]
pub enum BindingError {
    #[error("it has no sandbox of its own")]
    NoSandbox,
    #[error("that host is not granted")]
    HostNotGranted,
}

impl Error {
    /// The status that a shell would exit with: 127 if the command is missing, and 126 if it cannot
    /// be executed.
    pub fn shell_status(&self) -> Option<u8> {
        match self {
            Self::NotFound(_) | Self::BrokenShim(_) => Some(127),
            Self::NotRunnable { .. } => Some(126),
            Self::Sandbox(stockade_sandbox::Error::Setup { step: Step::Execute(_), cause }) => {
                Some(if cause.kind() == ErrorKind::NotFound { 127 } else { 126 })
            }
            _ => None,
        }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        use stockade_sandbox::Error::Setup;
        let hint = match self {
            Self::NoHome => "set HOME",
            Self::BadNamespaces(_) => "set it to `on`, `off` or `bwrap`, or unset it",
            Self::PrepareHome { .. } => "make that folder and the folders in it writable again",
            Self::BadAbi(_) => "unset STOCKADE_LANDLOCK_ABI",
            Self::NoWorkspace { .. } => {
                "start Stockade in a project's folder, or give `serve` --workspace DIR; \
                 for VS Code, run `stockade connect .vscode/mcp.json` in the project"
            }
            Self::NeverGranted(_) => "grant another folder",
            Self::EnvFile { .. } => "put the file there, or remove `env_file` from the entry",
            Self::EnvFileNotGranted(_) => "if you do mean that file, grant it with --allow-read",
            Self::UntrustedLink { real, .. } | Self::GuardedTarget { real, .. } => {
                return Some(format!("if you do mean `{}`, name that path", real.display()));
            }
            Self::BadGrant { source, .. } if source.kind() == ErrorKind::NotFound => {
                "check the spelling, or create it first"
            }
            Self::CannotProtect { .. } => {
                "check the links and the folders' modes on its way, which an addon may have changed"
            }
            Self::OwnSocket(_) => "grant another socket",
            Self::FolderAsSocket { sockets, .. } if sockets.is_empty() => {
                "it holds no socket now; give the full path that the socket will have"
            }
            Self::FolderAsSocket { sockets, .. } => {
                let paths: Vec<_> = sockets.iter().map(|path| path.to_string_lossy()).collect();
                return Some(format!("name a socket in it: {}", paths.join(", ")));
            }
            Self::NotASocket(_) => "a file is granted with --allow-read or --allow-write",
            Self::NotUtf8(_) => "rename it",
            Self::NotFound(_) => "install it, or give its full path",
            Self::NeedsRebuild { addon, .. } => {
                return Some(format!("run `stockade addon rebuild {addon}`"));
            }
            Self::NoRuntime { .. } => "install such a Node, or put it on PATH",
            Self::NotRunnable { .. } => "check that it is a program, and run `chmod +x` on it",
            Self::BrokenShim(_) => "set a global version in that manager, or give the real path",
            Self::PinMismatch { .. } => {
                "if you trust the change, add the addon again with the new hash"
            }
            Self::FilledAddressRefused => "check the values that its address refers to",
            Self::EnvFileLoadsCode(_) => "take that line out of the file",
            Self::ManifestChanged => "`stockade plugin enable NAME` shows it for approval",
            Self::NoOracle { closest: Some(name), .. } => {
                return Some(format!("did you mean `{name}`?"));
            }
            Self::NoOracle { .. } => "`stockade oracle list` shows what there is",
            Self::OracleNameTaken(_) => "give it another name",
            Self::Yanked { .. } => {
                "`stockade oracle update` installs another version, if there is one"
            }
            Self::Tampered { name, .. } => {
                return Some(format!("`stockade oracle install {name}` replaces them"));
            }
            Self::InvalidInputValue { wanted, .. } => {
                return Some(format!("it takes {wanted}, with no control characters"));
            }
            Self::NoSandbox(_) => "`stockade doctor` shows what this machine can enforce",
            Self::Unbindable { .. } => {
                "grant its host, or take the secret away with `stockade addon disallow`"
            }
            Self::Egress(stockade_egress::Error::Proxy(_)) => {
                "set it to http://HOST:PORT, or unset it"
            }
            Self::Egress(_) => "set the secret again, on one line, or bind it to another host",
            Self::Sandbox(Setup { step: Step::Supervise, .. }) => {
                "run Stockade outside the other sandbox; `hosts` is never left unenforced"
            }
            Self::Refused(refusal) => return refusal.hint(),
            Self::Invalid(problem) => return problem.hint(),
            Self::Store(error) => return error.hint(),
            Self::Sandbox(Setup { step: Step::Execute(_), .. }) => {
                "it must be a program for this machine, with its interpreter and loader readable"
            }
            Self::Sandbox(Setup { step: Step::OpenPath(_) | Step::EnterDirectory(_), .. }) => {
                "check that it exists; confined, even root opens only what its file modes allow"
            }
            Self::Sandbox(_) => "run `stockade doctor`",
            Self::BadGrant { .. } | Self::NoCommand | Self::Prepare(_) => return None,
        };
        Some(hint.to_owned())
    }
}
