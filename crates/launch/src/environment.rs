//! The variables that a launch receives.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use stockade_policy::capabilities::{Capabilities, Network};

use crate::program::Program;
use crate::reach::Reach;
use crate::{Host, Kind};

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

pub(crate) fn unconfined(host: &Host, kind: Kind) -> Environment {
    let mut environment = host.env.clone();
    if let Kind::Plugin { passes_environment } = kind {
        let is_allowed = |name: &OsString| {
            PLUGIN_VARIABLES.iter().chain(LOCALE_VARIABLES).any(|allowed| name == allowed)
        };
        // A run has one of these, and must not inherit the other.
        let is_role = |name: &OsString| name == "LEAN_CTX_HOOK" || name == "LEAN_CTX_TOOL";
        environment.retain(|name, _| is_allowed(name) || passes_environment && !is_role(name));
    }
    environment
}

pub(crate) fn confined(
    host: &Host,
    kind: Kind,
    capabilities: &Capabilities,
    program: &Program,
    reach: &mut Reach<'_>,
) -> Environment {
    if kind == Kind::Addon {
        return scrubbed(host, capabilities, program, reach);
    }
    let mut environment = unconfined(host, kind);
    environment.insert("PATH".into(), search_path(host, program, reach));
    environment
}

/// The base allowlist and the declared names, with the files that they name made readable.
fn scrubbed(
    host: &Host,
    capabilities: &Capabilities,
    program: &Program,
    reach: &mut Reach<'_>,
) -> Environment {
    let certificates =
        if capabilities.network == Network::Full { CERTIFICATE_VARIABLES } else { &[] };
    for paths in certificates.iter().filter_map(|name| host.variable(name)) {
        std::env::split_paths(paths)
            .filter(|p| p.is_absolute())
            .for_each(|p| reach.add_setting(&p));
    }
    let declared = capabilities.env.iter().map(String::as_str);
    let names = LOCALE_VARIABLES.iter().chain(certificates).copied().chain(declared);
    let passed = names.filter_map(|name| host.env.get_key_value(OsStr::new(name)));
    let mut environment = Environment::from([("PATH".into(), search_path(host, program, reach))]);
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
fn search_path(host: &Host, program: &Program, reach: &Reach<'_>) -> OsString {
    let runner = program.interpreter.as_ref().unwrap_or(&program.file);
    let own = runner.parent().filter(|folder| !stockade_sandbox::is_always_readable(folder));
    let system = SYSTEM_PATH.iter().map(Into::into);
    let mut folders = Vec::new();
    for folder in own.map(Path::to_owned).into_iter().chain(host.search_path()).chain(system) {
        let is_open = || reach.can_read(&folder);
        if !folders.contains(&folder) && is_open() {
            folders.push(folder);
        }
    }
    std::env::join_paths(folders).unwrap_or_else(|_| SYSTEM_PATH.join(":").into())
}
