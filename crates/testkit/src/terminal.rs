//! A program on a pseudo-terminal, driven as a person would drive it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use crate::{PATIENCE, eventually};

/// The person's end, and the program's.
pub(crate) fn open() -> (File, OwnedFd) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let keyboard = File::from(openpt(flags).unwrap());
    unlockpt(&keyboard).unwrap();
    let terminal = ioctl_tiocgptpeer(&keyboard, flags).unwrap();
    (keyboard, terminal)
}

/// Dropping it kills the program.
pub struct Terminal {
    program: Child,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    read_up_to: usize,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let ((keyboard, terminal), screen) = (open(), Arc::<Mutex<Vec<u8>>>::default());
        let end = || terminal.try_clone().unwrap();
        let program =
            command.env("NO_COLOR", "1").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let (mut display, shown, mut chunk) =
            (keyboard.try_clone().unwrap(), screen.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = display.read(&mut chunk) {
                shown.lock().unwrap().extend(chunk[..length].iter().filter(|byte| **byte != b'\r'));
            }
        });
        Self { program, keyboard, screen, read_up_to: 0 }
    }

    pub fn pid(&self) -> u32 {
        self.program.id()
    }

    /// All that it has shown.
    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    /// Waits for a text, and returns what came between the last such text and this one.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let screen = self.screen();
            if let Some((before, _)) = screen[self.read_up_to..].split_once(text) {
                self.read_up_to += before.len() + text.len();
                return before.to_owned();
            }
            assert!(Instant::now() < deadline, "no further `{text}` in\n{screen}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for a prompt, and types a line. Returns what [`Self::shows`] does.
    #[track_caller]
    pub fn answer(&mut self, prompt: &str, line: &str) -> String {
        let before = self.shows(prompt);
        self.press(&format!("{line}\n"));
        before
    }

    #[track_caller]
    pub fn exits(&mut self, status: i32) {
        eventually("it has ended", || self.program.try_wait().unwrap().is_some());
        assert_eq!(self.program.wait().unwrap().code(), Some(status), "{}", self.screen());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}
