use std::fmt;

use serde_json::Value;

/// What a command printed, with the test's own folder written as `[ROOT]`.
#[derive(Debug, Clone)]
pub struct Output {
    pub command: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails_with(self, text: &str) -> Self {
        self.exits(1).says(text)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            crate::tells(&self.stdout, text) || crate::tells(&self.stderr, text),
            "no `{text}` in\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "`{text}` in\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in\n{self}"))
    }
}

/// A transcript, which reads the same on every kernel.
impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "$ {}", self.command)?;
        for (mark, text) in [("! ", &self.stderr), ("", &self.stdout)] {
            for line in text.lines().filter(|line| !line.ends_with("that needs Linux 5.19")) {
                let line = line
                    .split_once(" (Landlock ABI")
                    .map_or(line.trim_end_matches(" (bwrap)"), |(before, _)| before);
                writeln!(f, "{}", format!("{mark}{line}").trim_end())?;
            }
        }
        match self.status {
            Some(0) => Ok(()),
            Some(status) => writeln!(f, "[exit {status}]"),
            None => writeln!(f, "[killed]"),
        }
    }
}
