//! An oracle that misbehaves as its file tells it to: an act, and then that act's arguments.

#![allow(unsafe_code, clippy::unwrap_used, clippy::panic, reason = "test code")]

mod denials;

use std::fs::File;
use std::hint::black_box;
use std::io::{self, Write};
use std::os::fd::FromRawFd;
use std::thread;
use std::time::Duration;

use libc::*;
use stockade_oracle_sdk as sdk;

struct AnswersWhenDropped;

impl Drop for AnswersWhenDropped {
    fn drop(&mut self) {
        sdk::answer(true)
    }
}

fn main() {
    let orders = String::from_utf8(sdk::bytes().unwrap()).unwrap();
    let words: Vec<_> = orders.split(' ').collect();
    let number = |index: usize| words[index].parse::<usize>().unwrap();
    match words[0] {
        "exit" => {
            io::stdout().write_all(words[2].as_bytes()).and(io::stdout().flush()).unwrap();
            std::process::exit(number(1) as i32)
        }
        "abort" => io::stdout().write_all(b"1\n").map(|()| std::process::abort()).unwrap(),
        "linger" => io::stdout().write_all(b"1\n").map(|()| thread::sleep(Duration::MAX)).unwrap(),
        "unwind" => {
            let _answer = AnswersWhenDropped;
            panic!()
        }
        "catch" => sdk::run(|| Ok(std::panic::catch_unwind(|| panic!()).is_err())),
        "thread" => sdk::run(|| Ok(thread::spawn(|| panic!()).join().is_err())),
        "spin" => (0..u64::MAX).for_each(|count| _ = black_box(count)),
        "sleep" => thread::sleep(Duration::from_millis(number(1) as u64)),
        "allocate" => drop(black_box(vec![1u8; number(1) << 20])),
        "recurse" => recurse(number(1)),
        "stderr" => io::stderr().write_all(orders.repeat(number(1)).as_bytes()).unwrap(),
        "flood" => {
            // SAFETY: this act uses the descriptor in no other way.
            let mut detail = unsafe { File::from_raw_fd(7) };
            detail.write_all(&vec![b'x'; 1 << 20]).unwrap();
        }
        "tell" => sdk::detail(&format!("{orders} {}", sdk::input("x").unwrap())),
        "threads" => sdk::detail(&most_threads()),
        "surroundings" => sdk::detail(&surroundings()),
        "denials" => sdk::detail(&denials::attempt_all(number(1), words[2])),
        _ => sdk::answer(false),
    }
    sdk::answer(true)
}

fn recurse(mebibytes: usize) {
    let frame = [0u8; 1 << 20];
    (mebibytes > 1).then(|| recurse(mebibytes - 1));
    black_box(&frame);
}

fn most_threads() -> String {
    let start =
        || thread::Builder::new().stack_size(64 << 10).spawn(|| thread::sleep(Duration::MAX));
    let failure = (0..3000).find_map(|started| Some((started, start().err()?.raw_os_error()?)));
    failure.map(|(started, errno)| format!("{started} {errno}")).unwrap_or_default()
}

fn surroundings() -> String {
    let mut lines = vec![format!(
        "{:?} {:?}",
        std::env::args().collect::<Vec<_>>(),
        std::env::vars().collect::<Vec<_>>()
    )];
    // SAFETY: each call only reads, or fills the zeroed value that it is given.
    unsafe {
        for descriptor in (0..64).filter(|descriptor| fcntl(*descriptor, F_GETFD) >= 0) {
            let mut found: stat = std::mem::zeroed();
            syscall(SYS_fstat, descriptor, &raw mut found);
            let kind = match found.st_mode & S_IFMT {
                S_IFREG => format!("file, seals {:#x}", fcntl(descriptor, F_GET_SEALS) & 0xF),
                S_IFIFO => "pipe".to_owned(),
                _ => format!("device {}:{}", major(found.st_rdev), minor(found.st_rdev)),
            };
            let access =
                ["read", "write", "both"][(fcntl(descriptor, F_GETFL) & O_ACCMODE) as usize];
            lines.push(format!("fd {descriptor}: {access}, {kind}"));
        }
        let limits = [
            ("cpu", RLIMIT_CPU),
            ("data", RLIMIT_DATA),
            ("stack", RLIMIT_STACK),
            ("as", RLIMIT_AS),
        ];
        for (name, resource) in
            limits.into_iter().chain([("core", RLIMIT_CORE), ("fsize", RLIMIT_FSIZE)])
        {
            let mut limit: rlimit = std::mem::zeroed();
            getrlimit(resource, &raw mut limit);
            lines.push(format!("{name}: {} {}", limit.rlim_cur, limit.rlim_max));
        }
        let mut inputs = [0; 200];
        let length = pread(6, inputs.as_mut_ptr().cast(), inputs.len(), 0).max(0);
        lines.push(String::from_utf8_lossy(&inputs[..length as usize]).into_owned());
    }
    lines.join("\n")
}
