//! What npm's keys are for. A key that is not here does not change what is installed.

const CONNECTION: &[&str] = &[
    "registry",
    "scope",
    "replace-registry-host",
    "proxy",
    "https-proxy",
    "noproxy",
    "local-address",
    "strict-ssl",
    "ca",
    "cafile",
    "maxsockets",
    "always-auth",
];
const SELECTION: &[&str] = &[
    "tag",
    "before",
    "min-release-age",
    "min-release-age-exclude",
    "engine-strict",
    "force",
    "legacy-peer-deps",
    "strict-peer-deps",
    "prefer-dedupe",
    "omit",
    "include",
    "optional",
    "cpu",
    "os",
    "libc",
    "allow-directory",
    "allow-file",
    "allow-git",
    "allow-remote",
];
const LISTS: &[&str] = &["ca", "noproxy", "omit", "include", "min-release-age-exclude"];
/// Logins that npm would send to any registry.
const UNSCOPED_LOGINS: &[&str] = &["_auth", "_authToken", "_password", "username", "cert", "key"];
/// With these, npx would run a copy from its cache, or another package than its command line names.
const UNSUPPORTED: &[&str] = &["offline", "package", "call"];
const BUILD: &[&str] = &["nodedir", "python", "disturl", "dist-url", "build-from-source"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Login,
    Download,
    /// It tells package scripts how to build, or where to get binaries.
    Build,
    Unsupported,
}

pub(super) fn purpose_of(key: &str) -> Option<Purpose> {
    let key = key.trim_end_matches("[]");
    if key.contains(|c: char| c.is_control() || c == '=') {
        None
    } else if key.starts_with("//") || UNSCOPED_LOGINS.contains(&key) {
        Some(Purpose::Login)
    } else if scope_of(key).is_some()
        || key.starts_with("fetch-")
        || CONNECTION.contains(&key)
        || SELECTION.contains(&key)
    {
        Some(Purpose::Download)
    } else if BUILD.contains(&key) || key.ends_with("mirror") {
        Some(Purpose::Build)
    } else if UNSUPPORTED.contains(&key) {
        Some(Purpose::Unsupported)
    } else {
        None
    }
}

/// npm reads `proxy[]=…` as `proxy=…`, so only a real list keeps its brackets.
pub(super) fn normalise(key: &str) -> &str {
    let bare = key.trim_end_matches("[]");
    if LISTS.contains(&bare) { key } else { bare }
}

/// Returns `@SCOPE` for the key `@SCOPE:registry`.
pub(super) fn scope_of(key: &str) -> Option<&str> {
    key.strip_suffix(":registry").filter(|scope| scope.starts_with('@'))
}

pub(super) fn is_login(key: &str) -> bool {
    purpose_of(key) == Some(Purpose::Login)
}

pub(super) fn names_registry(key: &str) -> bool {
    key == "registry" || scope_of(key).is_some()
}

pub(super) fn names_proxy(key: &str) -> bool {
    key == "proxy" || key == "https-proxy"
}

/// `cafile`, `certfile` and `keyfile` name files that npm has to read.
pub(super) fn names_file(key: &str) -> bool {
    key == "cafile" || key.ends_with(":certfile") || key.ends_with(":keyfile")
}
