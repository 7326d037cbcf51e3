//! The text of profiles, and what the report says beside them. Only a Mac can apply one.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::profile::build;
use super::system::System;
use crate::{
    Access, Backend, Confinement, Control, Exclusion, Network, PathRule, Report, State, Support,
};

/// Returns the profile for a Mac without developer tools, with each parameter's value in its place.
fn profile(confinement: &Confinement) -> String {
    profile_on(Path::new("/mac"), confinement).replace("</mac/", "</")
}

fn profile_on(root: &Path, confinement: &Confinement) -> String {
    let rules = build(confinement, &System::at(root), Path::new("/start"));
    let mut text = rules.text;
    for (number, value) in rules.parameters.iter().enumerate() {
        text = text.replace(&format!("(param \"P{number}\")"), &format!("<{}>", value.display()));
    }
    text
}

/// Returns the lines that a profile without grants does not have.
fn added_by(confinement: &Confinement) -> String {
    let usual = profile(&Confinement::default());
    let mut added = String::new();
    for line in profile(confinement).lines() {
        if !usual.lines().any(|known| known == line) || line == "(allow mach-lookup" {
            added += line;
            added += "\n";
        }
    }
    // The first of these lines opens the list of services that every profile has.
    added.replacen("(allow mach-lookup\n", "", 1)
}

fn writing(paths: Vec<PathRule>) -> Confinement {
    let write_grants = paths.iter().map(|rule| rule.path.clone().into()).collect();
    Confinement { paths, write_grants, ..Confinement::default() }
}

fn report(confinement: &Confinement) -> Report {
    Report::new(Some(confinement), Support { backend: Backend::Seatbelt, ..Support::NONE })
}

fn has_note(confinement: &Confinement, words: &str) -> bool {
    report(confinement).notes.iter().any(|note| note.contains(words))
}

/// A folder that stands for `/`.
struct MockMac {
    root: PathBuf,
    _folder: TempDir,
}

