use std::fs;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::{Duration, Instant};

use libc::*;
use rustix::pty::{OpenptFlags, openpt};
use stockade_sandbox::{Access, Confinement, Error, Exclusion, Exit, Network, PathRule, Step};

use crate::fixture::Fixture;
use crate::relayed::{a_relayed_socket_cannot_be_aimed, a_swapped_address_reaches_no_other_port};

macro_rules! named {
    ($($case:ident),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}

type Case = fn(&Fixture);

pub(crate) const ALL: &[(&str, Case)] = named![
    files_open_only_as_granted,
    a_link_gives_no_more_than_its_target,
    moving_between_folders_works_from_abi_2,
    nothing_truncates_a_readable_file,
    modes_and_times_change_only_in_writable_paths,
    a_swapped_path_changes_no_other_file,
    set_id_modes_are_refused,
    attributes_and_watches_reveal_nothing_outside,
    a_split_grant_leaves_out_what_is_excluded,
    an_entry_that_vanishes_does_not_stop_the_launch,
    a_redirected_grant_stops_the_launch,
    sockets_follow_the_network_grant,
    a_swapped_address_reaches_no_other_port,
    a_relayed_socket_cannot_be_aimed,
    other_processes_are_out_of_reach,
    the_terminal_takes_no_typed_input,
    kernel_side_doors_are_shut,
    memory_is_limited,
    a_daemon_ends_with_its_owner,
];

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o7777
}

fn files_open_only_as_granted(f: &Fixture) {
    f.allowed("read readable/file");
    f.allowed("list readable");
    f.allowed("write writable/new");
    f.refused_only_when_confined("read closed/file", EACCES);
    f.refused_only_when_confined("read readable/../closed/file", EACCES);
    f.refused_only_when_confined("list closed", EACCES);
    f.refused_only_when_confined("write readable/file", EACCES);
    f.refused_only_when_confined("write readable/new", EACCES);
    let neither_read_nor_write = format!("call {SYS_openat} {AT_FDCWD} closed/file {O_ACCMODE}");
    f.refused_only_when_confined(&neither_read_nor_write, EACCES);
    f.allowed("has-no-capabilities");
}

fn a_link_gives_no_more_than_its_target(f: &Fixture) {
    symlink(f.path("closed/file"), f.path("writable/out")).unwrap();
    symlink(f.path("readable/file"), f.path("writable/in")).unwrap();
    f.allowed("read writable/in");
    f.refused_only_when_confined("read writable/out", EACCES);
    f.allowed("link writable/file writable/twin");
    f.refused_only_when_confined("link closed/file writable/hard", EXDEV);
}

fn moving_between_folders_works_from_abi_2(f: &Fixture) {
    fs::create_dir(f.path("writable/sub")).unwrap();
    f.refused_only_when_confined("rename readable/file writable/taken", EACCES);
    f.refused("rename writable/file writable/sub/file", if f.abi == 1 { EXDEV } else { 0 });
}

fn nothing_truncates_a_readable_file(f: &Fixture) {
    let by_path = |folder| format!("call {SYS_truncate} {folder}/file 2");
    f.refused(&by_path("readable"), if f.abi < 3 { EPERM } else { EACCES });
    let by_open = format!("call {SYS_openat} {AT_FDCWD} readable/file {}", O_RDONLY | O_TRUNC);
    f.refused(&by_open, EACCES);
    assert_eq!(fs::read(f.path("readable/file")).unwrap(), b"content");
    f.allowed(&by_path("writable"));
    assert_eq!(fs::read(f.path("writable/file")).unwrap(), b"co");
    f.expect_under(None, &by_open, 0);
}

fn modes_and_times_change_only_in_writable_paths(f: &Fixture) {
    symlink("../readable/file", f.path("writable/out")).unwrap();
    let before = fs::metadata(f.path("readable/file")).unwrap();
    let chmods = [
        format!("call {SYS_fchmodat} {AT_FDCWD} FILE"),
        format!("call {SYS_fchmodat} {AT_FDCWD} link:FILE"),
        format!("call {SYS_fchmodat} fd:writable ../FILE"),
        format!("call {SYS_fchmod} fd:FILE"),
        #[cfg(target_arch = "x86_64")]
        format!("call {SYS_chmod} FILE"),
    ];
    for (chmod, wanted) in chmods.iter().zip(0o701..) {
        f.allowed(&format!("{} {wanted}", chmod.replace("FILE", "writable/file")));
        assert_eq!(mode(&f.path("writable/file")), wanted);
        for outside in ["readable/file", "writable/out"] {
            f.refused(&format!("{} {wanted}", chmod.replace("FILE", outside)), EPERM);
        }
    }
    let touches = [
        format!("call {SYS_utimensat} {AT_FDCWD} FILE zeros"),
        format!("call {SYS_utimensat} fd:FILE 0 zeros"),
        #[cfg(target_arch = "x86_64")]
        format!("call {SYS_utimes} FILE zeros"),
        #[cfg(target_arch = "x86_64")]
        format!("call {SYS_utime} FILE zeros"),
    ];
    for touch in touches {
        fs::write(f.path("writable/file"), "new").unwrap();
        f.allowed(&touch.replace("FILE", "writable/file"));
        assert_eq!(fs::metadata(f.path("writable/file")).unwrap().mtime(), 0);
        f.refused(&touch.replace("FILE", "readable/file"), EPERM);
    }
    f.allowed(&format!("call {SYS_fchownat} {AT_FDCWD} writable/file -1 -1"));
    f.refused(&format!("call {SYS_fchownat} {AT_FDCWD} readable/file -1 -1"), EPERM);
    f.refused(&format!("call {SYS_fchmodat} {AT_FDCWD} writable/absent 384"), ENOENT);
    let after = fs::metadata(f.path("readable/file")).unwrap();
    assert_eq!((before.mode(), before.mtime()), (after.mode(), after.mtime()));
}

