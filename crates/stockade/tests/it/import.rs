//! What imported entries become.

use serde_json::{Value, json};
use stockade_testkit::{Response, WebServer, World};

use crate::clients::{CURSOR, servers, start};
use crate::packages::with_npm;
use crate::{ADDONS, CONFIG, Shorthand, arg, listing, world};

const KEY: &str = "walnut-7731-marmalade";

/// Runs an import as a dry run, and returns the plan's rows by name.
pub(crate) fn plan(w: &World, target: &str) -> Value {
    let report = w.run(&format!("import {target} --dry-run --json")).ok().never_says(KEY).json();
    report["servers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["name"].as_str().unwrap(), row.clone()))
        .collect()
}

#[test]
fn one_table_shows_the_plan_and_only_what_works_is_moved() {
    let w = with_npm(world());
    w.write("~/notes/a.txt", "a note");
    w.write("~/.aws/credentials", "a login");
    w.write("~/.aws/config", "a profile");
    w.write("~/.aws/logs/server.log", "from a run outside");
    // npx would not run this copy: it asks the registry for a newer one first.
    w.write("~/.npm/_npx/0a1b/node_modules/demo/package.json", r#"{"version": "1.4.0"}"#);
    let shared = json!({ "command": "npx -y demo ~/notes", "env": { "DEMO_TOKEN": KEY, "AWS_REGION": "north" } });
    w.write(CURSOR, &servers(json!({
        "Démo Server": shared,
        "tool": { "command": "MOCK", "args": ["--db=postgres://localhost/app"] },
        "crashes": { "command": "false" },
        "off": { "command": "MOCK", "disabled": true },
        "boxed": { "command": "docker", "args": ["run", "-i", "--rm", "example/sequentialthinking"] },
        "odd": { "command": "MOCK", "args": [{}] },
        "junk": 7,
    })));
    w.write(
        "~/.gemini/settings.json",
        &servers(json!({
            "demo": { "command": "npx", "args": ["demo", "~/notes"], "env": shared["env"] },
            "tool": { "command": "MOCK" },
        })),
    );
    let before = w.snapshot();
    let entries = w.read_json(CURSOR)["mcpServers"].clone();
    let planned = w.run("import --dry-run").ok();
    w.run("import").fails_with("needs your consent");
    assert_eq!(w.snapshot(), before);
    let done = w.run("import -y").ok().never_says(KEY).says("crashes stays as it is");
    insta::assert_snapshot!(format!("{planned}{}", done.stdout));

    let now = w.read_json(CURSOR)["mcpServers"].clone();
    assert!(
        ["crashes", "off", "boxed", "odd", "junk"].iter().all(|name| now[name] == entries[name])
    );
    assert!(!w.read(CURSOR).contains(KEY) && !w.read(CONFIG).contains(KEY));
    let mut client = start(&w, &now["Démo Server"]);
    assert_eq!(client.text("read", arg(w.expand("~/notes/a.txt"))), "a note");
    assert!(
        client.text("search", arg(KEY.chars().rev().collect::<String>())).contains("environment")
    );
    let own_login = arg(w.expand(&format!("{ADDONS}/data/demo-server/.aws/credentials")));
    client.refused("read", own_login.clone(), "Permission denied");
    w.run("addon allow demo-server --allow-read ~/.aws/config --allow-read ~/.aws/credentials -y")
        .ok();
    assert_eq!(client.text("read", own_login), "a login");
    let own_log = w.expand(&format!("{ADDONS}/data/demo-server/.aws/logs"));
    client.text("write", arg(&own_log));
    assert_eq!(w.read("~/.aws/logs/server.log"), "from a run outside");
    w.run("doctor").ok().says("outside Stockade: crashes, boxed, odd, junk");
}

#[test]
fn each_clients_variables_mean_what_they_do_there() {
    let mut w = world();
    w.set_env("REGION", "north");
    w.set_env("MY_TOKEN", KEY);
    w.write("~/token", KEY);
    w.write(
        "~/project/.env",
        &format!("# Mine\nexport FROM_FILE='a b' # more\r\nFILE_TOKEN={KEY}\n"),
    );
    for (client, path, list, word, expected) in [
        (
            "claude-code",
            "~/.claude.json",
            "mcpServers",
            "${REGION}-${UNSET:-usual}-$REGION",
            "north-usual-$REGION",
        ),
        (
            "claude-desktop",
            "[APP]/Claude/claude_desktop_config.json",
            "mcpServers",
            "${REGION}{data}",
            "${REGION}{data}",
        ),
        ("cursor", CURSOR, "mcpServers", "${env:REGION}:${userHome}${/}x", "north:~/x"),
        ("vscode", "[APP]/Code/User/mcp.json", "servers", "in:${workspaceFolder}", "in:~/project"),
        ("gemini", "~/.gemini/settings.json", "mcpServers", "$REGION.${REGION}", "north.north"),
        (
            "opencode",
            "~/.config/opencode/opencode.json",
            "mcp",
            "{env:REGION}{other}",
            "north{other}",
        ),
    ] {
        w.write(
            path,
            &json!({ list: { client: { "command": "MOCK", "args": [word] } } }).to_string(),
        );
        w.run(&format!("import {client} -y")).ok().says("Moved 1");
        let printed = w.serve(&format!("--only {client}")).text("args", arg(""));
        assert_eq!(printed.split_once('|').unwrap().1, w.expand(expected));
    }

    let env = json!({ "A_TOKEN": "${env:MY_TOKEN}", "ASKED": "${input:key}", "B_TOKEN": "${file:~/token}" });
    w.write(CURSOR, &servers(json!({
        "keys": { "command": "MOCK", "args": ["--api-key", KEY], "env": env, "envFile": ".env" },
        "unset": { "command": "MOCK", "args": ["${env:UNSET}"] },
    })));
    assert_eq!(plan(&w, "cursor")["keys"]["secrets"], json!(["ARGUMENT_2"]));
    w.run("import cursor -y").ok().says("uses ${env:UNSET}, which has no value here");
    let left = w.read_json(CURSOR)["mcpServers"]["keys"]["env"].to_string();
    assert_eq!(left, w.expand(&env.to_string()));
    assert!(!w.read(CONFIG).contains(KEY));
    w.set_env("ASKED", "typed");
    let mut client = w.serve("--only keys");
    assert_eq!(
        [client.text("env", arg("ASKED")), client.text("env", arg("FROM_FILE"))],
        ["typed", "a b"]
    );
    assert!(client.text("args", arg("")).ends_with("|--api-key|[REDACTED:known_secret]"));
}

#[test]
fn every_remote_form_becomes_a_remote_addon() {
    let mut w = world();
    let far = world();
    far.add_mock("m", "");
    let listening = stockade_testkit::Listening::start(&far, "");
    let url = format!("http://{}/mcp", listening.address);
    let token = far.read("~/.local/share/stockade/gateway.token");
    let token = token.trim();
    let headers = json!({ "Authorization": format!("Bearer {token}") });
    w.set_env("FAR", token);
    let bridge = json!({ "command": "npx", "args": ["mcp-remote", url, "--header", "Authorization:${LOGIN}"], "env": { "LOGIN": headers["Authorization"] } });
    for (path, entry) in [
        (
            "~/.claude.json",
            json!({ "type": "http", "url": url, "headers": { "Authorization": "Bearer ${FAR}", "X-None": "${UNSET:-}" } }),
        ),
        ("[APP]/Claude/claude_desktop_config.json", bridge),
        ("~/.codeium/windsurf/mcp_config.json", json!({ "serverUrl": url, "headers": headers })),
        ("~/.gemini/settings.json", json!({ "httpUrl": url, "headers": headers })),
    ] {
        w.write(path, &servers(json!({ "far": entry })));
    }
    w.write(
        "~/.codex/config.toml",
        &format!("[mcp_servers.far]\nurl = '{url}'\nbearer_token_env_var = 'FAR'\noauth_resource = '{url}'"),
    );
    let guarded = WebServer::start(|_| Response::new(401, "").with("www-authenticate", "Bearer"));
    let broken = WebServer::start(|_| Response::new(500, ""));
    w.write(
        CURSOR,
        &servers(json!({ "guarded": { "url": guarded.url() }, "broken": { "url": broken.url() } })),
    );
    let cursor = w.read(CURSOR);

    w.run("import -y")
        .ok()
        // Those that spell out the token are one addon. The other two read it at each start.
        .says("Moved 3 servers")
        .says("run `stockade addon login guarded`")
        .never_says(token);
    assert_eq!(w.read(CURSOR), cursor);
    assert!(!w.read(CONFIG).contains(token) && !w.read(CONFIG).contains("broken"));
    assert!(w.read("~/.codex/config.toml").contains(r#""FAR"]"#));
    assert_codex_gets_no_key_of_the_other_transport(&w);
    for addon in ["far-codex", "far-claude-desktop"] {
        assert_eq!(w.serve(&format!("--only {addon}")).text("m__echo", arg("too")), "too");
    }
    let entry = &w.read_json("~/.claude.json")["mcpServers"]["far"];
    assert!(entry["type"] == "stdio" && entry["url"].is_null() && entry["headers"].is_null());
    assert_eq!(start(&w, entry).text("m__echo", arg("far away")), "far away");
}

#[test]
fn grants_come_from_the_registry_or_from_what_the_entry_names() {
    let w = with_npm(world());
    let mut known = listing("known", json!({}));
    known["mcp"] = json!({ "command": "npx", "args": ["demo@1.0.0"] });
    known["capabilities"] = json!({ "network": "full", "hosts": ["api.example.org"], "filesystem": "read_write", "write": ["{workspace}"] });
    w.override_registry(&[known]);
    for path in [
        "~/docs/a",
        "~/data/app.db",
        "~/conf/app.yaml",
        "~/code/s/dist/main.js",
        "~/code/s/package.json",
        "~/.ssh/key",
        "~/.hidden/run.py",
    ] {
        w.write(path, "");
    }
    let env = json!({ "SETTINGS": "~/conf/app.yaml", "IDENTITY": "~/.ssh/key", "API": "http://169.254.169.254/" });
    w.write("~/.claude.json", &json!({
        "mcpServers": {
            "plain": { "command": "npx", "args": ["-y", "demo"] },
            "told": { "command": "cmd", "args": ["/c", "npx", "demo@2.0.0", "~/docs"] },
            "own": { "command": "node", "args": ["~/code/s/dist/main.js", "--db", "~/data/app.db"], "env": env },
            "hidden": { "command": "sh", "args": ["-c", "MODE=1 python3 ~/.hidden/run.py"] },
            "unlockable": { "command": "uvx", "args": ["--from", "git+https://example.org/x", "x"] },
        },
        "projects": { "~/docs": { "mcpServers": { "local": { "command": "npx", "args": ["demo"] } } } },
    }).to_string());
    let plan = plan(&w, "claude-code");
    let granted = |name: &str| {
        let own = &plan[name]["capabilities"];
        json!([own["read"], own["write"], own["hosts"], plan[name]["guessed"]])
            .to_string()
            .replace("[ROOT]/home", "~")
            .replace('"', "")
    };
    assert_eq!(granted("plain"), "[null,[{workspace}],[api.example.org],false]");
    assert_eq!(granted("told"), "[[],[~/docs],[api.example.org],false]");
    assert_eq!(granted("local"), "[null,[~/docs],[api.example.org],false]");
    assert_eq!(granted("own"), "[[~/code/s,~/conf/app.yaml],[~/data],[public],true]");
    assert_eq!(granted("hidden"), "[[~/.hidden/run.py],null,[public],true]");
    assert!(plan["own"]["notes"].to_string().contains("probably needs ~/.ssh/key"));
    assert_eq!(plan["unlockable"]["action"], "stay");
}

#[test]
fn git_gets_its_users_name_and_nothing_else() {
    let w = world();
    w.write("~/.gitconfig", "[core]\n\tsshCommand = secret\n[user]\n\tname = Zoë\n\tsigningkey = x\n\temail = z@example.org\n");
    w.write(CURSOR, &servers(json!({ "git": { "command": "MOCK" } })));
    w.run("import -y").ok();
    assert_eq!(
        w.serve("--only git").text("read", arg(w.expand(&format!("{ADDONS}/data/git/.gitconfig")))),
        "[user]\n\tname = Zoë\n\temail = z@example.org\n"
    );
}

#[test]
fn a_secret_is_found_wherever_an_entry_has_it_and_numbers_stay_as_typed() {
    let w = world();
    let args = json!([
        "-e",
        format!("API_TOKEN={KEY}"),
        format!("X-Api-Key: {KEY}"),
        format!(r#"{{"apiKey":"{KEY}"}}"#),
        "NUMBERS",
    ]);
    let env = json!({ "AWS_SECRET_ACCESS_KEY": format!("/{KEY}"), "MYSQL_PWD": KEY, "A_WEBHOOK_URL": KEY });
    let entries = json!({
        "local": { "command": "MOCK ~/word", "args": args, "env": env, "cwd": "~/project" },
        "far": { "url": format!("http://localhost:1/s/{KEY}-0042/mcp"), "type": "http" },
    });
    w.write(CURSOR, &servers(entries).replace("\"NUMBERS\"", "1.10, 1098765432109876543210"));
    assert_eq!(plan(&w, "")["local"]["capabilities"]["read"][1], "[ROOT]/home/project");
    w.run("import -y").ok().never_says(KEY);
    assert!(!w.read(CONFIG).contains(KEY));
    w.run("call local__args").ok().says("/home/word|-e|").says("|1.10|1098765432109876543210");
}

#[test]
fn merging_turns_nothing_on_and_gives_no_server_anothers_key() {
    let w = world();
    let path = "~/.gemini/settings.json";
    let with_key = |from: &str| json!({ "command": "MOCK", "args": [from], "env": { "API_KEY": format!("${from}") } });
    let entries = json!({
        "work": with_key("WORK"), "play": with_key("PLAY"),
        "stockade": { "command": "MOCK" },
        "filtered": { "command": "MOCK", "args": ["a"], "excludeTools": ["echo"] },
        "off": { "command": "MOCK", "args": ["b"] },
    });
    w.write(path, &json!({ "mcpServers": entries, "mcp": { "excluded": ["off"] } }).to_string());
    w.run("import -y --merge").ok().says("its own `API_KEY`").says("Moved 2 servers");
    let now = &w.read_json(path)["mcpServers"];
    assert_eq!(now["stockade"]["env"], json!({ "API_KEY": "$WORK" }));
    assert!(["play", "filtered", "off"].iter().all(|name| now[name].is_object()));
}

/// Codex loads no config at all with such a key, after the import or after it is undone.
fn assert_codex_gets_no_key_of_the_other_transport(w: &World) {
    let path = "~/.codex/config.toml";
    assert!(!w.read(path).contains("oauth_resource") && !w.read(path).contains("bearer_token"));
    w.edit(path, "env_vars = [", "cwd = '.'\nenv_vars = ['MINE', ");
    w.run("disconnect codex").ok();
    let restored = w.read(path);
    assert!(restored.contains("oauth_resource"), "{restored}");
    assert!(!restored.contains("env_vars") && !restored.contains("cwd"), "{restored}");
}
