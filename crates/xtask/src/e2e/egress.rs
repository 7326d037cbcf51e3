//! Real runtimes and the real fetch server, behind a host allowlist and with no proxy settings.

use stockade_testkit::{Authority, Output, Site, User, World};

use super::island::Island;
use super::kit::{Kit, Python};
use crate::system::{repository, require, tools};

/// These look public, and exist only on the island.
const SHARED: &str = "11.0.0.1";
const NAMES: &[(&str, &str)] = &[
    ("granted.test", SHARED),
    ("second.test", SHARED),
    ("unlisted.test", SHARED),
    ("six.test", "2a00::6"),
    ("lan.test", "10.0.0.1"),
];
const KEY: &str = "walnut-7731-marmalade";

const NODE: &str = r#"fetch(process.argv[1], { headers: { authorization: "Bearer " + process.env.KEY } }).then(r => r.text()).then(console.log)"#;
const PYTHON: &str = r#"import os, sys, urllib.request as u; print(u.urlopen(u.Request(sys.argv[1], headers={"Authorization": "Bearer " + os.getenv("KEY", "")})).read())"#;

/// Each takes a URL next.
fn clients() -> [String; 5] {
    [
        format!("node -e '{NODE}'"),
        format!("'{}' -e '{NODE}'", tools().join("node").canonicalize().unwrap().display()),
        format!("/usr/bin/python3 -c '{PYTHON}'"),
        r#"sh -c 'curl -fsS -H "Authorization: Bearer $KEY" "$0"'"#.to_owned(),
        "~/get".to_owned(),
    ]
}

pub(super) fn check(kit: &Kit) {
    require("curl", &["curl", "--version"]);
    let mut w = kit.world(User::Current, Python::Uv);
    let mut go = w.command(tools().join("go"));
    go.env("CGO_ENABLED", "0").args(["build", "-o", "../get"]);
    w.finish("go build", go.arg(repository().join("crates/xtask/fixtures/get/get.go"))).ok();
    w.run("addon add fetch -y").ok();
    w.run("addon add fetch --name narrow -y -- --allow-private-ips").ok();
    w.run("addon disallow narrow --allow-host public").ok();
    w.run("addon allow narrow --allow-host granted.test -y").ok();
    w.run_with_input("secret set KEY", KEY).ok();

    let authority = Authority::default();
    w.write("~/roots.pem", &authority.pem());
    w.env.retain(|name, _| {
        !["proxy", "_ca_", "cert"].iter().any(|part| name.to_lowercase().contains(part))
    });
    for variable in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"] {
        w.set_env(variable, "~/roots.pem");
    }
    Island::visit(NAMES, |island| {
        let names = Vec::from_iter(NAMES.iter().flat_map(|(name, address)| [*name, *address]));
        let sites = ["[::]:443", "[::]:8443"].map(|address| authority.site(address, &names));
        runtimes(&w, &island, &sites);
        assert!(island.was_asked_for("granted.test") && !island.was_asked_for("unlisted"));
        fetch_server(&w, &island);
    });
}

fn runtimes(w: &World, island: &Island, [site, other_port]: &[Site; 2]) {
    let run = |grants: &str, command: &str| island.run(w, &format!("run {grants} -- {command}"));
    let refused = |output: Output, why: &str| {
        assert_ne!(output.status, Some(0), "{output}");
        output.says(why).never_says("hello");
    };
    let grants = "--allow-host granted.test,second.test,six.test,lan.test";
    for client in clients() {
        let get = |grants: &str, url: &str| run(grants, &format!("{client} https://{url}"));
        for (url, why) in [
            ("unlisted.test", "--allow-host unlisted.test"),
            (SHARED, "--allow-host 11.0.0.1"),
            ("[2a00::6]", "was denied a connection to [2a00::6]:443"),
            ("granted.test:8443", "--allow-host granted.test:8443"),
            ("lan.test", "leads to the private address 10.0.0.1"),
        ] {
            refused(get(grants, url), why);
        }
        refused(get("--allow-host public", "10.0.0.1"), "--allow-host 10.0.0.1");
        assert!(site.take_requests().is_empty() && other_port.take_requests().is_empty());

        for (grants, url) in [
            (grants, "granted.test"),
            (grants, "six.test"),
            ("--allow-host [2a00::6]", "[2a00::6]"),
            ("--allow-host lan.test,10.0.0.1", "lan.test"),
            ("--allow-host public", "second.test:8443"),
        ] {
            get(grants, url).ok().says("hello");
        }
        drop([site, other_port].map(Site::take_requests));

        let bound = "--secret KEY@granted.test --allow-host second.test";
        get(bound, "granted.test/echo").ok().says("seen Bearer ****");
        get(bound, "second.test/echo").ok().says("seen Bearer stockade_placeholder");
        assert_eq!(site.take_requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    }

    let elsewhere =
        "curl -fsS --connect-to unlisted.test:443:granted.test:443 https://unlisted.test";
    let in_node = r#"node -e 'require("https").get({ host: "granted.test", servername: "unlisted.test" }, r => r.pipe(process.stdout))'"#;
    let in_python = r#"/usr/bin/python3 -c 'import socket, ssl; ssl.create_default_context().wrap_socket(socket.create_connection(("granted.test", 443)), server_hostname="unlisted.test")'"#;
    for command in [elsewhere, in_node, in_python] {
        refused(run(grants, command), "asked there for another host, unlisted.test");
        run("--allow-host public", command).ok();
    }
    for family in ["-4", "-6"] {
        run(grants, &format!("curl -fsS {family} https://granted.test")).ok().says("hello");
    }
    let c_ares = r#"-e 'require("dns").promises.resolve4("granted.test").then(console.log)'"#;
    run(grants, &format!("'{}' {c_ares}", tools().join("node").canonicalize().unwrap().display()))
        .ok()
        .says("198.18.");
}

fn fetch_server(w: &World, island: &Island) {
    let fetch = |addon: &str, url: &str| {
        island.run(w, &format!("call {addon}__fetch url=https://{url} raw=true"))
    };
    fetch("narrow", "granted.test").ok().says("hello");
    for (url, flag) in [
        ("unlisted.test", "unlisted.test"),
        (SHARED, SHARED),
        ("granted.test:8443", "granted.test:8443"),
    ] {
        fetch("narrow", url)
            .fails_with(&format!("stockade addon allow narrow --allow-host {flag}"));
        fetch("fetch", url).ok().says("hello");
    }
}
