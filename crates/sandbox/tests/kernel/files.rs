//! What a confined program can do with files.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::time::Duration;

use libc::*;
use stockade_sandbox::{Access, Error, Exclusion, PathRule, Step};

use crate::fixture::Fixture;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o7777
}

pub(crate) fn files_open_only_as_granted(fixture: &Fixture) {
    fixture.expect_allowed("read readable/file");
    fixture.expect_allowed("list readable");
    fixture.expect_allowed("write writable/new");
    fixture.expect_refused_only_if_confined("read closed/file", EACCES);
    fixture.expect_refused_only_if_confined("read readable/../closed/file", EACCES);
    fixture.expect_refused_only_if_confined("list closed", EACCES);
    fixture.expect_refused_only_if_confined("write readable/file", EACCES);
    fixture.expect_refused_only_if_confined("write readable/new", EACCES);
    let neither_read_nor_write = format!("call {SYS_openat} {AT_FDCWD} closed/file {O_ACCMODE}");
    fixture.expect_refused_only_if_confined(&neither_read_nor_write, EACCES);
    fixture.expect_allowed("has-no-capabilities");
}

pub(crate) fn a_link_gives_no_more_than_its_target(fixture: &Fixture) {
    symlink(fixture.path("closed/file"), fixture.path("writable/out")).unwrap();
    symlink(fixture.path("readable/file"), fixture.path("writable/in")).unwrap();
    fixture.expect_allowed("read writable/in");
    fixture.expect_refused_only_if_confined("read writable/out", EACCES);
    fixture.expect_allowed("link writable/file writable/second-name");
    fixture.expect_refused_only_if_confined("link closed/file writable/hard", EXDEV);
}

pub(crate) fn moving_between_folders_works_from_abi_2(fixture: &Fixture) {
    fs::create_dir(fixture.path("writable/sub")).unwrap();
    fixture.expect_refused_only_if_confined("rename readable/file writable/taken", EACCES);
    let move_within_writable = "rename writable/file writable/sub/file";
    if fixture.abi == 1 {
        fixture.expect_refused(move_within_writable, EXDEV);
    } else {
        fixture.expect_allowed(move_within_writable);
    }
}

pub(crate) fn nothing_truncates_a_readable_file(fixture: &Fixture) {
    let by_path = |folder| format!("call {SYS_truncate} {folder}/file 2");
    fixture.expect_refused(&by_path("readable"), if fixture.abi < 3 { EPERM } else { EACCES });
    let by_open = format!("call {SYS_openat} {AT_FDCWD} readable/file {}", O_RDONLY | O_TRUNC);
    fixture.expect_refused(&by_open, EACCES);
    assert_eq!(fs::read(fixture.path("readable/file")).unwrap(), b"content");
    fixture.expect_allowed(&by_path("writable"));
    assert_eq!(fs::read(fixture.path("writable/file")).unwrap(), b"co");
    fixture.expect_under(None, &by_open, 0);
}

pub(crate) fn modes_and_times_change_only_in_writable_paths(fixture: &Fixture) {
    symlink("../readable/file", fixture.path("writable/out")).unwrap();
    let before = fs::metadata(fixture.path("readable/file")).unwrap();
    let chmods = [
        format!("call {SYS_fchmodat} {AT_FDCWD} FILE"),
        format!("call {SYS_fchmodat} {AT_FDCWD} link:FILE"),
        format!("call {SYS_fchmodat} fd:writable ../FILE"),
        format!("call {SYS_fchmod} fd:FILE"),
        #[cfg(target_arch = "x86_64")]
        format!("call {SYS_chmod} FILE"),
    ];
    for (chmod, wanted) in chmods.iter().zip(0o701..) {
        fixture.expect_allowed(&format!("{} {wanted}", chmod.replace("FILE", "writable/file")));
        assert_eq!(mode(&fixture.path("writable/file")), wanted);
        for outside in ["readable/file", "writable/out"] {
            fixture.expect_refused(&format!("{} {wanted}", chmod.replace("FILE", outside)), EPERM);
        }
    }
    let time_changes = [
        format!("call {SYS_utimensat} {AT_FDCWD} FILE zeros"),
        format!("call {SYS_utimensat} fd:FILE 0 zeros"),
        #[cfg(target_arch = "x86_64")]
        format!("call {SYS_utimes} FILE zeros"),
        #[cfg(target_arch = "x86_64")]
        format!("call {SYS_utime} FILE zeros"),
    ];
    for time_change in time_changes {
        fs::write(fixture.path("writable/file"), "new").unwrap();
        fixture.expect_allowed(&time_change.replace("FILE", "writable/file"));
        assert_eq!(fs::metadata(fixture.path("writable/file")).unwrap().mtime(), 0);
        fixture.expect_refused(&time_change.replace("FILE", "readable/file"), EPERM);
    }
    fixture.expect_allowed(&format!("call {SYS_fchownat} {AT_FDCWD} writable/file -1 -1"));
    fixture.expect_refused(&format!("call {SYS_fchownat} {AT_FDCWD} readable/file -1 -1"), EPERM);
    fixture.expect_refused(
        &format!("call {SYS_fchmodat} {AT_FDCWD} writable/absent {}", 0o600),
        ENOENT,
    );
    let after = fs::metadata(fixture.path("readable/file")).unwrap();
    assert_eq!(before.mode(), after.mode());
    assert_eq!(before.mtime(), after.mtime());
}

