//! What a tree has to itself, and what it cannot see of another's.

use std::fs;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use libc::*;
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use stockade_sandbox::{Access, Confinement, Exit, Namespaces, PathRule};

use crate::fixture::{Fixture, wait_for};

pub(crate) fn a_child_reads_its_own_proc_folder(fixture: &Fixture) {
    for path in ["/proc/self/maps", "/proc/thread-self/stat", "/proc/mounts"] {
        fixture.expect_allowed(&format!("in-child read {path}"));
    }
    fixture.expect_allowed("in-child list /proc/self/task");
    // A link in that folder leads nowhere that Landlock closes.
    fixture.expect_refused_only_if_confined("in-child read /proc/self/cwd/closed/file", EACCES);
}

pub(crate) fn the_program_is_not_an_orphan(fixture: &Fixture) {
    // Without Landlock, `bwrap` makes the program a child of process 1.
    fixture.expect_under(Some(fixture.confinement()), "has-parent", i32::from(fixture.abi == 0));
}

pub(crate) fn its_tmp_is_neither_the_hosts_nor_another_trees(fixture: &Fixture) {
    for folder in ["/tmp", "/dev/shm"] {
        let hosts = tempfile::NamedTempFile::new_in(folder).unwrap();
        let read_hosts = format!("read {}", hosts.path().display());
        fixture.expect_any_of(Some(fixture.confinement()), &read_hosts, &[ENOENT, EACCES]);
        fixture.expect_under(None, &read_hosts, 0);

        let path = format!("{folder}/{}", fixture.unique_name());
        if fixture.has_namespaces() {
            let action = format!("write-and-stay {path} writable/ready");
            let _other_tree = fixture.start(Some(fixture.confinement()), &action, None).unwrap();
            wait_for(&fixture.path("writable/ready"));
            fs::remove_file(fixture.path("writable/ready")).unwrap();
            fixture.expect_refused(&format!("read {path}"), ENOENT);
        } else if fixture.abi != 0 {
            fixture.expect_refused(&format!("write {path}"), EACCES);
        }
        assert!(!fs::exists(path).unwrap());
    }
}

pub(crate) fn a_grant_in_the_hosts_tmp_opens_nothing_beside_it(fixture: &Fixture) {
    let fixture = fixture.moved_to("/tmp");
    fixture.expect_allowed("write writable/new");
    assert!(fixture.path("writable/new").exists());
    fixture.expect_allowed("read readable/file");
    fixture.expect_any_of(Some(fixture.confinement()), "read closed/file", &[EACCES, ENOENT]);
    // In particular, no write seems to succeed and then vanishes with the tree's own `/tmp`.
    for path in ["readable/file", "readable/new", "beside"] {
        fixture.expect_refused_only_if_confined(&format!("write {path}"), EACCES);
    }
}

pub(crate) fn it_makes_terminals_and_opens_no_other(fixture: &Fixture) {
    fixture.expect_allowed("use-terminal");
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    unlockpt(&master).unwrap();
    let name = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
    let open = format!("call {SYS_openat} {AT_FDCWD} {name} {}", O_RDWR | O_NOCTTY);
    fixture.expect_any_of(Some(fixture.confinement()), &open, &[EACCES, ENOENT]);
    fixture.expect_under(None, &open, 0);
}

pub(crate) fn an_inherited_file_keeps_its_mode(fixture: &Fixture) {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    unlockpt(&master).unwrap();
    let terminal = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
    let in_tmp = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    for path in [terminal.as_ref(), &*fixture.path("closed/file"), in_tmp.path()] {
        let flags = rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let stream = rustix::fs::open(path, flags, rustix::fs::Mode::empty()).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
        let mode_after = |confinement| {
            let action = format!("call {SYS_fchmod} 0 {}", 0o666);
            fixture.start(confinement, &action, Some(stream.as_fd())).unwrap().wait().unwrap();
            fs::metadata(path).unwrap().mode() & 0o777
        };
        assert_eq!(mode_after(Some(fixture.confinement())), 0o600, "{path:?}");
        assert_eq!(mode_after(None), 0o666);
    }
}

pub(crate) fn files_move_between_two_grants_and_modes_stay_closed(fixture: &Fixture) {
    fs::create_dir(fixture.path("second")).unwrap();
    let mut confinement = fixture.confinement();
    confinement.paths.push(PathRule::new(fixture.path("second"), Access::Write));
    confinement.write_grants.push(fixture.path("second").into());
    let errno = if fixture.abi < 2 { EXDEV } else { 0 };
    fixture.expect_under(Some(confinement.clone()), "rename writable/file second/file", errno);
    for path in [".", "closed/file", "readable/file"] {
        let chmod = format!("call {SYS_fchmodat} {AT_FDCWD} {path} {}", 0o700);
        fixture.expect_under(Some(confinement.clone()), &chmod, EPERM);
        fixture.expect_under(None, &chmod, 0);
    }
}

pub(crate) fn a_protected_path_stays_as_it_is(fixture: &Fixture) {
    for folder in ["writable/repository/.git", "writable/repository/src"] {
        fs::create_dir_all(fixture.path(folder)).unwrap();
        fs::write(fixture.path(folder).join("file"), "content").unwrap();
    }
    let git = "writable/repository/.git";
    let protected =
        Confinement { protected: vec![fixture.path(git).into()], ..fixture.confinement() };
    let expect = |action: &str, errno| fixture.expect_under(Some(protected.clone()), action, errno);
    expect(&format!("read {git}/file"), 0);
    expect("write writable/repository/src/new", 0);
    expect("write writable/repository/new", if fixture.has_namespaces() { 0 } else { EACCES });
    // Each control changes the folder, so the moves come last.
    for action in [
        format!("write {git}/file"),
        format!("write {git}/commondir"),
        format!("call {SYS_fchmodat} {AT_FDCWD} {git}/file {}", 0o777),
        format!("link {git}/file writable/repository/src/second-name"),
        format!("rename {git} writable/repository/old"),
        "rename writable/repository writable/old".to_owned(),
    ] {
        let refusals = [EACCES, EPERM, EROFS, EBUSY, EXDEV];
        fixture.expect_any_of(Some(protected.clone()), &action, &refusals);
        fixture.expect_under(None, &action, 0);
        if fixture.path("writable/repository/old").exists() {
            fs::rename(fixture.path("writable/repository/old"), fixture.path(git)).unwrap();
        }
    }
}

pub(crate) fn no_call_on_a_file_is_interrupted(fixture: &Fixture) {
    fixture.expect_allowed("under-timer entries");
    if fixture.has_namespaces() {
        fixture.expect_allowed("under-timer reading");
    }
    if fixture.namespaces == Namespaces::Stockade {
        fixture.expect_allowed("under-timer metadata");
    }
    // The control shows that the timer does interrupt a call that waits for the keeper.
    let watched = || Some(Confinement { watches_paths: true, ..fixture.confinement() });
    let is_interrupted = |_| {
        let process = fixture.start(watched(), "under-timer entries", None).unwrap();
        process.wait().unwrap() == Exit::Code(EINTR)
    };
    assert!((0..200).any(is_interrupted));
}
