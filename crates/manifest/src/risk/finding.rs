//! What a review can find, and how serious each finding is.

use std::cmp::Reverse;

use serde::Serialize;
use stockade_document::choices;

choices! {
    Severity { Info = "info", Warn = "warn", Danger = "danger" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
}

choices! {
    Code {
        RemoteEndpoint = "remote_endpoint",
        InsecureUrl = "insecure_url",
        RequestHeaders = "request_headers",
        ShellExec = "shell_exec",
        FetchExec = "fetch_exec",
        ShellMeta = "shell_meta",
        InexactVersion = "unpinned",
        ChildEnv = "child_env",
        NetUnderdeclared = "cap_net_underdeclared",
        NetOverdeclared = "cap_net_overdeclared",
        ExecUnderdeclared = "cap_exec_underdeclared",
        ExecOverdeclared = "cap_exec_overdeclared",
        PipeToShell = "pipe_to_shell",
        ObfuscatedExec = "obfuscated_exec",
        Persistence = "persistence",
        EncodedBlob = "encoded_blob",
        WholeDiskWrite = "whole_disk_write",
        GuardedPath = "guarded_path",
        WritesRunLater = "writes_run_later",
        AccountSocket = "account_socket",
    }
}

impl Code {
    /// Makes a finding with this code, at the code's severity.
    pub fn because(self, message: impl Into<String>) -> Finding {
        use Code::*;
        let severity = match self {
            RequestHeaders | ChildEnv | NetOverdeclared | ExecOverdeclared => Severity::Info,
            ShellMeta | InexactVersion | EncodedBlob | WritesRunLater => Severity::Warn,
            RemoteEndpoint | InsecureUrl | ShellExec | FetchExec | NetUnderdeclared
            | ExecUnderdeclared | PipeToShell | ObfuscatedExec | Persistence | WholeDiskWrite
            | GuardedPath | AccountSocket => Severity::Danger,
        };
        Finding { severity, code: self, message: message.into() }
    }

    pub fn is_malware(self) -> bool {
        matches!(self, Self::PipeToShell | Self::ObfuscatedExec | Self::Persistence)
    }

    pub fn is_underdeclared(self) -> bool {
        matches!(self, Self::NetUnderdeclared | Self::ExecUnderdeclared)
    }

    /// Whether a finding with this code fails an audit.
    pub fn is_blocking(self) -> bool {
        self.is_malware()
            || self.is_underdeclared()
            || matches!(self, Self::InsecureUrl | Self::ShellExec | Self::FetchExec)
    }
}

pub fn whole_disk_write() -> Finding {
    Code::WholeDiskWrite
        .because("can change or delete your files anywhere but in the guarded paths")
}

pub fn guarded_path(path: &str) -> Finding {
    Code::GuardedPath.because(format!("opens the guarded path {path}"))
}

pub fn account_socket(path: &str) -> Finding {
    Code::AccountSocket
        .because(format!("the socket {path} can let it act as you, outside the sandbox"))
}

/// Sorts findings with the most severe first and then by code, and removes adjacent repeats.
pub fn sort(findings: &mut Vec<Finding>) {
    findings.sort_by_key(|finding| (Reverse(finding.severity), finding.code.label()));
    findings.dedup();
}
