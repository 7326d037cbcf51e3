//! Coverage-guided fuzzing. The corpora, and any input that fails, are kept under `target/fuzzing`.

use std::fs;
use std::process::Command;

use crate::system::{host_triple, repository};

const TARGETS: [&str; 8] =
    ["framing", "sse", "redaction", "manifests", "packs", "host-rules", "dns", "server-name"];

const COVERAGE: &str = "--cfg fuzzing -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

pub(crate) fn run(seconds: &str, filter: &str) -> bool {
    // With a target named, build scripts are spared the flags.
    let (root, triple) = (repository(), host_triple());
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(
        "build --profile fuzz -p stockade-fuzz --features engine --example engine".split(' '),
    );
    cargo.args(["--target", &triple]).env("RUSTFLAGS", COVERAGE).current_dir(&root);
    assert!(cargo.status().unwrap().success());

    let fuzz = |name: &str| {
        let corpus = root.join("target/fuzzing").join(name);
        fs::create_dir_all(&corpus).unwrap();
        let mut engine = Command::new(root.join(format!("target/{triple}/fuzz/examples/engine")));
        engine.args([
            ".",
            "-timeout=5",
            "-rss_limit_mb=1024",
            &format!("-artifact_prefix=../{name}-"),
        ]);
        engine.arg(format!("-max_total_time={seconds}")).env("FUZZ_TARGET", name);
        let output = engine.current_dir(corpus).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stderr);
        let is_progress = |line: &&str| {
            ["#", "\"", "\t", "INFO", "WARNING"].iter().any(|start| line.starts_with(start))
        };
        for line in printed.lines().filter(|line| !is_progress(line)) {
            println!("{name}: {line}");
        }
        output.status.success()
    };
    let passed = Vec::from_iter(TARGETS.into_iter().filter(|name| name.contains(filter)).map(fuzz));
    !passed.is_empty() && !passed.contains(&false)
}
