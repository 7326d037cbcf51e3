//! What a gateway is started with.

use std::path::PathBuf;

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_types::AddonName;

pub struct Setup {
    pub user: UserContext,
    pub source: Source,
    /// Serve this extension alone, under its tools' own names.
    pub only: Option<String>,
    /// Offer two tools, one to find and one to call, in place of all the tools.
    pub searches: bool,
    pub console: &'static dyn ConsoleTools,
    pub find_missing: FindMissing,
    /// Tells the user what a client has no way to show.
    pub warn: fn(&str),
}

/// Returns the folder of the lock that holds where the user is, and the addons in that lock that are
/// not installed for it.
pub(crate) type FindMissing = fn(&UserContext, &Config) -> Option<(PathBuf, Vec<AddonName>)>;

/// Where the rules come from.
pub enum Source {
    /// The user's config, followed as it changes.
    Installed,
    /// These rules' entries, not yet installed. Each gets a throw-away home, and nothing is kept.
    Trial(Box<Rules>, Box<Provenance>),
}

/// The way to the console and its oracles.
pub trait ConsoleTools: Sync {
    /// The definitions of the `locked_*` tools.
    fn tools(&self) -> Vec<Value>;

    /// Calls one of those tools, and may block. A refusal is also content for the model to read.
    fn call(
        &self,
        user: &UserContext,
        rules: &Rules,
        tool: &str,
        arguments: &str,
    ) -> Result<Value, Value>;

    /// The oracles, as the capabilities document lists them.
    fn describe(&self, user: &UserContext, rules: &Rules) -> Result<Value, stockade_launch::Error>;
}