fn a_swapped_path_changes_no_other_file(f: &Fixture) {
    let before = mode(&f.path("readable/file"));
    f.allowed("race-chmod");
    assert_eq!(mode(&f.path("writable/file")), 0o700);
    assert_eq!(mode(&f.path("readable/file")), before);
}

fn set_id_modes_are_refused(f: &Fixture) {
    for set_id in [0o4700, 0o2700] {
        let chmod = format!("call {SYS_fchmodat} {AT_FDCWD} writable/file {set_id}");
        f.refused_only_when_confined(&chmod, EPERM);
        let create = format!("call {SYS_openat} {AT_FDCWD} writable/new {O_CREAT} {set_id}");
        f.refused_only_when_confined(&create, EPERM);
    }
}

fn attributes_and_watches_reveal_nothing_outside(f: &Fixture) {
    f.refused_only_when_confined(&format!("call {SYS_listxattr} closed/file 0 0"), EOPNOTSUPP);
    let watch = |folder| format!("call {SYS_inotify_add_watch} inotify {folder} {IN_CREATE}");
    f.allowed(&watch("readable"));
    f.refused_only_when_confined(&watch("closed"), EACCES);
    let lease = format!("call {SYS_fcntl} fd:readable/file {F_SETLEASE} {F_RDLCK}");
    f.refused_only_when_confined(&lease, EPERM);
}

fn a_split_grant_leaves_out_what_is_excluded(f: &Fixture) {
    fs::write(f.path("closed/.hidden"), "").unwrap();
    symlink(".hidden", f.path("closed/alias")).unwrap();
    let mut confinement = f.confinement();
    confinement.paths.truncate(1);
    confinement.paths.push(PathRule {
        except: vec![Exclusion::HiddenIn(f.path("closed")), Exclusion::Tree(f.path("readable"))],
        ..PathRule::new(f.path("writable").parent().unwrap(), Access::Write)
    });
    let expect = |act: &str, errno| f.expect_under(Some(confinement.clone()), act, errno);
    expect("list closed", 0);
    expect("list readable", EACCES);
    expect("write closed/file", 0);
    expect("write writable/new", 0);
    expect("read closed/.hidden", EACCES);
    expect("read closed/alias", EACCES);
    expect("read readable/file", EACCES);
    expect("write closed/.bashrc", EACCES);
    expect("rename closed writable/moved", EACCES);
    expect(&format!("call {SYS_fchmodat} {AT_FDCWD} closed/file 384"), 0);
    expect(&format!("call {SYS_fchmodat} {AT_FDCWD} closed/.hidden 438"), EPERM);
    expect(&format!("call {SYS_fchmodat} {AT_FDCWD} closed 511"), EPERM);
}

/// `bwrap` opens each entry some milliseconds before it mounts it. One of these delays falls between.
fn an_entry_that_vanishes_does_not_stop_the_launch(f: &Fixture) {
    let mut confinement = f.confinement();
    confinement.paths.push(PathRule {
        except: vec![Exclusion::HiddenIn(f.path("closed"))],
        ..PathRule::new(f.path("closed"), Access::Read)
    });
    let passing = f.path("closed/passing");
    for delay in [1, 2, 3, 4, 6, 8, 12, 16, 24].map(Duration::from_millis) {
        fs::create_dir(&passing).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(delay);
                fs::remove_dir(&passing).unwrap();
            });
            f.expect_under(Some(confinement.clone()), "read closed/file", 0);
        });
    }
}

fn a_redirected_grant_stops_the_launch(f: &Fixture) {
    let mut confinement = f.confinement();
    confinement.paths.push(PathRule::new(f.path("writable/sub"), Access::Read));
    fs::create_dir(f.path("writable/sub")).unwrap();
    f.expect_under(Some(confinement.clone()), "list writable/sub", 0);
    fs::remove_dir(f.path("writable/sub")).unwrap();
    symlink("../closed", f.path("writable/sub")).unwrap();
    let error = f.start(Some(confinement), "list writable/sub", None).unwrap_err();
    assert!(matches!(error, Error::Setup { step: Step::RedirectedGrant(_), .. }), "{error:?}");
}

