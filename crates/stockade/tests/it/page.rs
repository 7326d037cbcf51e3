//! The server of `stockade ui`. The page itself is checked in a browser, by `cargo xtask e2e page`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_testkit::{Page, User, World, children_of, eventually};

use crate::plugins::write_plugin;
use crate::world;

const DATA_ROUTES: [&str; 4] =
    ["/api/status?", "/api/activity?", "/api/addons?", "/api/addon?name=notes&"];

fn world_with_addon() -> World {
    let w = world();
    w.write("~/notes/a.txt", "hello");
    w.run("addon add --name notes --allow-read ~/notes -y -- MOCK").ok();
    w
}

#[test]
fn the_pages_data_needs_the_token() {
    let w = world_with_addon();
    let page = Page::start(&w, "--no-open");
    let other = Page::start(&w, "--no-open");
    let token = &page.token;
    for route in DATA_ROUTES {
        let status = |query: &str, headers: &str| {
            let reply = page.request(&format!("GET {route}{query}"), headers);
            assert!(reply.status == 200 || !reply.body.contains("notes"), "{}", reply.body);
            reply.status
        };
        assert_eq!(status("", &page.authorization()), 200);
        assert_eq!(status(&format!("token={token}"), ""), 200);
        assert_eq!(status("", ""), 401);
        assert_eq!(status("token=", "Authorization: Bearer \r\n"), 401);
        assert_eq!(status(&format!("token={}", &token[1..]), ""), 401);
        assert_eq!(status("", &other.authorization()), 401);
        assert_eq!(status("", &format!("Cookie: token={token}\r\n")), 401);
    }

    let printed = page.request(&format!("GET /?token={token}"), "");
    assert_eq!(printed.status, 200);
    assert!(!printed.body.contains("notes") && !printed.headers.contains_key("set-cookie"));
    assert_eq!(page.request("GET /", "").status, 401);
    assert_eq!(page.request("GET /../Cargo.toml", &page.authorization()).status, 404);
}

#[test]
fn the_page_is_served_to_no_other_host_or_origin() {
    let w = world_with_addon();
    let page = Page::start(&w, "--no-open");
    let port = page.address.strip_prefix("127.0.0.1:").unwrap();
    for path in ["/overview", "/main.js", "/api/addons"] {
        let status = |header: &str| {
            page.request(&format!("GET {path}"), &format!("{header}\r\n{}", page.authorization()))
                .status
        };
        assert_eq!(status(&format!("Host: localhost:{port}")), 200);
        assert_eq!(status(&format!("Origin: http://{}", page.address)), 200);
        assert_eq!(status(&format!("Host: rebound.example:{port}")), 403);
        assert_eq!(status(&format!("Host: localhost.rebound.example:{port}")), 403);
        assert_eq!(status("Origin: https://site.example"), 403);
        assert_eq!(status("Origin: http://127.0.0.1:1"), 403);
        assert_eq!(status("Origin: null"), 403);
    }
}

#[test]
fn the_page_changes_nothing_and_starts_nothing() {
    let w = world_with_addon();
    w.run("call notes__read text=~/elsewhere.txt").exits(1);
    let before = w.snapshot();
    let mut page = Page::start(&w, "--no-open");
    for route in DATA_ROUTES {
        let status = |method| page.request(&format!("{method} {route}"), &page.authorization());
        assert!(!status("GET").body.is_empty());
        let head = status("HEAD");
        assert!(head.status == 200 && head.body.is_empty());
        for method in ["POST", "PUT", "DELETE", "PATCH", "OPTIONS"] {
            assert_eq!(status(method).status, 405);
        }
    }
    assert_eq!(children_of(page.pid()), [0; 0]);
    // So the token is in no file either.
    assert!(w.snapshot() == before);
    assert_eq!(page.interrupt(), Some(0));
}

