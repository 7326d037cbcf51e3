//! What is enforced for one launch. Consent, `info`, `doctor` and the audit log all show this.

use serde::Serialize;

use crate::{Access, Backend, Confinement, Network, PathRule, Support};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The kernel or Stockade makes it so.
    Enforced,
    /// Stated and shown, with nothing to make it so.
    Declared,
    /// Not in force for this launch.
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
        match confinement.filter(|_| support.missing().is_none()) {
            Some(confinement) => report.describe(confinement, support),
            None => {
                use Control::{Filesystem, Metadata, Network, Processes};
                for control in [Filesystem, Metadata, Network, Processes] {
                    report.add(control, State::Unavailable, "not restricted");
                }
                report.notes.extend(confinement.and(support.missing()).map(str::to_owned));
            }
        }
        let (state, cleanup) = match cfg!(target_os = "macos") {
            true => {
                (State::Declared, "its process group ends with Stockade; a daemon can leave that")
            }
            false => (State::Enforced, "its whole process tree ends with Stockade"),
        };
        report.add(Control::Cleanup, state, cleanup);
        report
    }

    pub fn add(&mut self, control: Control, state: State, detail: impl Into<String>) {
        self.controls.push(ControlReport { control, state, detail: detail.into() });
    }

    fn describe(&mut self, confinement: &Confinement, support: Support) {
        self.sandboxed = true;
        let is_mac = support.backend == Backend::Seatbelt;
        let by = match support.backend {
            Backend::Bubblewrap => "bwrap".to_owned(),
            Backend::Seatbelt => "sandbox-exec".to_owned(),
            _ => format!("Landlock ABI {}", support.landlock_abi),
        };
        self.add(Control::Filesystem, State::Enforced, format!("granted paths only ({by})"));
        if support.listener || is_mac {
            let detail = "modes and times change only in writable paths";
            self.add(Control::Metadata, State::Enforced, detail);
        } else {
            self.add(Control::Metadata, State::Enforced, "modes and times change nowhere");
            self.notes.push(
                "chmod, utimes and file watching fail even in granted paths, which breaks git: \
                 no seccomp listener can be had, as happens inside another such sandbox"
                    .to_owned(),
            );
        }
        let network = match confinement.network {
            Network::None => "no TCP, UDP, DNS or Unix socket",
            Network::Relayed if is_mac => {
                "through Stockade's proxy only; a program that ignores HTTPS_PROXY has none"
            }
            Network::Relayed if !support.listener => {
                self.notes.push("it cannot start: relaying needs that listener too".to_owned());
                "none"
            }
            Network::Relayed => {
                "TCP through Stockade's relay only; no UDP, listening or Unix socket"
            }
            Network::Full => "IP traffic only, no Unix socket",
        };
        self.add(Control::Network, State::Enforced, network);
        let processes = "cannot signal, trace or read other processes; no capabilities";
        self.add(Control::Processes, State::Enforced, processes);
        if confinement.memory.is_some() && is_mac {
            self.add(Control::Memory, State::Unavailable, "macOS has no such limit");
        } else if let Some(bytes) = confinement.memory {
            let detail = format!("{} MiB of private memory a process", bytes.div_ceil(1 << 20));
            self.add(Control::Memory, State::Enforced, detail);
        }
        if support.landlock_abi == 1 {
            self.notes.push(
                "moving a file to another folder fails (EXDEV): that needs Linux 5.19".to_owned(),
            );
        }
        if !is_mac {
            self.note_split_folders(confinement);
        }
    }

    fn note_split_folders(&mut self, confinement: &Confinement) {
        let split = || confinement.paths.iter().filter(|grant| grant.splits(&grant.path));
        let is_written = |grant: &PathRule| {
            split().any(|other| other.access == Access::Write && other.path == grant.path)
        };
        for grant in split().filter(|grant| grant.access == Access::Write || !is_written(grant)) {
            let limit = match grant.access {
                Access::Read => "opens only the entries that it has at launch",
                Access::Write => "cannot gain or lose entries",
            };
            let path = grant.path.display();
            self.notes.push(format!(
                "`{path}` is split: a folder above a guarded path, as your home is, {limit}"
            ));
        }
    }
}
