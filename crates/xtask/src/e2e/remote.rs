//! A remote addon on the older SSE, through a proxy, with a header and a private CA.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use stockade_testkit::User;

use super::kit::{Kit, Python};
use crate::system::require;

const NEW_KEY: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";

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
