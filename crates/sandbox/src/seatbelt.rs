//! The `sandbox-exec` profile for a confinement. It denies all that it does not name.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::{Access, Confinement, Exclusion, Network, PathRule};

pub(crate) const READABLE: &[&str] = &[
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/lib",
    "/usr/libexec",
    "/usr/sbin",
    "/usr/share",
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple",
    "/Library/Developer/CommandLineTools",
    "/private/etc/group",
    "/private/etc/passwd",
    "/private/etc/protocols",
    "/private/etc/services",
    "/private/etc/ssl",
    "/private/etc/stockade",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/select",
];

/// Names and sizes stay visible, as on Linux. Of the system's services only those that look up
/// accounts and check certificates are open: others would start programs or open the keychain.
const ALWAYS: &str = r#"(version 1)
(deny default)
(allow process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (require-not (sysctl-name-prefix "kern.proc")))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"#;

const CERTIFICATE_CHECKS: &str = r#"(allow mach-lookup (global-name "com.apple.trustd.agent"))
"#;

const ANY_ADDRESS: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (socket-domain AF_ROUTE) (socket-domain AF_SYSTEM))
(allow file-read* (literal "/private/etc/hosts") (literal "/private/var/run/resolv.conf"))
"#;

pub(crate) fn profile(confinement: &Confinement) -> String {
    let mut profile = ALWAYS.to_owned();
    let system = READABLE.iter().map(|path| PathRule {
        except: confinement.system_except.clone(),
        ..PathRule::new(path, Access::Read)
    });
    for grant in system.chain(confinement.paths.iter().cloned()) {
        let runs = if confinement.programs.is_some() { "" } else { " process-exec" };
        let (inside, mut closed) = filters(&grant);
        let _ = writeln!(
            profile,
            "(allow file-read* file-map-executable{runs} {})",
            all_of(&inside, &closed)
        );
        if grant.access == Access::Write {
            // Moving a folder would carry what is closed in it to an open path.
            let above = grant
                .except
                .iter()
                .flat_map(|except| except.path().ancestors())
                .filter(|folder| grant.splits(folder));
            closed.extend(above.map(|folder| format!("(literal {})", quoted(folder))));
            closed.sort();
            closed.dedup();
            let _ = writeln!(profile, "(allow file-write* {})", all_of(&inside, &closed));
        }
    }
    profile += "(deny file-write-setugid)\n";
    for program in confinement.programs.iter().flatten() {
        let _ = writeln!(profile, "(allow process-exec (literal {}))", quoted(program.as_ref()));
    }
    match confinement.network {
        Network::None => {}
        Network::Full => profile.extend([ANY_ADDRESS, CERTIFICATE_CHECKS]),
        // No mDNSResponder, and no certificate checks by the system: either would reach out.
        Network::Relayed => {
            for port in &confinement.loopback_ports {
                let _ =
                    writeln!(profile, "(allow network-outbound (remote tcp \"localhost:{port}\"))");
            }
        }
    }
    profile
}

/// The filter for a grant's path, and those for what it leaves out.
fn filters(grant: &PathRule) -> (String, Vec<String>) {
    let within = grant
        .except
        .iter()
        .filter(|except| except.path().starts_with(&grant.path) || except.covers(&grant.path));
    let closed = within.filter_map(|except| match except {
        Exclusion::Tree(path) => Some(format!("(subpath {})", quoted(path))),
        Exclusion::HiddenIn(folder) => Some(format!("(prefix {})", quoted(&folder.join(".")))),
        // There is no `/proc`.
        Exclusion::NumberedIn(_) => None,
    });
    (format!("(subpath {})", quoted(&grant.path)), closed.collect())
}

fn all_of(inside: &str, closed: &[String]) -> String {
    let closed: String = closed.iter().map(|filter| format!(" (require-not {filter})")).collect();
    if closed.is_empty() { inside.to_owned() } else { format!("(require-all {inside}{closed})") }
}

/// A string in the profile's language, which no path can end early.
fn quoted(path: &Path) -> String {
    let escaped = path.as_os_str().as_bytes().iter().map(|byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(*byte)),
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What follows the part that every profile has.
    fn own_part(confinement: &Confinement) -> String {
        profile(confinement)
            .lines()
            .skip(ALWAYS.lines().count() + READABLE.len())
            .flat_map(|line| [line, "\n"])
            .collect()
    }

    #[test]
    fn with_no_grant_it_has_only_the_system() {
        insta::assert_snapshot!(profile(&Confinement::default()));
    }

    #[test]
    fn grants_leave_out_what_is_guarded() {
        let except = vec![
            Exclusion::HiddenIn("/Users/me".into()),
            Exclusion::Tree("/Users/me/Library".into()),
        ];
        let grants = vec![
            PathRule { except, ..PathRule::new("/Users", Access::Write) },
            PathRule::new("/opt/tool", Access::Read),
        ];
        insta::assert_snapshot!(own_part(&Confinement {
            paths: grants,
            network: Network::Full,
            ..Confinement::default()
        }));
    }

    #[test]
    fn a_path_stays_text_and_hosts_leave_only_loopback_ports() {
        insta::assert_snapshot!(own_part(&Confinement {
            paths: vec![PathRule::new("/a\") (allow default) (\\\n/é", Access::Read)],
            programs: Some(vec!["/usr/bin/git".into()]),
            network: Network::Relayed,
            loopback_ports: vec![49152, 5432],
            ..Confinement::default()
        }));
    }
}
