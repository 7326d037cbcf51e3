//! `server.json` files, and a stand-in for the official MCP Registry.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use stockade_testkit::{Response, WebServer, World};

use crate::bundles::bundle;
use crate::packages::with_npm;
use crate::{CONFIG, arg, world};

fn item(name: &str, status: &str, mut server: Value) -> Value {
    server["name"] = format!("org.example/{name}").into();
    server["description"] = format!("About {name}").into();
    json!({ "server": server, "_meta": { "io.modelcontextprotocol.registry/official": { "status": status } } })
}

fn npm(version: &str) -> Value {
    json!({ "version": version, "packages": [
        { "registryType": "oci", "identifier": "example/demo" },
        {
            "registryType": "npm", "identifier": "demo", "version": version, "transport": { "type": "stdio" },
            "packageArguments": [
                { "type": "positional", "value": "serve" },
                { "type": "named", "name": "--mode", "isRequired": true, "choices": ["fast", "safe"], "description": "How it works" },
                { "type": "named", "name": "--quiet", "format": "boolean", "default": "true" },
                { "type": "named", "name": "--unused", "description": "Is optional" },
            ],
            "environmentVariables": [
                { "name": "DEMO_KEY", "isRequired": true, "isSecret": true },
                { "name": "OTHER_KEY", "isSecret": true },
                { "name": "URL", "value": "https://{region}.example.org", "variables": { "region": { "default": "north" } } },
            ],
        },
    ] })
}

fn with_registry(
    mut w: World,
    answer: impl Fn(&str) -> Response + Send + Sync + 'static,
) -> (World, WebServer) {
    let registry = WebServer::start(move |request| {
        answer(request.path.strip_prefix("/v0.1/servers").unwrap())
    });
    w.set_env("STOCKADE_MCP_REGISTRY", &registry.url());
    (w, registry)
}

fn ok(value: &Value) -> Response {
    Response::new(200, value.to_string())
}

#[test]
fn search_reads_every_page_and_waits_out_a_limit() {
    let asked = AtomicUsize::new(0);
    let oci = json!({ "version": "1.0", "packages": [{ "registryType": "oci" }] });
    let (w, registry) = with_registry(world(), move |path| {
        let too_many_requests = Response::new(429, "").with("retry-after", "0");
        if path.contains("search=busy") {
            return too_many_requests;
        }
        if path.contains("search=junk") {
            return Response::new(200, "<html>");
        }
        let is_second_request = asked.fetch_add(1, Ordering::SeqCst) == 1;
        if is_second_request {
            too_many_requests
        } else if path.ends_with("cursor=a%2Fb%3A1") {
            let boxed = item("boxed", "active", oci.clone());
            ok(&json!({ "servers": [boxed, item("gone", "deleted", npm("1.0.0")), 7] }))
        } else {
            let servers = [item("old", "deprecated", npm("1.0.0"))];
            ok(&json!({ "servers": servers, "metadata": { "nextCursor": "a/b:1" } }))
        }
    });
    let found = w.run("addon search --remote example").ok();
    assert_eq!(registry.requests().len(), 3);
    let failures = ["busy", "junk"]
        .map(|word| w.run(&format!("addon search --remote {word}")).exits(1).to_string());
    insta::assert_snapshot!(found.stdout + &failures.concat());
}

