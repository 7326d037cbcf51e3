//! What a `server.json`'s arguments, variables and bundles become.

use serde_json::{Value, json};
use stockade_testkit::{Output, Response, WebServer, World};
use stockade_types::sha256_hex;

use crate::bundles::bundle;
use crate::packages::with_npm;
use crate::{ADDONS, arg, world};

fn add(w: &World, packages: &Value, flags: &str) -> Output {
    let server = json!({ "name": "org.example/demo", "packages": packages });
    w.write("~/project/server.json", &server.to_string());
    w.run(&format!("addon add server.json -y {flags}"))
}

fn add_npm(w: &World, mut package: Value, flags: &str) -> Output {
    package["registryType"] = "npm".into();
    package["identifier"] = "demo".into();
    package["version"] = "1.0.0".into();
    add(w, &json!([package]), flags)
}

/// The arguments that the installed package gets, with `|` before each.
fn arguments(w: &World) -> String {
    let all = w.serve("--only demo").text("args", arg(""));
    all.split_once("cli.js").unwrap().1.to_owned()
}

#[test]
fn each_shape_of_flag_reaches_the_server() {
    let w = with_npm(world());
    let flags = json!({ "packageArguments": [
        { "type": "named", "name": "--plain" },
        { "type": "named", "name": "--needed", "isRequired": true },
        { "type": "named", "name": "--stdio", "isRequired": true, "description": "The transport" },
        { "type": "named", "name": "--fixed", "format": "boolean", "value": "false" },
        { "type": "named", "name": "--telemetry", "format": "boolean", "default": "true" },
        { "type": "named", "name": "--write", "description": "Enable writing" },
        { "type": "named", "name": "--wait", "format": "number", "default": "-1" },
        { "type": "named", "name": "--level=", "value": "3" },
    ] });
    add_npm(&w, flags.clone(), "").ok().says("left out: write");
    assert_eq!(
        arguments(&w),
        "|--plain|--needed|--stdio|--fixed=false|--telemetry|--wait=-1|--level=3"
    );

    let inputs = "--input telemetry=false --input write=true --input wait= --input plain=false";
    add_npm(&w, flags, inputs).ok().never_says("left out:");
    assert_eq!(
        arguments(&w),
        "|--needed|--stdio|--fixed=false|--telemetry=false|--write|--level=3"
    );

    let url =
        json!({ "type": "named", "name": "--url", "isRequired": true, "description": "Its API" });
    add_npm(&w, json!({ "packageArguments": [url] }), "").fails_with("--input url=VALUE");
}

#[test]
fn variables_are_filled_in_once_and_for_each_repeat() {
    let w = with_npm(world());
    let mount = json!({
        "type": "named", "name": "--map", "value": "{from}:{to}:{other}", "isRepeated": true,
        "variables": { "from": {}, "to": { "default": "x" } },
    });
    add_npm(&w, json!({ "packageArguments": [mount] }), "--input from=a --input from={to}").ok();
    assert_eq!(arguments(&w), "|--map|a:x:{other}|--map|{to}:x:{other}");
}

#[test]
fn the_first_schemas_keys_are_read_and_a_malformed_list_is_refused() {
    let w = with_npm(world());
    let old = json!({ "package_arguments": [{ "type": "positional", "value_hint": "mode", "is_required": true }] });
    add_npm(&w, old.clone(), "").fails_with("--input mode=VALUE");
    add_npm(&w, old, "--input mode=safe").ok();
    assert_eq!(arguments(&w), "|safe");

    for (package, why) in [
        (json!({ "packageArguments": ["--read-only"] }), "`packageArguments` are not as"),
        (
            json!({ "environmentVariables": { "MODE": "safe" } }),
            "`environmentVariables` are not as",
        ),
        (json!({ "fileSha256": "not a hash" }), "cannot be checked"),
        (json!({ "transport": "sse" }), "listens on a port"),
    ] {
        add_npm(&w, package, "").fails_with(why);
    }
}

