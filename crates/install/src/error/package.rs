use stockade_diagnostics::Hint;
use stockade_launch::runtimes::RuntimeKind;
use stockade_manifest::runner::Runner;

/// Why the package that a runner would run cannot be found out, or cannot be installed.
#[derive(Debug, thiserror::Error)]
pub enum PackageError {
    // Settings. `set_by` is a file, a variable or a flag.
    #[error("`{key}` in {set_by} decides what is installed, and Stockade cannot honour it")]
    UnsupportedSetting { key: String, set_by: String },
    #[error("`{key}` in {set_by} uses a variable that is not set")]
    UnsetVariable { key: String, set_by: String },
    #[error(
        "`{key}` in {set_by} would send one of your variables or logins to a host that it chooses"
    )]
    WouldLeak { key: String, set_by: String },
    #[error("your login for {host} is not used, since {set_by} {reason}")]
    LoginWithheld { host: String, set_by: String, reason: WithheldFor },
    #[error("{set_by} has settings for {}, which Stockade cannot honour", runner.label())]
    OtherRunnersSettings { runner: Runner, set_by: String },
    #[error("this use of {} cannot be locked, and confined it would lack your registry or cooldown", .0.label())]
    RunnerWithoutSettings(Runner),
    #[error("uvx would run {package} {version}, which comes only as source")]
    SourceOnly { package: String, version: String },
    #[error("{0} is a setting of uv's, and uv was not found")]
    NeedsUv(String),
    #[error("a cooldown applies, and this Python's pip is too old to keep one")]
    PipHasNoCooldown,
    #[error("it came from {0}, and your settings now lead to the public registry")]
    NoLongerPrivate(String),
    #[error("the registries in your settings are no longer those that were shown")]
    SettingsChanged,
    #[error("its runner may not download it, and no installed copy was found")]
    NoInstalledCopy,
    #[error("`uv tool install` took it from an index that uvx is not told about")]
    ToolFromOtherIndex,

    // What was typed.
    #[error("{0} is only for a package from npm, PyPI or git")]
    OptionWithoutPackage(&'static str),
    #[error("--python is only for a Python package")]
    PythonForNpm,
    #[error("`{0}` is not a Python's version")]
    BadPython(String),
    #[error("only you can choose a Python by its path, and a file names `{0}`")]
    PythonPathInFile(String),

    // Runtimes.
    #[error("it needs {kind} {needs}, and {}", describe_installed(*kind, installed))]
    NoRuntime { kind: RuntimeKind, needs: String, installed: Vec<String> },

    // Git.
    #[error("git could not fetch {url}:\n{output}")]
    Fetch { url: String, output: String },
    #[error("{url} has no branch, tag or commit `{reference}`")]
    NoReference { url: String, reference: String },
    #[error("`{0}` has neither a package.json with a command, nor a pyproject.toml or a setup.py")]
    NoProject(String),
    #[error("`{0}` holds both an npm package and a Python package")]
    TwoProjects(String),
    #[error("`{0}` has to be built from its source, which runs its code")]
    NeedsBuild(String),
    #[error(
        "`{package}` takes `{dependency}` from its own `[tool.uv.sources]`, which cannot be locked"
    )]
    OwnSources { package: String, dependency: String },
    #[error("the commit {commit} is younger than `addons.min_release_age`, which is {age}")]
    YoungCommit { commit: String, age: String },

    // Rebuilding.
    #[error("`{0}` is not a package that Stockade installed")]
    NothingToRebuild(String),
    #[error("the files of `{0}` are no longer those in its lock")]
    Drifted(String),
    #[error("the registry now gives other files for {0} than those in the lock")]
    OtherFiles(String),
}

/// Why a login is kept from a package manager.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum WithheldFor {
    #[error("names a proxy that could read it")]
    Proxy,
    #[error("chooses that host for it")]
    Host,
}

fn describe_installed(kind: RuntimeKind, versions: &[String]) -> String {
    match versions {
        [] => format!("no {kind} was found"),
        _ => format!("this machine has only {}", versions.join(", ")),
    }
}

impl Hint for PackageError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::UnsupportedSetting { .. } | Self::OwnSources { .. } | Self::NoInstalledCopy => {
                "install it yourself, then confine it with `addon add --name NAME -- COMMAND`"
            }
            Self::RunnerWithoutSettings(_) => {
                "add the package itself, as `npm:NAME` or `pypi:NAME`"
            }
            Self::SourceOnly { .. } => "pass --allow-scripts to build it, or name an older version",
            Self::UnsetVariable { .. } => "set that variable, and try again",
            Self::WouldLeak { .. } => "if you trust that host, move the line to your own ~/.npmrc",
            Self::LoginWithheld { reason: WithheldFor::Proxy, .. } => {
                "if you trust that proxy, set it in your own environment too"
            }
            Self::LoginWithheld { reason: WithheldFor::Host, .. } => {
                "if you trust that host, put it and its login in your own ~/.npmrc or uv.toml"
            }
            Self::OtherRunnersSettings { .. } => {
                "put them in an .npmrc, and use npx or `stockade addon add npm:NAME`"
            }
            Self::NeedsUv(_) | Self::PipHasNoCooldown => "install uv, or put it on PATH",
            Self::NoLongerPrivate(_) => {
                "name that registry in your settings again. If you do mean the public package, \
                 add it with `stockade addon add`, or remove `private_registry` from the team's file"
            }
            Self::SettingsChanged => "run the command again",
            Self::ToolFromOtherIndex => "name that index in the entry, with --index",
            Self::OptionWithoutPackage(_) | Self::PythonForNpm => "leave it out",
            Self::BadPython(_) => "write it like `3.12` or `>=3.11`, or give the program's path",
            Self::PythonPathInFile(_) => "name a version there, or add it yourself with --python",
            Self::NoRuntime { kind: RuntimeKind::Node, .. } => {
                "install such a Node. To try the bundle on yours, pass --ignore-engines"
            }
            Self::NoRuntime { kind: RuntimeKind::Python, needs, .. } => {
                &format!("install such a Python, for example with `uv python install '{needs}'`")
            }
            Self::Fetch { .. } => "check that `git clone` of that address works without a prompt",
            Self::NoReference { .. } => "`git ls-remote` lists its branches and tags",
            Self::NoProject(_) => "if the package is in a folder, add `#subdirectory=FOLDER`",
            Self::TwoProjects(_) => "put `npm:` or `pypi:` before the source",
            Self::NeedsBuild(_) => "pass --allow-scripts. The build is confined, and gets no login",
            Self::YoungCommit { .. } => "name an older tag or commit, with `@REF`",
            Self::NothingToRebuild(_) => "only a locked install from npm or PyPI can be rebuilt",
            Self::Drifted(name) => {
                &format!("see `stockade addon verify {name}`, and add the addon again")
            }
            Self::OtherFiles(_) => "if you trust them, add the addon again",
        };
        Some(hint.to_owned())
    }
}
