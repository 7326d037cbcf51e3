//! An oracle that misbehaves on request. The locked file holds the name of an action and then the
//! action's arguments, separated by spaces. An action that returns is followed by the answer 1.

#![allow(unsafe_code, clippy::unwrap_used, clippy::panic, reason = "test code")]

mod denials;
mod surroundings;

use std::fs::File;
use std::hint::black_box;
use std::io::{self, Write};
use std::os::fd::FromRawFd;
use std::thread;
use std::time::Duration;

use stockade_oracle_sdk as sdk;

const DETAIL_DESCRIPTOR: i32 = 7;

struct AnswersWhenDropped;

impl Drop for AnswersWhenDropped {
    fn drop(&mut self) {
        sdk::answer(true)
    }
}

fn main() {
    let file = String::from_utf8(sdk::bytes().unwrap()).unwrap();
    let words: Vec<_> = file.split(' ').collect();
    let number = |index: usize| words[index].parse::<usize>().unwrap();
    match words[0] {
        "exit" => {
            print(words[2]);
            std::process::exit(number(1) as i32)
        }
        "abort" => {
            print("1\n");
            std::process::abort()
        }
        "linger" => {
            print("1\n");
            thread::sleep(Duration::MAX);
        }
        "unwind" => {
            let _answer = AnswersWhenDropped;
            panic!()
        }
        "catch" => sdk::run(|| Ok(std::panic::catch_unwind(|| panic!()).is_err())),
        "thread" => sdk::run(|| Ok(thread::spawn(|| panic!()).join().is_err())),
        "spin" => loop {
            std::hint::spin_loop();
        },
        "sleep" => thread::sleep(Duration::from_millis(number(1) as u64)),
        "allocate" => {
            black_box(vec![1u8; number(1) << 20]);
        }
        "recurse" => use_stack(number(1)),
        "stderr" => io::stderr().write_all(file.repeat(number(1)).as_bytes()).unwrap(),
        "flood" => flood_detail(),
        "tell" => sdk::detail(&format!("{file} {}", sdk::input("x").unwrap())),
        "threads" => sdk::detail(&start_threads_until_refused()),
        "surroundings" => sdk::detail(&surroundings::describe()),
        "denials" => sdk::detail(&denials::attempt_all(number(1), words[2])),
        _ => sdk::answer(false),
    }
    sdk::answer(true)
}

fn print(text: &str) {
    io::stdout().write_all(text.as_bytes()).unwrap();
    io::stdout().flush().unwrap();
}

fn use_stack(mebibytes: usize) {
    let frame = [0u8; 1 << 20];
    if mebibytes > 1 {
        use_stack(mebibytes - 1);
    }
    black_box(&frame);
}

/// Writes a long detail directly, since the SDK would cut the detail short.
fn flood_detail() {
    // SAFETY: nothing else in this process owns the descriptor, because this action does not use
    // the SDK's detail.
    let mut detail = unsafe { File::from_raw_fd(DETAIL_DESCRIPTOR) };
    detail.write_all(&vec![b'x'; 1 << 20]).unwrap();
}

/// Returns `COUNT ERRNO` for the first thread that is refused, or nothing if no thread is refused.
fn start_threads_until_refused() -> String {
    for started in 0..3000 {
        let builder = thread::Builder::new().stack_size(64 << 10);
        if let Err(error) = builder.spawn(|| thread::sleep(Duration::MAX))
            && let Some(errno) = error.raw_os_error()
        {
            return format!("{started} {errno}");
        }
    }
    String::new()
}