#[test]
fn every_response_has_the_strict_policy_and_every_file_of_the_page_is_served() {
    let page = Page::start(&world(), "--no-open");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ui/src/page");
    let mut paths = vec!["/".to_owned(), "/api/status".to_owned(), "/nothing".to_owned()];
    for inner in ["", "charts", "styles", "views"] {
        for file in stockade_store::file::entries(&folder.join(inner)) {
            if file.is_file() && !file.ends_with("types.js") {
                let path = format!("/{}", file.strip_prefix(&folder).unwrap().display());
                let served = page.request(&format!("GET {path}"), "").body;
                assert!(served == std::fs::read_to_string(&file).unwrap(), "{path}");
                paths.push(path);
            }
        }
    }
    for path in paths {
        let headers = page.request(&format!("GET {path}"), "").headers;
        let policy = &headers["content-security-policy"];
        assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"));
        assert!(policy.contains("frame-ancestors 'none'") && policy.contains("trusted-types"));
        assert_eq!(headers["x-content-type-options"], "nosniff");
        assert_eq!(headers["cache-control"], "no-store");
        assert_eq!(headers["referrer-policy"], "no-referrer");
        assert_eq!(headers["cross-origin-opener-policy"], "same-origin");
        assert_eq!(headers["cross-origin-resource-policy"], "same-origin");
    }
}

#[test]
fn the_page_gets_the_names_of_secrets_and_no_value() {
    let w = world();
    w.run_with_input("secret set STORED", "plain-one").ok();
    let config = "
        gateway.enabled = true

        [[gateway.servers]]
        name = 'local'
        command = 'MOCK'
        args = ['--key', 'plain-two']
        env = { MODE = 'plain-three' }
        secrets = ['STORED']
        capabilities = { read = ['~/project'] }

        [[gateway.servers]]
        name = 'far'
        transport = 'http'
        url = 'https://mcp.example/plain-four?k=plain-five'
        headers = { X-Team = 'plain-six' }";
    w.write("~/.config/stockade/config.toml", config);
    w.run("config set tools.ask echo -y").ok();
    let mut client = w.serve("--only local");
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    client.start_call(1, "echo", json!({ "text": key, "stored": "plain-one", "other": "kept" }));

    let page = Page::start(&w, "--no-open");
    eventually("the call waits", || page.data("/api/status")["waiting"][0].is_object());
    let routes = ["status", "activity", "addons", "addon?name=local", "addon?name=far"];
    let all = Value::from_iter(routes.map(|route| page.data(&format!("/api/{route}")))).to_string();
    for name in ["STORED", "MODE", "X-Team", "mcp.example", "~/project", "kept"] {
        assert!(all.contains(name), "no {name} in {all}");
    }
    assert!(!all.contains("plain-") && !all.contains(&key), "{all}");
}

#[test]
fn the_page_gets_plugins_and_the_labels_of_single_tools() {
    let w = world_with_addon();
    w.run("config set gateway.servers.notes.labels.echo outward").ok();
    let rest = "[trust]\npermissions = ['network']\n[[tools]]\nname = 't'\ncommand = './run'";
    write_plugin(&w, "helper", rest, "true");
    w.run("plugin add ~/src/helper -y").ok();

    let inventory = Page::start(&w, "--no-open").data("/api/addons");
    let for_echo = json!([{ "tools": "echo", "label": "outward", "is_on": true }]);
    assert_eq!(inventory["addons"][0]["tool_labels"], for_echo);
    let plugin = &inventory["plugins"][0];
    assert_eq!([&plugin["name"], &plugin["status"]], ["helper", "enabled"]);
    assert_eq!(plugin["reach"]["reads"], json!(["/"]));
    assert_eq!(plugin["reach"]["any_address"], true);
    assert_eq!(plugin["reach"]["all_variables"], false);
    assert!(plugin["labels"]["outward"].is_string(), "{plugin}");
}