fn sockets_follow_the_network_grant(f: &Fixture) {
    let online = || Some(Confinement { network: Network::Full, ..f.confinement() });
    for kind in [SOCK_STREAM, SOCK_DGRAM | SOCK_CLOEXEC] {
        let socket = format!("call {SYS_socket} {AF_INET} {kind} 0");
        f.refused(&socket, EPERM);
        f.expect_under(online(), &socket, 0);
    }
    let multipath = format!("call {SYS_socket} {AF_INET} {SOCK_STREAM} {IPPROTO_MPTCP}");
    f.expect_under(online(), &multipath, EPERM);

    let _listener = UnixListener::bind(f.path("writable/socket")).unwrap();
    for act in ["connect-unix writable/socket", "datagram-pair"] {
        f.refused_only_when_confined(act, EPERM);
        f.expect_under(online(), act, EPERM);
    }
    f.allowed("pair");
}

fn other_processes_are_out_of_reach(f: &Fixture) {
    let mut bystander = std::process::Command::new("sleep").arg("60").spawn().unwrap();
    let pid = bystander.id();
    // Without capabilities, root cannot reach a process that has them, sandbox or none.
    for act in [
        format!("call {SYS_kill} {pid} {SIGCONT}"),
        format!("call {SYS_tgkill} {pid} {pid} {SIGCONT}"),
        format!("call {SYS_prlimit64} {pid} {RLIMIT_CORE} zeros 0"),
        format!("call {SYS_setpriority} {PRIO_PROCESS} {pid} 19"),
    ] {
        f.refused_only_when_confined(&act, EPERM);
    }
    f.refused_only_when_confined(&format!("read /proc/{pid}/environ"), EACCES);
    f.refused_only_when_confined(&format!("read /proc/{pid}/cmdline"), EACCES);
    f.allowed("read /proc/self/stat");
    f.allowed("signal-own-children");
    bystander.kill().and(bystander.wait()).unwrap();
}

fn the_terminal_takes_no_typed_input(f: &Fixture) {
    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    let request = |confinement, request: Ioctl| {
        let act = format!("call {SYS_ioctl} 0 {request} zeros");
        f.start(confinement, &act, Some(terminal.as_fd())).unwrap().wait().unwrap()
    };
    assert_eq!(request(Some(f.confinement()), TCGETS), Exit::Code(0));
    for typing in [TIOCSTI, TIOCSTI | 1 << 32] {
        assert_eq!(request(Some(f.confinement()), typing), Exit::Code(ENOTTY));
        // Unconfined, the request reaches the terminal, whose own answer depends on a sysctl.
        assert_ne!(request(None, typing), Exit::Code(ENOTTY));
    }
}

/// The arguments are invalid on purpose: the kernel's own complaint shows that a call reached it.
fn kernel_side_doors_are_shut(f: &Fixture) {
    let listener = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let invalid_user_namespace = CLONE_NEWUSER | CLONE_FS;
    for (call, refusal, complaint) in [
        (format!("{SYS_clone3} 0 0"), ENOSYS, EINVAL),
        (format!("{SYS_openat2} {AT_FDCWD} closed/file 0 0"), ENOSYS, EINVAL),
        (format!("{SYS_clone} {invalid_user_namespace}"), EPERM, EINVAL),
        (format!("{SYS_unshare} {}", CLONE_NEWUSER | 1), EPERM, EINVAL),
        (format!("{SYS_ptrace} {PTRACE_PEEKDATA} 0"), EPERM, ESRCH),
        (format!("{SYS_process_vm_readv} 0 0 0 0 0 1"), EPERM, EINVAL),
        (format!("{SYS_shmctl} -1 0 0"), EPERM, EINVAL),
        (format!("{SYS_seccomp} {SECCOMP_SET_MODE_FILTER} {listener} 0"), EBUSY, EFAULT),
    ] {
        f.refused(&format!("call {call}"), refusal);
        f.expect_under(None, &format!("call {call}"), complaint);
    }
    f.refused(&format!("call {SYS_io_uring_setup} 0 0"), ENOSYS);
}

fn memory_is_limited(f: &Fixture) {
    let limited = || Some(Confinement { memory: Some(64 << 20), ..f.confinement() });
    f.expect_under(limited(), "allocate 16", 0);
    f.expect_under(limited(), "allocate 128", ENOMEM);
    f.allowed("allocate 128");
}

/// Its id would mean nothing outside a namespace, so a pipe tells: it is open while any of them lives.
fn a_daemon_ends_with_its_owner(f: &Fixture) {
    let (reader, writer) = std::io::pipe().unwrap();
    let process =
        f.start(Some(f.confinement()), "daemon writable/ready", Some(writer.as_fd())).unwrap();
    drop(writer);
    let deadline = Instant::now() + Duration::from_secs(30);
    while !f.path("writable/ready").exists() {
        assert!(Instant::now() < deadline, "the daemon never started");
        std::thread::sleep(Duration::from_millis(2));
    }
    rustix::io::ioctl_fionbio(&reader, true).unwrap();
    let is_closed = || rustix::io::read(&reader, &mut [0]) == Ok(0);
    assert!(!is_closed());
    drop(process);
    assert!(is_closed());
}
