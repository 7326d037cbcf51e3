//! `serve --http`, and the plugin contract's discovery document.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use stockade_testkit::Listening;

use crate::plugins::write_plugin;
use crate::{Shorthand, world};

#[test]
fn the_document_lists_each_extension_with_what_is_enforced() {
    let w = world();
    w.add_mock("m", "--env API_TOKEN=private-value -- --bare");
    write_plugin(
        &w,
        "p",
        "[trust]\npermissions = ['fs_write', 'network']\n[[tools]]\nname = 't'\ncommand = './run'",
        "",
    );
    w.run("plugin add ~/src/p -y").ok();
    w.write("~/token", "\u{FEFF}chosen\r\n");
    let server = Listening::start(&w, "--auth-token-file ~/token");
    let document = || server.get("/v1/capabilities", "Authorization: Bearer chosen\r\n").1;
    let all = document();
    let state = |entry: &Value| entry["enforcement"]["controls"][2]["state"].clone();
    let plugin = &all["extensions"]["plugins"][0];
    let addon = &all["extensions"]["addons"][0];
    assert_eq!(
        [&plugin["name"], &plugin["version"], &plugin["permissions"]],
        [&json!("p"), &json!("1.0"), &json!(["network", "fs_write"])]
    );
    assert_eq!([state(plugin), state(addon)], ["enforced", "enforced"]);
    assert_eq!(all["tools"], json!({ "total": 2, "names": ["m__pid", "p__t"] }));
    assert!(!all.to_string().contains("private-value"));

    w.run("config set plugins.confine false -y").ok();
    assert_eq!(state(&document()["extensions"]["plugins"][0]), "declared");
    w.run("plugin disable p").ok();
    assert_eq!(document()["extensions"]["plugins"], json!([]));
}

#[test]
fn it_is_on_loopback_needs_the_token_and_keeps_web_pages_out() {
    let w = world();
    let server = Listening::start(&w, "");
    let path = "~/.local/share/stockade/gateway.token";
    assert!(
        server.address.starts_with("127.0.0.1:")
            && w.path(path).metadata().unwrap().permissions().mode() & 0o077 == 0
    );
    let token = format!("Authorization: Bearer {}\r\n", w.read(path).trim());
    for (path, headers, status) in [
        ("/health", "", 200),
        ("/v1/capabilities", &token, 200),
        ("/v1/capabilities", &format!("{token}Origin: http://{}\r\n", server.address), 200),
        ("/v1/capabilities", "", 401),
        ("/v1/capabilities", "Authorization: Bearer wrong\r\n", 401),
        ("/other", "", 401),
        ("/other", &token, 404),
        ("/v1/capabilities", &format!("{token}Origin: http://evil.test\r\n"), 403),
        ("/v1/capabilities", &format!("{token}Host: localhost.evil.test\r\n"), 403),
        ("/health", "Host: evil.test\r\n", 403),
    ] {
        assert_eq!(server.get(path, headers).0, status, "{path} {headers}");
    }
    assert_eq!(server.get("/v1/capabilities", "").1["code"], "unauthorized");
    w.run(&format!("serve --http {}", server.address)).fails_with("could not listen");
    w.write("~/empty", "\n");
    w.run("serve --http 0 --auth-token-file ~/empty").fails_with("does not hold a token");
}
