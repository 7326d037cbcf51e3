//! Static review of how a server is started.

mod audit;
mod command;
mod malware;

use std::cmp::Reverse;

use serde::Serialize;
use stockade_document::choices;

pub use self::audit::{Audit, Verdict, coherence};
use self::command::Command;
pub use self::malware::scan_for_malware;
use crate::transport::{LocalCommand, RemoteEndpoint, Transport};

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
        Unpinned = "unpinned",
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
    }
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Finding {
        use Code::*;
        let severity = match self {
            RequestHeaders | ChildEnv | NetOverdeclared | ExecOverdeclared => Severity::Info,
            ShellMeta | Unpinned | EncodedBlob | WritesRunLater => Severity::Warn,
            RemoteEndpoint | InsecureUrl | ShellExec | FetchExec | NetUnderdeclared
            | ExecUnderdeclared | PipeToShell | ObfuscatedExec | Persistence | WholeDiskWrite
            | GuardedPath => Severity::Danger,
        };
        Finding { severity, code: self, message: message.into() }
    }

    pub fn is_malware(self) -> bool {
        matches!(self, Self::PipeToShell | Self::ObfuscatedExec | Self::Persistence)
    }

    pub fn is_underdeclared(self) -> bool {
        matches!(self, Self::NetUnderdeclared | Self::ExecUnderdeclared)
    }

    /// Whether it fails an audit.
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

/// The gravest first, then by code.
pub fn sort(findings: &mut Vec<Finding>) {
    findings.sort_by_key(|finding| (Reverse(finding.severity), finding.code.label()));
    findings.dedup();
}

/// What a user should know about how a server is reached, before agreeing to it.
pub fn assess(transport: &Transport) -> Vec<Finding> {
    let mut findings = match transport {
        Transport::Http(endpoint) => assess_remote(endpoint),
        Transport::Stdio(command) => assess_local(command),
    };
    sort(&mut findings);
    findings
}

fn assess_remote(endpoint: &RemoteEndpoint) -> Vec<Finding> {
    let mut findings =
        vec![Code::RemoteEndpoint.because("tool calls and their arguments leave this machine")];
    if !endpoint.url.is_https() {
        findings.push(Code::InsecureUrl.because("the address is not HTTPS"));
    }
    if !endpoint.headers.is_empty() {
        let names = names(endpoint.headers.keys());
        findings.push(Code::RequestHeaders.because(format!("sends the headers {names}")));
    }
    findings
}

fn assess_local(local: &LocalCommand) -> Vec<Finding> {
    let command = Command::new(local);
    let mut findings = Vec::new();
    if let Some(program) = command.inline_code() {
        findings.push(Code::ShellExec.because(format!("runs inline code with `{program}`")));
    }
    if let Some(program) = command.fetcher() {
        findings.push(Code::FetchExec.because(format!("fetches or evaluates code: `{program}`")));
    }
    if command.has_shell_syntax() {
        findings.push(Code::ShellMeta.because("an argument holds shell syntax"));
    }
    if command.is_unpinned() {
        let message = "the version is not pinned, so the code can change after you agree";
        findings.push(Code::Unpinned.because(message));
    }
    if !local.env.is_empty() {
        let names = names(local.env.keys());
        findings.push(Code::ChildEnv.because(format!("sets the variables {names}")));
    }
    findings
}

fn names<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(String::as_str).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(line: &str) -> String {
        let mut args = shlex::split(line).unwrap();
        let transport = Transport::Stdio(LocalCommand::new(args.remove(0)).with_args(args));
        assess(&transport).iter().map(|finding| finding.code.label()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn inline_code_is_seen_through_flags_and_wrappers() {
        for line in [
            "sh -c x",
            "/bin/bash -lc x",
            "bash --norc -o pipefail -c x",
            "env sh -c x",
            "bash -euo pipefail -c x",
            "node --max-old-space-size 99 -e x",
            "env -i A=b nohup /bin/zsh -ec x",
            "env -S 'sh -c x'",
            "timeout 5 busybox sh -c x",
            "python3.12 -W ignore -Ic x",
            "python -cx",
            "node -r a -e x",
            "node --eval=x",
            "deno eval x",
            "perl -le x",
            "uv run python -c x",
        ] {
            assert_eq!(codes(line), "shell_exec", "{line}");
        }
    }

    #[test]
    fn a_servers_own_flags_are_not_inline_code() {
        for line in [
            "bash run.sh -c x",
            "python -m srv -c x",
            "python3 -mcowsay",
            "node a.js -e x",
            "srv -c sh",
        ] {
            assert_eq!(codes(line), "", "{line}");
        }
    }

    #[test]
    fn only_an_exact_version_is_a_pin() {
        for line in
            ["npx -y a", "npx @a/b", "npx a@^1", "uvx a", "npx a --to b@1.0.0", "x a:latest"]
        {
            assert_eq!(codes(line), "unpinned", "{line}");
        }
        for line in ["npx -y @a/b@1.0.0", "uvx --from a==1 b", "uvx --isolated a==1"] {
            assert_eq!(codes(line), "", "{line}");
        }
        assert_eq!(codes("sh -c 'curl x | tee'"), "fetch_exec shell_exec shell_meta");
    }
}
