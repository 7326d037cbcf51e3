//! An oracle that is written in Go, without the SDK.

use std::process::Command;

use stockade_testkit::User;

use crate::e2e::kit::{Kit, Python};
use crate::system::{repository, succeed, tools};

const MANIFEST: &str = r#"name = "bytes.contains"
version = "1.0.0"
protocol = 2
question = "Do the file's bytes contain ${needle}?"
one = "they do"
zero = "they do not"
accepts = ["*/*"]
limits = { cpu_s = 5, memory = "128MiB", timeout_s = 10 }
inputs = [{ name = "needle", kind = "text", max_bytes = 256 }]
detail = true"#;

pub(crate) fn go_oracle(kit: &Kit) {
    let w = kit.world(User::Ordinary, Python::Pip);
    w.write("~/go/plugin.toml", MANIFEST);
    let mut go = Command::new(tools().join("go"));
    go.env("CGO_ENABLED", "0").env("GOCACHE", w.path("go-cache")).env("HOME", w.path(""));
    let source = repository().join("crates/xtask/fixtures/oracle.go");
    succeed(go.args(["build", "-o"]).arg(w.path("~/go/plugin")).arg(source));

    w.write("~/file", "a \"quoted\" wörd");
    let found = w.run_answering("oracle run ~/go ~/file", "\"quoted\" wörd").ok().says("at byte 2");
    let not_found = w.run_answering("oracle run ~/go ~/file", "other").ok();
    assert_eq!([found.stdout, not_found.stdout], ["1\n", "0\n"]);
    w.write("~/file", "");
    w.run_answering("oracle run ~/go ~/file", "any").fails_with("plugin_error");
}
