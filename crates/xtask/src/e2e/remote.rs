//! Remote addons, with real servers and an official client.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use stockade_testkit::User;

use super::isolated_network::IsolatedNetwork;
use super::kit::{Kit, Python};
use crate::system::require;

const NEW_KEY: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";

/// The older SSE, through a proxy, with a header and a private CA.
pub(super) fn check(kit: &Kit) {
    require("openssl", &["openssl", "version"]);
    let mut w = kit.world(User::Current, Python::Uv);
    for arguments in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=far -keyout far.key -out far.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=DNS:far.test -addext basicConstraints=CA:FALSE",
    ] {
        w.finish(
            "openssl",
            w.command("openssl").args(NEW_KEY.split(' ')).args(arguments.split(' ')),
        )
        .ok();
    }
    let mut command = kit.node(&w, "far.mjs");
    command.args(["far.key", "far.pem"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    w.env.retain(|name, _| !name.to_ascii_uppercase().ends_with("_PROXY"));
    w.set_env("HTTPS_PROXY", &format!("http://127.0.0.1:{port}"));

    let add = "addon add https://far.test/sse --name far -y --header 'X-Team: blue'";
    w.run(add).ok().says("certificate");
    w.run("call far__hello").exits(1);
    w.run(&format!("{add} --ca-file far.key")).fails_with("PEM");
    w.run(&format!("{add} --ca-file ca.pem")).ok().says("with 1 tool");
    w.run("call far__hello").ok().says("from afar");
    // `wait` first closes the server's input, which makes the server exit.
    server.wait().unwrap();
}

/// `server-everything` restarts between calls, during calls that wait, and during one that it has
/// begun. Only that last one fails, where a direct client fails from the first restart on.
pub(super) fn restart(kit: &Kit, form: &str) {
    // The server listens on every address.
    IsolatedNetwork::enter(&[], |_| {
        let report = run_script(kit, "restart.mjs", &[form]);
        assert_eq!(report["calls"], json!(vec!["ok"; 12]), "{report:#}");
        assert!(report["interrupted"].as_str().unwrap().contains("not sent again"), "{report:#}");
        assert_eq!(report["directBefore"], "ok");
        assert_ne!(report["directAfter"], "ok");
    });
}

pub(super) fn compressed_streams(kit: &Kit) {
    let report = run_script(kit, "compressed.mjs", &[]);
    assert_eq!(report["direct"], json!(["gzip", "deflate", "bare", "br"]));
    assert_eq!(report["served"], json!(["gzip", "deflate", "bare", "br", "zstd"]));
}

fn run_script(kit: &Kit, script: &str, arguments: &[&str]) -> Value {
    let mut w = kit.world(User::Current, Python::Uv);
    w.env.retain(|name, _| !name.to_ascii_uppercase().ends_with("_PROXY"));
    let mut command = kit.node(&w, script);
    w.finish(script, command.arg(w.path("bin/stockade")).args(arguments)).ok().json()
}
