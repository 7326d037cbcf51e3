//! `oracle new`, `test` and `review`.

use std::path::Path;

use stockade_testkit::World;

use crate::{Shorthand, world};

const MAIN: &str = "~/project/a.b/src/main.rs";
const MANIFEST: &str = "~/project/a.b/plugin.toml";
const CASES: &str = "~/project/a.b/testdata/expected.toml";

/// Creates a world that has the new oracle `a.b`, and the Rust toolchain that built these tests.
fn author() -> World {
    let mut w = world();
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    w.set_env("PATH", &format!("[ROOT]/bin:{toolchain}:/usr/bin:/bin"));
    w.run("oracle new a.b").ok();
    w
}

#[test]
fn a_new_oracle_passes_at_once_and_a_faulty_one_does_not() {
    let w = author();
    w.run("oracle run a.b a.b/plugin.toml").fails_with("`stockade oracle test` builds it");
    w.run("oracle test a.b --rounds 5").ok().says("no crash on 15 damaged files");
    assert_eq!(w.run("oracle run a.b a.b/plugin.toml").ok().stdout, "1\n");
    w.run("oracle review a.b")
        .ok()
        .says("0 findings")
        .says("[ ] Every fixture is synthetic")
        .never_says("sdk/");
    let harness = || {
        w.finish(
            "cargo test",
            w.command("cargo").args(["test", "--offline"]).current_dir(w.path("~/project/a.b")),
        )
    };
    harness().ok().says("1 passed");
    w.run("oracle new a.b").fails_with("exists already");

    w.edit(MAIN, "file.ends_with(b\"\\n\")", "file[file.len() - 1] == b'\\n'");
    w.run("oracle test a.b").fails_with("on a truncated copy it panicked");
    assert_eq!(w.read("~/project/a.b/failures/case-1-truncated"), "");
    harness().exits(101).says("it panicked");
    w.edit(CASES, "\"none\"", "0");
    w.run("oracle test a.b --rounds 0").fails_with("expected 0, and it ended with exit status 1");
    w.edit(CASES, "answer = 1", "answer = 0");
    w.run("oracle test a.b --binary a.b/plugin").fails_with("no case expects the answer 1");
}

#[test]
fn a_review_finds_what_a_machine_can() {
    let w = author();
    w.write("~/project/a.b/Cargo.lock", "package = []");
    w.edit(
        MAIN,
        "fn main",
        "// unsafe TcpStream\nconst WORDS: &str = \"std::process::Command\";\nfn main",
    );
    w.write(
        "~/project/a.b/x.go",
        "package main\n// \"net\"\nimport (\"os\"; \"net2\")\nvar x = \"unsafe\"",
    );
    w.run("oracle review a.b").ok();
    for (file, from, to, said) in [
        (
            MAIN,
            "fn main",
            "use std::{net::TcpStream as T};\nfn main",
            "src/main.rs:5  it uses `TcpStream`",
        ),
        (MAIN, "let file", "unsafe {}; let file", "it uses `unsafe`"),
        ("~/project/a.b/x.go", "\"os\"", "\"os\"; e \"os/exec\"", "x.go:3  it imports `os/exec`"),
        (
            "~/project/a.b/Cargo.toml",
            "[dependencies]",
            "[dependencies]\nc = { package = 'libc', version = '1' }",
            "depends on `libc`",
        ),
        (
            "~/project/a.b/Cargo.toml",
            "[dependencies]",
            "[dependencies]\nx = { git = 'https://example.org/x' }",
            "unpinned_dependency",
        ),
        (
            "~/project/a.b/Cargo.lock",
            "[]",
            "[{ name = 'hyper' }]",
            "`hyper` is among its dependencies",
        ),
        ("~/project/a.b/tests/contract.rs", "#[test]", "unsafe fn f() {}", "tests/contract.rs:3"),
        (
            "~/project/a.b/.cargo/config.toml",
            "[build]",
            "[build]\nrustc-wrapper = 'w'",
            "build_script",
        ),
        (
            "~/project/a.b/Cargo.toml",
            "[workspace]",
            "[patch.x]\ny.path = '../y'",
            "unpinned_dependency",
        ),
        (MANIFEST, "a line break", "'Zoë Example'", "hard_coded_value"),
        (MANIFEST, "end with a line break", "mention a merger", "search_without_input"),
        (MANIFEST, "a.b", "pdf.parses", "bundled_name"),
        (CASES, "answer = 0", "answer = 1", "no case expects the answer 0"),
    ] {
        let genuine = w.read(file);
        w.edit(file, from, to);
        w.run("oracle review a.b").fails_with(said).says(": 1 finding");
        w.write(file, &genuine);
    }
    // A later version may keep a name that has been bundled since the first.
    let genuine = w.read(MANIFEST);
    w.edit(MANIFEST, "a.b", "file.over-10mib");
    w.write("~/first/plugin.toml", &w.read(MANIFEST));
    w.run("oracle review a.b --previous ~/first").ok();
    w.write(MANIFEST, &genuine);

    w.edit("~/project/a.b/sdk/src/lib.rs", "exit(1)", "exit(0)");
    w.run("oracle review a.b").ok().says("`sdk/` differs");

    w.edit(MAIN, "let file", "unsafe {}; let file");
    w.write(
        "~/project/a.b/review.toml",
        "waive = { forbidden_import = 'for speed', version_rule = 'no' }",
    );
    w.run("oracle review a.b").ok().says("it uses `unsafe`): for speed");

    w.write("~/old/plugin.toml", &w.read(MANIFEST).replace("line feed", "carriage return"));
    w.run("oracle review a.b --previous ~/old")
        .fails_with("changes `one` from 1.0.0 without a new major version");
    w.edit(MANIFEST, "1.0.0", "2.0.0");
    w.run("oracle review a.b --previous ~/old").ok();
}
