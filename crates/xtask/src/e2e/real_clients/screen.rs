//! A client's interactive screen, as a person sees it. tmux does the drawing.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use stockade_testkit::World;

use crate::system::{printed_by, require, succeed};

const TIMEOUT: Duration = Duration::from_secs(120);
/// The clients take keys that come together for pasted text, and ignore those that come at once.
const TYPING_PAUSE: Duration = Duration::from_secs(1);

/// 80 columns by 24 rows. Dropping this ends the program.
pub(super) struct Screen<'a>(&'a World);

impl<'a> Screen<'a> {
    pub(super) fn start(w: &'a World, command: &str) -> Self {
        require("tmux", &["tmux", "-V"]);
        let screen = Self(w);
        succeed(screen.tmux().args(["new-session", "-d", "-x", "80", "-y", "24", command]));
        screen
    }

    /// Waits until the screen has this text, and returns its words with one space between them.
    #[track_caller]
    pub(super) fn shows(&self, text: &str) -> String {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let drawn = printed_by(self.tmux().args(["capture-pane", "-p"]));
            let words = drawn.split_whitespace().collect::<Vec<_>>().join(" ");
            if words.contains(text) {
                return words;
            }
            assert!(Instant::now() < deadline, "no `{text}` in\n{drawn}");
            sleep(Duration::from_millis(200));
        }
    }

    /// Each key is text, or a name such as `Enter`.
    pub(super) fn press(&self, keys: &[&str]) {
        for key in keys {
            sleep(TYPING_PAUSE);
            succeed(self.tmux().args(["send-keys", key]));
        }
    }

    /// The server is this world's own.
    fn tmux(&self) -> Command {
        let mut command = self.0.command("tmux");
        command.arg("-S").arg(self.0.path("tmux.sock"));
        command
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        let _ = self.tmux().arg("kill-server").status();
    }
}
