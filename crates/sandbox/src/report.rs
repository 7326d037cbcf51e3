//! The report of what is enforced for one launch. The consent screen, `info`, `doctor` and the
//! audit log all show this report.

use serde::Serialize;

use crate::{Access, Backend, Confinement, Network, PathRule, Support};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The kernel or Stockade enforces the control.
    Enforced,
    /// The control is stated and shown, but nothing enforces it.
    Declared,
    /// The control does not apply to this launch.
    Unavailable,
}

impl State {
    pub fn label(self) -> &'static str {
        match self {
            Self::Enforced => "enforced",
            Self::Declared => "declared",
            Self::Unavailable => "unavailable",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    Filesystem,
    Metadata,
    Network,
    Processes,
    Memory,
    Limits,
    Namespaces,
    Protect,
    Cleanup,
    Environment,
    Exec,
    Secrets,
    Pin,
    Timeout,
}

impl Control {
    pub fn label(self) -> &'static str {
        match self {
            Self::Filesystem => "filesystem",
            Self::Metadata => "metadata",
            Self::Network => "network",
            Self::Processes => "processes",
            Self::Memory => "memory",
            Self::Limits => "limits",
            Self::Namespaces => "namespaces",
            Self::Protect => "protect",
            Self::Cleanup => "cleanup",
            Self::Environment => "environment",
            Self::Exec => "exec",
            Self::Secrets => "secrets",
            Self::Pin => "pin",
            Self::Timeout => "timeout",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ControlReport {
    pub control: Control,
    pub state: State,
    pub detail: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    pub sandboxed: bool,
    pub controls: Vec<ControlReport>,
    /// What works less well than a user would expect, and why.
    pub notes: Vec<String>,
}

impl Report {
    pub fn new(confinement: Option<&Confinement>, support: Support) -> Self {
        let mut report = Self::default();
        match (confinement, support.missing()) {
            (Some(confinement), None) => report.describe_confined(confinement, support),
            (Some(_), Some(reason)) => {
                report.describe_unconfined();
                report.add_note(reason.to_string());
            }
            (None, _) => report.describe_unconfined(),
        }
        report.describe_cleanup();
        report
    }

    pub fn add(&mut self, control: Control, state: State, detail: impl Into<String>) {
        self.controls.push(ControlReport { control, state, detail: detail.into() });
    }

    fn add_note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    fn describe_unconfined(&mut self) {
        for control in
            [Control::Filesystem, Control::Metadata, Control::Network, Control::Processes]
        {
            self.add(control, State::Unavailable, "not restricted");
        }
    }

    fn describe_confined(&mut self, confinement: &Confinement, support: Support) {
        self.sandboxed = true;
        self.describe_filesystem(support);
        self.describe_metadata(support);
        self.describe_network(confinement.network, support);
        let processes = "cannot signal, trace or read other processes; no capabilities";
        self.add(Control::Processes, State::Enforced, processes);
        if let Some(bytes) = confinement.max_memory_bytes {
            self.describe_memory(bytes, support);
        }
        if support.landlock_abi == 1 {
            self.add_note("moving a file to another folder fails (EXDEV): that needs Linux 5.19");
        }
        if support.backend != Backend::Seatbelt {
            self.note_split_folders(&confinement.paths);
        }
    }

    fn describe_filesystem(&mut self, support: Support) {
        let backend = match support.backend {
            Backend::Bubblewrap => "bwrap".to_owned(),
            Backend::Seatbelt => "sandbox-exec".to_owned(),
            Backend::Landlock | Backend::None => format!("Landlock ABI {}", support.landlock_abi),
        };
        self.add(Control::Filesystem, State::Enforced, format!("granted paths only ({backend})"));
    }

    fn describe_metadata(&mut self, support: Support) {
        if support.listener || support.backend == Backend::Seatbelt {
            let detail = "modes and times change only in writable paths";
            self.add(Control::Metadata, State::Enforced, detail);
        } else {
            self.add(Control::Metadata, State::Enforced, "modes and times change nowhere");
            self.add_note(
                "chmod, utimes and file watching fail even in granted paths, which breaks git: \
                 no seccomp listener can be had, as happens inside another such sandbox",
            );
        }
    }

    fn describe_network(&mut self, network: Network, support: Support) {
        let detail = match network {
            Network::None => "no TCP, UDP, DNS or Unix socket",
            Network::Relayed if support.backend == Backend::Seatbelt => {
                "through Stockade's proxy only; a program that ignores HTTPS_PROXY has none"
            }
            Network::Relayed if !support.listener => {
                self.add_note("it cannot start: relaying needs that listener too");
                "none"
            }
            Network::Relayed => {
                "TCP through Stockade's relay only; no UDP, listening or Unix socket"
            }
            Network::Full => "IP traffic only, no Unix socket",
        };
        self.add(Control::Network, State::Enforced, detail);
    }

    fn describe_memory(&mut self, bytes: u64, support: Support) {
        if support.backend == Backend::Seatbelt {
            self.add(Control::Memory, State::Unavailable, "macOS has no such limit");
        } else {
            let detail = format!("{} MiB of private memory a process", bytes.div_ceil(1 << 20));
            self.add(Control::Memory, State::Enforced, detail);
        }
    }

    fn describe_cleanup(&mut self) {
        if cfg!(target_os = "macos") {
            let detail = "its process group ends with Stockade; a daemon can leave that";
            self.add(Control::Cleanup, State::Declared, detail);
        } else {
            let detail = "its whole process tree ends with Stockade";
            self.add(Control::Cleanup, State::Enforced, detail);
        }
    }

    fn note_split_folders(&mut self, rules: &[PathRule]) {
        let split_rules: Vec<_> = rules.iter().filter(|rule| rule.is_split()).collect();
        for rule in &split_rules {
            let is_writable = split_rules
                .iter()
                .any(|other| other.access == Access::Write && other.path == rule.path);
            let limitation = match rule.access {
                // A folder with both kinds of rule gets only the note about writing.
                Access::Read if is_writable => continue,
                Access::Read => "opens only the entries that it has at launch",
                Access::Write => "cannot gain or lose entries",
            };
            let path = rule.path.display();
            self.add_note(format!(
                "`{path}` is split: a folder above a guarded path, as your home is, {limitation}"
            ));
        }
    }
}
