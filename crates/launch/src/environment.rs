//! The variables that a launch receives.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use stockade_permissions::{Network, Permissions, Variables};

use crate::UserContext;
use crate::file_access::FileAccess;
use crate::plan::{Plan, Subject};
use crate::program::Program;

pub(crate) type Environment = BTreeMap<OsString, OsString>;

const LOCALE_VARIABLES: &[&str] = &["LANG", "LC_ALL", "LC_CTYPE"];
const PLUGIN_VARIABLES: &[&str] = &["PATH", "HOME", "TMPDIR", "TEMP", "TMP"];
const SYSTEM_PATH: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin"];

/// Without these, nothing behind a company's own CA can be reached.
pub(crate) const CERTIFICATE_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
];

/// An addon without a sandbox gets all of the user's variables. A plugin's are scrubbed even then,
/// as its contract says.
pub(crate) fn unconfined(plan: &Plan<'_>) -> Environment {
    match plan.subject {
        Subject::Plugin(plugin) => for_plugin(plan.user, &plugin.manifest.permissions().variables),
        Subject::Addon { .. } | Subject::PackageManager(_) => plan.user.env.clone(),
    }
}

pub(crate) fn confined(
    plan: &Plan<'_>,
    permissions: &Permissions,
    program: &Program,
    files: &mut FileAccess<'_>,
) -> Environment {
    if !matches!(plan.subject, Subject::Plugin(_)) {
        return scrubbed(plan.user, permissions, program, files);
    }
    let mut environment = for_plugin(plan.user, &permissions.variables);
    environment.insert("PATH".into(), search_path(plan.user, program, files));
    environment
}

fn for_plugin(user: &UserContext, variables: &Variables) -> Environment {
    let mut environment = user.env.clone();
    match variables {
        // A run is given one of these two, and must not inherit the other.
        Variables::All => {
            environment.retain(|name, _| name != "LEAN_CTX_HOOK" && name != "LEAN_CTX_TOOL")
        }
        Variables::Named(_) => environment.retain(|name, _| {
            PLUGIN_VARIABLES.iter().chain(LOCALE_VARIABLES).any(|allowed| name == allowed)
        }),
    }
    environment
}

/// The base allowlist and the declared names, with the files that they name made readable.
fn scrubbed(
    user: &UserContext,
    permissions: &Permissions,
    program: &Program,
    files: &mut FileAccess<'_>,
) -> Environment {
    let certificates =
        if permissions.network == Network::None { &[] } else { CERTIFICATE_VARIABLES };
    for paths in certificates.iter().filter_map(|name| user.variable(name)) {
        std::env::split_paths(paths)
            .filter(|p| p.is_absolute())
            .for_each(|p| files.add_setting(&p));
    }
    let declared = permissions.variables.names().iter().map(String::as_str);
    let names = LOCALE_VARIABLES.iter().chain(certificates).copied().chain(declared);
    let passed = names.filter_map(|name| user.env.get_key_value(OsStr::new(name)));
    let mut environment = Environment::from([("PATH".into(), search_path(user, program, files))]);
    environment.extend(passed.map(|(name, value)| (name.clone(), value.clone())));
    environment
}

pub(crate) fn set_private_folders(
    environment: &mut Environment,
    home: Option<&Path>,
    temporary: &Path,
) {
    environment.extend(home.map(|home| ("HOME".into(), home.into())));
    environment.extend(["TMPDIR", "TEMP", "TMP"].map(|name| (name.into(), temporary.into())));
}

/// The user's PATH without what is closed: a shell would find a program there, fail to execute
/// it and look no further. The addon's own interpreter comes first.
fn search_path(user: &UserContext, program: &Program, files: &FileAccess<'_>) -> OsString {
    let runner = program.interpreter.as_ref().unwrap_or(&program.file);
    let own = runner.parent().filter(|folder| !stockade_sandbox::is_always_readable(folder));
    let system = SYSTEM_PATH.iter().map(Into::into);
    let mut folders = Vec::new();
    for folder in own.map(Path::to_owned).into_iter().chain(user.search_path()).chain(system) {
        let is_open = || files.can_read(&folder);
        if !folders.contains(&folder) && is_open() {
            folders.push(folder);
        }
    }
    std::env::join_paths(folders).unwrap_or_else(|_| SYSTEM_PATH.join(":").into())
}
