//! Every refusal that an agent can get. A code carries no data, so a code can leak nothing about a
//! file beyond its own fixed text.

use serde::{Deserialize, Serialize};

/// Defines [`Code`] from rows of `Variant = label, what the agent should do next, message;`.
macro_rules! codes {
    ($($name:ident = $label:literal, $retry:literal, $text:literal;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
        pub enum Code {
            $(#[serde(rename = $label)] #[error("{}", $text)] $name),+
        }

        impl Code {
            /// The code as the agent and the audit log see it.
            pub fn label(self) -> &'static str {
                match self { $(Self::$name => $label),+ }
            }

            /// What the agent should do next: `rewrite`, `ask_user` or `stop`.
            pub fn retry(self) -> &'static str {
                match self { $(Self::$name => $retry),+ }
            }
        }
    };
}

codes! {
    KeyOutside = "E_KEY_OUTSIDE_PREFIX", "rewrite",
        "the key must be a relative path inside its source, with no `..`";
    UnknownSource = "E_UNKNOWN_PROFILE", "rewrite", "no source has that name";
    TooManyOracles = "E_TOO_MANY_PLUGINS", "rewrite",
        "that is more answers than one handle may give";
    HandleExpired = "E_HANDLE_EXPIRED", "rewrite",
        "the handle has expired or was released; plan again with the key";
    Stale = "E_STALE", "rewrite",
        "the file or an oracle has changed since the plan was shown; plan again";
    LiteralInput = "E_LITERAL_INPUT", "rewrite",
        "an input takes a placeholder such as ${customer_name}, and the human types its value. \
         The name is 1 to 32 lower-case letters, digits and `_`";
    UnboundInput = "E_INPUT_UNBOUND", "rewrite",
        "bind every input of every oracle, and nothing else, as ORACLE.INPUT";
    BadRequest = "E_BAD_REQUEST", "rewrite",
        "a plan has a source and a key, or a handle; distinct oracles; \
         and an intent of at most 200 bytes";
    UnknownPlan = "E_UNKNOWN_PLAN", "rewrite", "no such plan is kept; plan again";
    InvalidInput = "E_INPUT_INVALID", "ask_user",
        "a typed value does not fit its input's kind or size";
    NotInstalled = "E_PLUGIN_NOT_INSTALLED", "ask_user", "the console has no oracle of that name";
    Yanked = "E_PLUGIN_YANKED", "ask_user",
        "an oracle has been yanked, revoked or refused by a policy";
    Busy = "E_BUSY", "ask_user", "too many plans are waiting for a decision";
    NotAllowed = "E_NOT_ALLOWED", "ask_user",
        "this account is not among the console's `console.agents`";
    Denied = "approval_denied", "stop", "the human declined the plan";
    TimedOut = "approval_timeout", "ask_user", "nobody decided the plan in time";
    FetchFailed = "E_FETCH_FAILED", "stop",
        "the file cannot be used; the console has shown the human why";
    BudgetSpent = "E_BUDGET_SPENT", "stop",
        "the file's budget does not cover these answers; only its owner can reset it";
    Tampered = "E_PLUGIN_TAMPERED", "stop", "an oracle's files are not those that were installed";
    NoSandbox = "E_SANDBOX_UNAVAILABLE", "stop", "the console's kernel cannot confine an oracle";
    ProcNotHidden = "E_PROC_NOT_HIDDEN", "stop",
        "on a production source only bundled oracles run, \
         unless /proc hides the console's processes from the agent";
    Fault = "E_CONSOLE_FAULT", "stop",
        "the console has a fault, which it has shown on its terminal";
}