#[test]
fn the_pages_data_follows_the_log_and_the_config() {
    let w = world_with_addon();
    let page = Page::start(&w, "--no-open");
    let periods = ["1h", "today", "24h", "7d", "30d"];
    let activity = |period: &str| page.data(&format!("/api/activity?period={period}"));
    assert!(periods.iter().all(|period| activity(period)["totals"]["calls"] == 0));
    assert_eq!(page.request("GET /api/activity?period=x", &page.authorization()).status, 400);

    let tag = &page.request("GET /api/addons", &page.authorization()).headers["etag"];
    let if_changed = format!("If-None-Match: {tag}\r\n{}", page.authorization());
    assert_eq!(page.request("GET /api/addons", &if_changed).status, 304);

    w.write("~/other/b.txt", "");
    w.run("call notes__read text=~/other/b.txt").exits(1);
    // Midnight may have passed since the call.
    assert!(["1h", "24h", "7d"].iter().all(|period| activity(period)["totals"]["calls"] == 1));
    let grant = activity("1h")["denials"][0]["grant"].as_str().unwrap().to_owned();
    w.run(&format!("{} -y", grant.strip_prefix("stockade ").unwrap())).ok();
    let changed = page.request("GET /api/addons", &if_changed);
    assert!(changed.status == 200 && changed.body.contains("~/other"), "{}", changed.body);
    eventually("the denial is granted", || activity("1h")["denials"][0]["state"] == "granted");

    let config = w.read("~/.config/stockade/config.toml");
    w.write("~/.config/stockade/config.toml", "[gateway");
    let broken = page.request("GET /api/addons", &page.authorization());
    assert!(broken.status == 503 && broken.body.contains("config.toml:1"), "{}", broken.body);
    assert_eq!(activity("1h")["totals"]["calls"], 1);
    w.write("~/.config/stockade/config.toml", &config);
    assert_eq!(page.data("/api/addons")["addons"][0]["labels"].as_object().unwrap().len(), 1);
}

#[test]
fn the_browser_gets_a_ticket_that_works_once_and_for_this_user_alone() {
    let mut w = world();
    w.write_script("~/browser", "#!/bin/sh\necho \"$1\" > ~/part && mv ~/part ~/opened\n");
    w.set_env("BROWSER", "~/browser");
    let closed = Page::start(&w, "--no-open");
    assert_eq!(closed.request("GET /api/token", &closed.authorization()).status, 401);
    assert!(!w.path("~/opened").exists());

    let page = Page::start(&w, "");
    eventually("the browser starts", || w.path("~/opened").exists());
    let opened = w.read("~/opened");
    assert!(opened.contains(&page.address) && !opened.contains(&page.token));
    let header = format!("Authorization: Bearer {}", opened.trim().split_once('#').unwrap().1);
    let with_ticket = |path| page.request(&format!("GET {path}"), &format!("{header}\r\n")).status;
    assert_eq!(with_ticket("/api/status"), 401);
    assert_eq!(page.request("GET /api/token", "Authorization: Bearer guess\r\n").status, 401);

    if cfg!(target_os = "linux") && User::each().contains(&User::Ordinary) {
        let stranger = World::new(w.path("bin/stockade"), User::Ordinary);
        let request = format!("GET /api/token HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n");
        let script = "exec 3<>/dev/tcp/$1 && printf %s \"$2\" >&3 && cat <&3";
        let mut bash = stranger.command("bash");
        bash.args(["-c", script, "-", &page.address.replace(':', "/"), &request]);
        stranger.finish("another user", &mut bash).ok().says("401 Unauthorized");
    }
    assert!(page.request("GET /api/token", &format!("{header}\r\n")).body.contains(&page.token));
    assert_eq!(with_ticket("/api/token"), 401);
}

#[test]
fn a_taken_port_is_an_error_and_a_slow_or_huge_request_holds_up_no_other() {
    let w = world();
    let page = Page::start(&w, "--no-open");
    let port = page.address.strip_prefix("127.0.0.1:").unwrap();
    w.run(&format!("ui --no-open --port {port}")).fails_with("another --port");

    let mut slow = TcpStream::connect(&page.address).unwrap();
    slow.write_all(b"GET / HTTP/1.1\r\n").unwrap();
    let with_cookie = |bytes| format!("Cookie: {}\r\n", "a".repeat(bytes));
    assert_eq!(page.request("GET /overview", &with_cookie(30_000)).status, 200);
    assert_eq!(page.request("GET /overview", &with_cookie(200_000)).status, 431);
    slow.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    slow.read_to_end(&mut Vec::new()).unwrap();
}