pub(crate) fn a_swapped_path_changes_no_other_file(fixture: &Fixture) {
    let before = mode(&fixture.path("readable/file"));
    fixture.expect_allowed("race-chmod");
    assert_eq!(mode(&fixture.path("writable/file")), 0o700);
    assert_eq!(mode(&fixture.path("readable/file")), before);
}

pub(crate) fn set_id_modes_are_refused(fixture: &Fixture) {
    for set_id in [0o4700, 0o2700] {
        let chmod = format!("call {SYS_fchmodat} {AT_FDCWD} writable/file {set_id}");
        fixture.expect_refused_only_if_confined(&chmod, EPERM);
        let create = format!("call {SYS_openat} {AT_FDCWD} writable/new {O_CREAT} {set_id}");
        fixture.expect_refused_only_if_confined(&create, EPERM);
    }
}

pub(crate) fn attributes_and_watches_reveal_nothing_outside(fixture: &Fixture) {
    fixture.expect_refused_only_if_confined(
        &format!("call {SYS_listxattr} closed/file 0 0"),
        EOPNOTSUPP,
    );
    let lease = format!("call {SYS_fcntl} fd:readable/file {F_SETLEASE} {F_RDLCK}");
    fixture.expect_refused_only_if_confined(&lease, EPERM);
    let watch = |folder| format!("call {SYS_inotify_add_watch} inotify {folder} {IN_CREATE}");
    if !fixture.support().copies_descriptors {
        // The keeper cannot get at the queue, and the report says that nothing can be watched.
        return fixture.expect_refused_only_if_confined(&watch("readable"), EPERM);
    }
    fixture.expect_allowed(&watch("readable"));
    fixture.expect_refused_only_if_confined(&watch("closed"), EACCES);
}

pub(crate) fn a_split_grant_leaves_out_what_is_excluded(fixture: &Fixture) {
    fs::write(fixture.path("closed/.hidden"), "").unwrap();
    symlink(".hidden", fixture.path("closed/alias")).unwrap();
    let mut confinement = fixture.confinement();
    // Only the rule for the test executable is kept.
    confinement.paths.truncate(1);
    confinement.paths.push(PathRule {
        exclusions: vec![
            Exclusion::HiddenIn(fixture.path("closed")),
            Exclusion::Tree(fixture.path("readable")),
        ],
        ..PathRule::new(fixture.path("writable").parent().unwrap(), Access::Write)
    });
    let expect =
        |action: &str, errno| fixture.expect_under(Some(confinement.clone()), action, errno);
    expect("list closed", 0);
    expect("list readable", EACCES);
    expect("write closed/file", 0);
    expect("write writable/new", 0);
    expect("read closed/.hidden", EACCES);
    expect("read closed/alias", EACCES);
    expect("read readable/file", EACCES);
    expect("write closed/.bashrc", EACCES);
    expect("rename closed writable/moved", EACCES);
    expect(&format!("call {SYS_fchmodat} {AT_FDCWD} closed/file {}", 0o600), 0);
    expect(&format!("call {SYS_fchmodat} {AT_FDCWD} closed/.hidden {}", 0o666), EPERM);
    expect(&format!("call {SYS_fchmodat} {AT_FDCWD} closed {}", 0o777), EPERM);
}

/// Under `bwrap`, an entry is opened some milliseconds before the entry is mounted. One of the
/// delays makes the entry vanish between the two steps.
pub(crate) fn an_entry_that_vanishes_does_not_stop_the_launch(fixture: &Fixture) {
    let mut confinement = fixture.confinement();
    confinement.paths.push(PathRule {
        exclusions: vec![Exclusion::HiddenIn(fixture.path("closed"))],
        ..PathRule::new(fixture.path("closed"), Access::Read)
    });
    let vanishing = fixture.path("closed/vanishing");
    for delay in [1, 2, 3, 4, 6, 8, 12, 16, 24].map(Duration::from_millis) {
        fs::create_dir(&vanishing).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(delay);
                fs::remove_dir(&vanishing).unwrap();
            });
            fixture.expect_under(Some(confinement.clone()), "read closed/file", 0);
        });
    }
}

pub(crate) fn a_redirected_grant_stops_the_launch(fixture: &Fixture) {
    let mut confinement = fixture.confinement();
    confinement.paths.push(PathRule::new(fixture.path("writable/sub"), Access::Read));
    fs::create_dir(fixture.path("writable/sub")).unwrap();
    fixture.expect_under(Some(confinement.clone()), "list writable/sub", 0);
    fs::remove_dir(fixture.path("writable/sub")).unwrap();
    symlink("../closed", fixture.path("writable/sub")).unwrap();
    let error = fixture.start(Some(confinement), "list writable/sub", None).unwrap_err();
    assert!(matches!(error, Error::Setup { step: Step::RedirectedPath(_), .. }), "{error:?}");
}