impl MockMac {
    fn with(files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mac = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for file in files {
            fs::write(mac.place(file), "").unwrap();
        }
        mac
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn link(&self, path: &str, target: &str) {
        symlink(self.root.join(target), self.place(path)).unwrap();
    }

    fn can_read(&self, path: &str) -> bool {
        System::at(&self.root)
            .readable()
            .iter()
            .any(|folder| self.root.join(path).starts_with(folder))
    }

    /// Lists what may be executed if `enforce_exec` names only this program.
    fn executable_with(&self, program: &str) -> Vec<String> {
        let programs = Some(vec![self.root.join(program).into()]);
        let text = profile_on(&self.root, &Confinement { programs, ..Confinement::default() });
        let start = format!("(allow process-exec (literal <{}/", self.root.display());
        let lines = text.lines().filter(|line| line.contains("process-exec"));
        lines.map(|line| line.trim_start_matches(&start).trim_end_matches(">))").into()).collect()
    }
}

#[test]
fn the_starting_folder_can_be_opened_unless_it_is_guarded() {
    let rule = "(allow file-read-data (require-all (literal </start>) (vnode-type DIRECTORY)))";
    assert!(profile(&Confinement::default()).contains(rule));
    let system_exclusions = vec![Exclusion::Tree("/start".into())];
    assert!(!profile(&Confinement { system_exclusions, ..Confinement::default() }).contains(rule));
}

#[test]
fn without_grants_only_the_system_is_readable() {
    insta::assert_snapshot!(profile(&Confinement::default()));
}

#[test]
fn what_deny_default_leaves_open_is_denied_by_name() {
    let everything = writing(vec![PathRule::new("/", Access::Write)]);
    let text = profile(&Confinement { network: Network::Full, ..everything });
    let about_processes: Vec<_> =
        text.lines().filter(|line| line.contains("process-info")).collect();
    assert_eq!(
        about_processes,
        ["(deny process-info*)", "(allow process-info* (target self) (target same-sandbox))"]
    );
    let last_allowed = text.rfind("(allow ").unwrap();
    // `TIOCSTI` is `_IOW('t', 114, char)`.
    let typing = format!("(ioctl-command {})", 0x8001_0000 | u32::from(b't') << 8 | 114);
    for denied in ["(fcntl-command 80 110)", &typing, "xpc-service-name-prefix"] {
        assert!(text.find(denied).unwrap() > last_allowed, "{denied}");
    }
    for prefix in text.split("(sysctl-name-prefix \"").skip(1) {
        assert!(!"kern.procargs2".starts_with(prefix.split('"').next().unwrap()));
    }
}

#[test]
fn no_path_becomes_a_part_of_the_text() {
    let with_name = |name: &[u8]| {
        let top = Path::new("/top").join(OsStr::from_bytes(name));
        let exclusions = vec![Exclusion::HiddenIn(top.clone()), Exclusion::Tree(top.join("a/b"))];
        let confinement = Confinement {
            paths: vec![PathRule { exclusions, ..PathRule::new(&top, Access::Write) }],
            protected: vec![top.join("c/d").into()],
            sockets: vec![top.join("socket").into()],
            programs: Some(vec![top.join("program").into()]),
            ..Confinement::default()
        };
        build(&confinement, &System::at(Path::new("/mac")), &top.join("start")).into_arguments()
    };
    let plain = with_name(b"plain");
    for name in [&b"a\") (allow default) (\\"[..], b"line\nbreak;", b"=.*[$", b"-p \xff\xc3\xa9"] {
        let arguments = with_name(name);
        assert_eq!(arguments[..2], plain[..2]);
        assert_eq!(arguments.len(), plain.len());
        let (last, definitions) = arguments[2..].split_last().unwrap();
        assert_eq!(last, "--");
        for (number, definition) in definitions.iter().enumerate() {
            assert!(definition.as_bytes().starts_with(format!("-DP{number}=/").as_bytes()));
        }
        let socket = [b"=/top/", name, b"/socket"].concat();
        assert!(definitions.iter().any(|definition| definition.as_bytes().ends_with(&socket)));
    }
    let text = plain[1].to_str().unwrap();
    assert_eq!(text.matches('(').count(), text.matches(')').count());
}

#[test]
fn a_split_folder_keeps_its_entries_and_its_exclusions() {
    let exclusions =
        vec![Exclusion::HiddenIn("/Users/me".into()), Exclusion::Tree("/Users/me/Library".into())];
    let confinement =
        writing(vec![PathRule { exclusions, ..PathRule::new("/Users", Access::Write) }]);
    insta::assert_snapshot!(added_by(&confinement));
    assert!(has_note(&confinement, "cannot gain or lose entries"));
}

#[test]
fn a_protected_path_and_the_folders_above_it_stay_in_place() {
    let paths = ["/work", "/work/out"].map(|path| PathRule::new(path, Access::Write));
    let protected = vec!["/work/app/.git".into()];
    insta::assert_snapshot!(added_by(&Confinement { protected, ..writing(paths.into()) }));
}

#[test]
fn hosts_leave_only_loopback_ports_and_no_service_that_uses_the_network() {
    let network = Network::Relayed;
    let hosts = Confinement { network, loopback_ports: vec![49152, 5432], ..Default::default() };
    insta::assert_snapshot!(added_by(&hosts));
    assert!(has_note(&hosts, "Go programs"));
}

#[test]
fn the_whole_network_opens_no_unix_socket_but_the_resolvers() {
    let confinement = Confinement { network: Network::Full, ..Confinement::default() };
    insta::assert_snapshot!(added_by(&confinement));
    assert!(report(&confinement).notes.is_empty());
}

#[test]
fn its_own_sockets_open_only_where_none_of_the_hosts_can_be_put() {
    let mut confinement = Confinement {
        paths: vec![PathRule::new("/scratch", Access::Write)],
        sockets: vec!["/private/tmp/db".into()],
        ..Confinement::default()
    };
    insta::assert_snapshot!(added_by(&confinement));
    assert!(report(&confinement).notes.is_empty());

    confinement.write_grants.push("/work".into());
    confinement.paths.push(PathRule::new("/work", Access::Write));
    let added = added_by(&confinement);
    let about_network: Vec<_> = added.lines().filter(|line| line.contains("network")).collect();
    assert_eq!(about_network, ["(allow network-outbound (literal </private/tmp/db>))"]);
    assert!(has_note(&confinement, "no Unix sockets of its own"));
}

#[test]
fn what_has_no_rule_is_reported_and_never_claimed() {
    let confinement = Confinement {
        listen_ports: vec![9009],
        listing_mirror: Some("/mirror".into()),
        watches_paths: true,
        max_memory_bytes: Some(1 << 30),
        max_total_memory_bytes: Some(1 << 30),
        max_tasks: Some(64),
        ..Confinement::default()
    };
    assert_eq!(added_by(&confinement), "");
    assert!(has_note(&confinement, "granted ports stay closed"));
    assert!(has_note(&confinement, "cannot list the folders"));
    assert!(has_note(&confinement, "which paths it denies"));
    let controls = report(&confinement).controls;
    let line = |control| controls.iter().find(|line| line.control == control).unwrap();
    assert_eq!(line(Control::Memory).state, State::Declared);
    assert_eq!(line(Control::Limits).state, State::Declared);
    assert!(!line(Control::Network).detail.contains("reachable"));
}

#[test]
fn the_system_includes_what_first_runs_need_and_no_logins() {
    let mac = MockMac::with(&[]);
    for prefix in ["opt/homebrew", "usr/local"] {
        for open in ["bin/node", "Cellar/git/2/bin/git", "etc/openssl@3/openssl.cnf"] {
            assert!(mac.can_read(&format!("{prefix}/{open}")), "{open}");
        }
        for closed in ["etc/npmrc", "etc/openssl@3/private/key", "var/postgresql/base"] {
            assert!(!mac.can_read(&format!("{prefix}/{closed}")), "{closed}");
        }
    }
    assert!(mac.can_read("private/etc/apache2/mime.types"));
    for closed in ["private/etc/ssl/private/key", "System/Volumes/Data/Users", "Library/Keychains"]
    {
        assert!(!mac.can_read(closed), "{closed}");
    }
}

#[test]
fn the_xcode_in_use_is_readable_and_no_other_application() {
    let usual = "Applications/Xcode.app/Contents/Developer/usr/bin/git";
    let beta = "Applications/Xcode_17.app/Contents/Developer/usr/bin/git";
    let mac = MockMac::with(&[usual, beta, "Users/me/notes"]);
    assert!(mac.can_read(usual) && !mac.can_read(beta));

    mac.link("private/var/db/xcode_select_link", "Applications/Xcode_17.app/Contents/Developer");
    assert!(mac.can_read("Applications/Xcode_17.app/Contents/SharedFrameworks"));
    assert!(mac.can_read(beta) && !mac.can_read(usual));

    mac.link("private/var/select/developer_dir", "Users/me");
    assert!(!mac.can_read("Users/me/notes"));
}

#[test]
fn enforce_exec_follows_the_programs_that_only_hand_over() {
    let tools = "Library/Developer/CommandLineTools";
    let python = format!("{tools}/Python3.framework/bin/python3.9");
    let application =
        format!("{tools}/Python3.framework/Resources/Python.app/Contents/MacOS/Python");
    let mac = MockMac::with(&["bin/bash", "usr/bin/curl", "Users/me/tool", &python, &application]);
    mac.link("private/var/select/sh", "bin/bash");
    mac.link(&format!("{tools}/usr/bin/python3"), &python);

    assert_eq!(mac.executable_with("bin/sh"), ["bin/bash", "bin/sh"]);
    assert_eq!(mac.executable_with("usr/bin/python3"), [&application, &python, "usr/bin/python3"]);
    assert_eq!(mac.executable_with("usr/bin/curl"), ["usr/bin/curl"]);
    assert!(mac.executable_with("Users/me/tool").is_empty(), "it cannot be read");
}
