//! Builds the `sandbox-exec` profile for a confinement. The profile denies by default.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::system::READABLE;
use crate::{Access, Confinement, Exclusion, Network, PathRule};

/// The start of every profile. The names and sizes of files stay visible, as on Linux.
///
/// A program can reach only two of the system's services: the lookup of accounts here, and
/// [`CERTIFICATE_CHECKS`]. Other services could start programs or open the keychain.
const PREAMBLE: &str = r#"(version 1)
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

pub(crate) fn build(confinement: &Confinement) -> String {
    let mut profile = PREAMBLE.to_owned();
    for path in READABLE {
        profile += &allow_path(&confinement.system_rule(path), confinement);
    }
    for rule in &confinement.split_around_protected().paths {
        profile += &allow_path(rule, confinement);
    }
    profile += "(deny file-write-setugid)\n";
    if let Some(programs) = &confinement.programs {
        for program in programs {
            profile += &format!("(allow process-exec (literal {}))\n", quoted(Path::new(program)));
        }
    }
    match confinement.network {
        Network::None => {}
        Network::Full => {
            profile += ANY_ADDRESS;
            profile += CERTIFICATE_CHECKS;
        }
        // mDNSResponder and the system's certificate checks stay closed, because either would
        // use the network on the program's behalf.
        Network::Relayed => {
            for port in &confinement.loopback_ports {
                profile += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
            }
        }
    }
    profile
}

/// Returns the profile's lines for one path rule.
fn allow_path(rule: &PathRule, confinement: &Confinement) -> String {
    let read_operations = match confinement.programs {
        Some(_) => "file-read* file-map-executable",
        None => "file-read* file-map-executable process-exec",
    };
    let mut excluded = exclusion_filters(rule);
    let mut lines =
        format!("(allow {read_operations} {})\n", subpath_except(&rule.path, &excluded));
    if rule.access == Access::Write {
        // Moving a split folder would carry the excluded paths below it to a place that is allowed.
        excluded.extend(split_folder_filters(rule));
        excluded.sort();
        excluded.dedup();
        lines += &format!("(allow file-write* {})\n", subpath_except(&rule.path, &excluded));
    }
    lines
}

/// Returns a filter for each exclusion that overlaps the rule's path.
fn exclusion_filters(rule: &PathRule) -> Vec<String> {
    rule.exclusions
        .iter()
        .filter(|exclusion| exclusion.is_within(&rule.path) || exclusion.covers(&rule.path))
        .filter_map(exclusion_filter)
        .collect()
}

fn exclusion_filter(exclusion: &Exclusion) -> Option<String> {
    match exclusion {
        Exclusion::Tree(path) => Some(format!("(subpath {})", quoted(path))),
        Exclusion::HiddenIn(folder) => Some(format!("(prefix {})", quoted(&folder.join(".")))),
        // This kind is only for `/proc`, which macOS does not have.
        Exclusion::NumberedIn(_) => None,
    }
}

fn split_folder_filters(rule: &PathRule) -> Vec<String> {
    rule.exclusions
        .iter()
        .flat_map(|exclusion| exclusion.path().ancestors())
        .filter(|folder| rule.splits(folder))
        .map(|folder| format!("(literal {})", quoted(folder)))
        .collect()
}

/// Returns a filter that matches everything at or below `path` that no `excluded` filter matches.
fn subpath_except(path: &Path, excluded: &[String]) -> String {
    let subpath = format!("(subpath {})", quoted(path));
    if excluded.is_empty() {
        return subpath;
    }
    let negated: String =
        excluded.iter().map(|filter| format!(" (require-not {filter})")).collect();
    format!("(require-all {subpath}{negated})")
}

/// Returns a path as a string of the profile's language. The escapes keep a hostile path from
/// ending the string and adding to the profile.
fn quoted(path: &Path) -> String {
    let mut escaped = String::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'"' | b'\\' => {
                escaped.push('\\');
                escaped.push(char::from(byte));
            }
            b' '..=b'~' => escaped.push(char::from(byte)),
            _ => escaped += &format!("\\x{byte:02x}"),
        }
    }
    format!("\"{escaped}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the lines that follow the part that every profile has.
    fn specific_part(confinement: &Confinement) -> String {
        build(confinement)
            .lines()
            .skip(PREAMBLE.lines().count() + READABLE.len())
            .flat_map(|line| [line, "\n"])
            .collect()
    }

    #[test]
    fn without_path_rules_only_the_system_is_readable() {
        insta::assert_snapshot!(build(&Confinement::default()));
    }

    #[test]
    fn path_rules_leave_out_their_exclusions() {
        let exclusions = vec![
            Exclusion::HiddenIn("/Users/me".into()),
            Exclusion::Tree("/Users/me/Library".into()),
        ];
        let paths = vec![
            PathRule { exclusions, ..PathRule::new("/Users", Access::Write) },
            PathRule::new("/opt/tool", Access::Read),
        ];
        insta::assert_snapshot!(specific_part(&Confinement {
            paths,
            network: Network::Full,
            ..Confinement::default()
        }));
    }

    #[test]
    fn a_path_stays_text_and_hosts_leave_only_loopback_ports() {
        insta::assert_snapshot!(specific_part(&Confinement {
            paths: vec![PathRule::new("/a\") (allow default) (\\\n/é", Access::Read)],
            programs: Some(vec!["/usr/bin/git".into()]),
            network: Network::Relayed,
            loopback_ports: vec![49152, 5432],
            ..Confinement::default()
        }));
    }
}