#[test]
fn the_bundle_for_this_system_is_found_and_gets_the_listed_fields() {
    let w = world();
    let script = w.expand("#!/bin/sh\nexec MOCK \"$@\"");
    let pack = |platforms: Value, program: &str| {
        let config =
            json!({ "command": "run", "args": ["own"], "env": { "KEPT": "own", "MODE": "own" } });
        let server = json!({ "type": "binary", "entry_point": "run", "mcp_config": config });
        let manifest =
            json!({ "name": "b", "server": server, "compatibility": { "platforms": platforms } });
        bundle(&manifest, &[("run", program)])
    };
    let bundles = [
        ("/b-windows-x64.mcpb", pack(json!([]), &script)),
        ("/first.mcpb", pack(json!(["win32"]), &script)),
        ("/second.mcpb", pack(json!([]), "MZ and the rest of a program")),
        ("/third.mcpb", pack(json!(["linux", "darwin"]), &script)),
    ];
    let served = bundles.clone();
    let files = WebServer::start(move |request| {
        let (_, bytes) = served.iter().find(|(path, _)| *path == request.path).unwrap();
        Response::new(200, bytes.clone())
    });
    let packages = bundles.map(|(path, bytes)| {
        json!({
            "registryType": "mcpb", "identifier": format!("{}{path}", files.url()), "fileSha256": sha256_hex(&bytes),
            "packageArguments": [{ "type": "named", "name": "--mode", "value": "read-only" }],
            "environmentVariables": [
                { "name": "MODE", "value": "listed" }, { "name": "KEPT", "isRequired": true }, { "name": "REGION", "isRequired": true },
            ],
        })
    });

    add(&w, &json!(packages), "--allow-read MOCK --input REGION=north")
        .ok()
        .says("first.mcpb is passed over: it runs only on win32")
        .says("built for Windows");
    let asked: Vec<_> = files.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(asked, ["/first.mcpb", "/second.mcpb", "/third.mcpb"]);
    w.run("addon update demo -y").ok();
    let mut client = w.serve("--only demo");
    assert!(client.text("args", arg("")).ends_with("own|--mode|read-only"));
    let variables = ["MODE", "KEPT", "REGION"].map(|name| client.text("env", arg(name)));
    assert_eq!(variables, ["listed", "own", "north"]);

    add(&w, &json!(packages[1..3]), "").fails_with("not for this system");
}

#[test]
fn only_the_public_registrys_own_host_counts_as_it() {
    let w = with_npm(world());
    let host = ["registry", "npmjs", "org"].join(".");
    for address in [
        format!("https://{host}.example.org"),
        format!("https://{host}@example.org"),
        format!("https://example.org/{host}"),
        format!("https://{host}:8443"),
    ] {
        add_npm(&w, json!({ "registryBaseUrl": address }), "").fails_with("another registry");
    }
    add_npm(&w, json!({ "registryBaseUrl": format!("https://{host}/") }), "").ok();
}

#[test]
fn runtime_arguments_are_honoured_or_refused() {
    let w = with_npm(world());
    let with = |words: &str| {
        let argument = |word| json!({ "type": "positional", "value": word });
        let arguments: Vec<_> = words.split(' ').map(argument).collect();
        add_npm(&w, json!({ "runtimeHint": "npx", "runtimeArguments": arguments }), "")
    };
    with("--node-options=--inspect").fails_with("`--node-options`");
    with("--userconfig /etc/passwd").fails_with("`--userconfig`");
    with("other-package").fails_with("`other-package`");

    with("-y demo@latest serve").ok().says("npm:demo@1.0.0");
    assert_eq!(arguments(&w), "|serve");
    with("--registry https://npm.example").ok().says("https://npm.example");
    let installs = stockade_store::file::entries(&w.path(&format!("{ADDONS}/code/demo")));
    let seen = std::fs::read_to_string(installs[0].join("package/seen-by-install")).unwrap();
    assert!(seen.contains("https://npm.example"), "{seen}");
}
