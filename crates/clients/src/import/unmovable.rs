//! Why an entry is not imported.

use stockade_types::AddonName;

/// Each message is shown after the word "it", which stands for the entry.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unmovable {
    #[error("runs through Stockade already")]
    AlreadyImported,
    #[error("is disabled in its client")]
    Disabled,
    #[error("belongs to {project}, which is gone")]
    ProjectGone { project: String },

    #[error("is not an object with a `command` or a `url`")]
    NotAnObject,
    #[error("has no command or address; an editor's extension may supply it")]
    NoCommandOrAddress,
    #[error("has something other than text in its `{key}`")]
    NotText { key: &'static str },
    #[error("has something other than names and values in its `{key}`")]
    NotNamesAndValues { key: &'static str },
    #[error("has an `envFile` that cannot be read")]
    UnreadableEnvFile,
    #[error("uses {placeholder}, which has no value here")]
    NoValue { placeholder: String },
    #[error(
        "uses a value that VS Code asks for; \
         run `stockade secret set {secret}`, and import it again"
    )]
    InputNotStored { secret: String },

    #[error("has a quote that is not closed")]
    UnclosedQuote,
    #[error("has no command")]
    NoCommand,
    #[error("is a shell script; put it in a file, and import that")]
    ShellScript,
    #[error("runs {runner} with options, or from a source, that cannot be locked")]
    UnsupportedRunnerOptions { runner: String },
    #[error("runs in {tool}, whose socket no addon is given{}", suggest(equivalent.as_ref()))]
    Container {
        tool: String,
        /// The addon in Stockade's registry that seems to be the same server as the image.
        equivalent: Option<AddonName>,
    },
    #[error(
        "starts a browser, which needs other arguments when confined; \
         `stockade addon add {equivalent} --allow-host HOST` installs it with them"
    )]
    Browser { equivalent: String },

    #[error("runs mcp-remote without an address")]
    BridgeWithoutAddress,
    #[error("has an address that is not http:// or https://")]
    NotHttp,
    #[error("has a login in its address; move that to a header")]
    LoginInAddress,

    #[error("needs its own `{key}`; import it without --merge")]
    CannotMerge { key: String },
    /// `file` is quoted for a shell.
    #[error("is a project's; `stockade import {file}` adopts it")]
    UnconfirmedProject { file: String },
    /// The addon could not be installed, or the entry's file could not be written.
    #[error("cannot be moved: {message}")]
    Failed { message: String },
}

fn suggest(equivalent: Option<&AddonName>) -> String {
    match equivalent {
        Some(addon) => format!("; `stockade addon add {addon}` installs it confined"),
        None => String::new(),
    }
}