#[test]
fn a_listed_package_is_installed_with_its_inputs_and_updated_with_them() {
    let (w, _registry) = with_registry(with_npm(world()), |path| {
        match path.strip_prefix("/org.example%2F").unwrap() {
            "demo/versions/1.0.0" => ok(&item("demo", "deprecated", npm("1.0.0"))),
            "demo/versions/latest" => ok(&item("demo", "active", npm("2.0.0"))),
            "gone/versions/latest" => ok(&item("gone", "deleted", npm("1.0.0"))),
            "boxed/versions/latest" => {
                ok(&item("boxed", "active", json!({ "packages": [{ "registryType": "oci" }] })))
            }
            _ => Response::new(404, ""),
        }
    });
    for (name, why) in [
        ("gone", "has been deleted"),
        ("boxed", "OCI image"),
        ("absent", "has no `org.example/absent`"),
    ] {
        w.run(&format!("addon add mcp:org.example/{name} -y")).fails_with(why);
    }
    let add = "addon add mcp:org.example/demo@1.0.0 -y";
    w.run(add).fails_with("--input mode=VALUE").says("deprecated");
    w.run(&format!("{add} --input mode=odd")).fails_with("fast or safe");
    w.run(&format!("{add} --input mode=safe --input mood=x")).fails_with("no input named `mood`");
    w.run(&format!("{add} --input mode=safe --input DEMO_KEY=x")).fails_with("is a secret");
    // An addon does not get a shared secret merely by naming that secret.
    w.run_with_input("secret set DEMO_KEY", "shared-value").ok();
    w.run(&format!("{add} --input mode=safe")).fails_with("--addon demo");

    let mut terminal = w.in_terminal(add);
    assert!(terminal.answer("mode (fast, safe):", "safe").contains("How it works"));
    terminal.answer("Value of DEMO_KEY", "its-own-value");
    terminal.exits(0);
    w.run("addon update demo -y").ok().says("1.0.0 -> 2.0.0");
    let mut client = w.serve("--only demo");
    assert!(client.text("args", arg("")).ends_with("cli.js|serve|--mode|safe|--quiet"));
    assert_eq!(client.text("env", arg("URL")), "https://north.example.org");
    assert!(client.text("search", arg("eulav-nwo-sti")).contains("environment"));
    client.refused("env", arg("OTHER_KEY"), "not found");
    assert!(!w.read(CONFIG).contains("its-own-value"));
}

#[test]
fn a_server_json_falls_back_to_its_remote_server() {
    let w = world();
    let far = WebServer::start(|_| Response::new(500, ""));
    let remote = json!({
        "type": "streamable-http", "url": format!("{}/{{tenant}}/mcp", far.url()), "variables": { "tenant": {} },
        "headers": [{ "name": "Authorization", "value": "Bearer {token}", "isSecret": true }],
    });
    let server = json!({ "name": "org.acme/mcp", "version": 1, "packages": [{ "registryType": "oci" }], "remotes": [remote] });
    w.write("~/project/server.json", &format!("\u{FEFF}{server:#}"));
    w.run_with_input("secret set TOKEN", "the-token").ok();
    w.run("addon add server.json --input tenant=north --secret TOKEN -y")
        .ok()
        .says("Installed acme")
        .says("OCI image");
    let request = &far.requests()[0];
    assert_eq!(
        (&*request.path, &*request.headers["authorization"]),
        ("/north/mcp", "Bearer the-token")
    );
}

#[test]
fn a_listed_bundle_must_match_its_hash() {
    let w = world();
    let manifest = json!({ "name": "b", "server": { "type": "binary", "entry_point": "run" } });
    let bytes = bundle(&manifest, &[("run", &w.expand("#!/bin/sh\nexec MOCK"))]);
    let hash = stockade_types::sha256_hex(&bytes);
    let files = WebServer::start(move |_| Response::new(200, bytes.clone()));
    let add = |hash: &str, flags: &str| {
        let package = json!({ "registryType": "mcpb", "identifier": format!("{}/b.mcpb", files.url()), "fileSha256": hash });
        w.write(
            "~/project/server.json",
            &json!({ "name": "org.example/b", "packages": [package] }).to_string(),
        );
        w.run(&format!("addon add server.json --allow-read MOCK {flags}"))
    };
    add(&hash, "").fails_with("needs your consent");
    assert!(files.requests().is_empty());
    add(&"0".repeat(64), "-y").fails_with("hashes to");
    add(&hash, "-y").ok();
    w.run("call b__pid").ok();
}
