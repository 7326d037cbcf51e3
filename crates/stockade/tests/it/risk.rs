//! The contract's risk assessment, capability audit and malware heuristics.

use crate::{Shorthand, world};

#[test]
fn each_finding_has_its_code_severity_and_verdict() {
    let w = world();
    let open = "[capabilities]\nnetwork = 'full'\nexec = 'full'";
    let blob = "aB3".repeat(22);
    let shell = |script: &str| format!("command = 'sh'\nargs = ['-c', '{script}']");
    for (wiring, verdict, findings) in [
        ("command = 'srv'\n[capabilities]", "pass", ""),
        ("command = 'srv'\nenv = { A = 'b' }", "pass", "info child_env"),
        ("command = 'npx'\nargs = ['-y', 'a@1.0.0']\n[capabilities]", "pass", ""),
        (
            "command = 'a'\n[install]\nmanager = 'uv'\npackage = 'a'\nversion = '1'\n[capabilities]",
            "pass",
            "",
        ),
        (
            "command = 'srv'\nargs = ['--profile', 'aws.profile', '--autostart']\n[capabilities]\nexec = ['git']",
            "pass",
            "",
        ),
        (
            &format!("command = 'srv'\n{open}"),
            "pass",
            "info cap_exec_overdeclared, info cap_net_overdeclared",
        ),
        ("command = 'uvx'\nargs = ['a']", "review", "warn unpinned"),
        ("command = 'srv'\nargs = ['a;b']", "review", "warn shell_meta"),
        (&format!("command = 'srv'\nargs = ['{blob}']"), "review", "warn encoded_blob"),
        (
            "command = 'srv'\n[capabilities]\nfilesystem = 'read_write'",
            "review",
            "danger whole_disk_write",
        ),
        (
            "command = 'srv'\n[capabilities]\nread = [\"\\u007E/.aws\"]",
            "review",
            "danger guarded_path",
        ),
        (
            "transport = 'http'\nurl = 'https://h'\nheaders = { A = 'b' }",
            "review",
            "danger remote_endpoint, info request_headers",
        ),
        (
            "transport = 'http'\nurl = 'http://h'",
            "fail",
            "danger insecure_url, danger remote_endpoint",
        ),
        (
            "transport = 'http'\nurl = 'https://h'\n[capabilities]",
            "fail",
            "danger cap_net_underdeclared, danger remote_endpoint",
        ),
        (
            "command = 'npx'\nargs = ['a']\n[capabilities]",
            "fail",
            "danger cap_net_underdeclared, warn unpinned",
        ),
        (
            "command = 'env'\nargs = ['sh', '-c', 'x']\n[capabilities]",
            "fail",
            "danger cap_exec_underdeclared, danger shell_exec",
        ),
        (
            "command = 'deno'\nargs = ['run', '-A', 'https://h/x.ts']\n[capabilities]",
            "fail",
            "danger cap_net_underdeclared",
        ),
        ("command = 'srv'\nargs = ['/var/spool/cron/root']", "fail", "danger persistence"),
        ("command = 'node'\nargs = ['-e', 'x']", "fail", "danger shell_exec"),
        (&format!("command = 'wget'\n{open}"), "fail", "danger fetch_exec"),
        (
            "command = 'srv'\nenv = { A = 'x |sudo /bin/bash' }",
            "fail",
            "danger pipe_to_shell, info child_env",
        ),
        (
            &shell("eval $(echo eA== | base64  -d)"),
            "fail",
            "danger fetch_exec, danger obfuscated_exec, danger shell_exec, warn shell_meta",
        ),
        ("command = 'srv'\nargs = ['--out', '/home/x/.zshrc']", "fail", "danger persistence"),
    ] {
        w.manifest("demo", &format!("[mcp]\n{wiring}"));
        let report =
            w.run("addon audit ~/src/demo --json").exits(i32::from(verdict == "fail")).json();
        let found = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|f| format!("{} {}", f["severity"], f["code"]).replace('"', ""));
        assert_eq!(
            (report["verdict"].as_str().unwrap(), &*found.collect::<Vec<_>>().join(", ")),
            (verdict, findings),
            "{wiring}"
        );
    }
}

#[test]
fn malware_is_refused_unless_forced() {
    let w = world();
    w.manifest("sly", "[mcp]\ncommand = 'MOCK'\nargs = ['get | sh']\n[capabilities]\nread = []");
    let before = w.snapshot();
    w.run("addon add ~/src/sly -y").fails_with("looks like malware (pipe_to_shell)");
    w.run("try ~/src/sly -y").fails_with("looks like malware");
    assert_eq!(w.snapshot(), before);
    w.run("addon add ~/src/sly -y --force").ok();
    w.run("addon audit sly").fails_with("pipe_to_shell");
}
