//! System calls made for real, at every Landlock ABI that this kernel has. Each refusal is
//! checked beside the same call succeeding: where it is granted, or with no sandbox.

#![allow(unsafe_code, reason = "the confined program makes raw system calls")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "test code")]

mod acts;
mod cases;
mod fixture;
mod relayed;

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use stockade_sandbox::Support;

fn main() -> ExitCode {
    stockade_sandbox::become_keeper_if_asked();
    let words: Vec<String> = std::env::args().collect();
    if words[0] == acts::PROGRAM_NAME {
        return acts::perform(&words[1..]);
    }

    // ABI 0 is `bwrap`, which is tried only where there is no other or that is asked for.
    let forced = std::env::var("STOCKADE_LANDLOCK_ABI").ok().map(|abi| abi.parse().unwrap());
    let newest = Support::query(forced).landlock_abi;
    let oldest = if forced.is_some() { newest } else { newest.min(1) };
    let mut trials = Vec::new();
    for &(name, case) in cases::ALL {
        trials.push(Trial::test(name, move || {
            (oldest..=newest).for_each(|abi| case(&fixture::Fixture::new(abi)));
            Ok(())
        }));
    }
    if rustix::process::geteuid().is_root() {
        trials.push(Trial::test("all_hold_for_an_ordinary_user", || {
            rerun_as_ordinary_user();
            Ok(())
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn rerun_as_ordinary_user() {
    const UNUSED_ID: u32 = 54321;
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::chown(&folder, Some(UNUSED_ID), Some(UNUSED_ID)).unwrap();
    let copy = folder.path().join("kernel-tests");
    // Copied by another process: a descriptor open for writing here could leak into a fork.
    let copied = Command::new("cp").arg(std::env::current_exe().unwrap()).arg(&copy).status();
    assert!(copied.unwrap().success());
    let mut command = Command::new(copy);
    let output = command.uid(UNUSED_ID).gid(UNUSED_ID).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
