//! The page of `stockade ui`, in Chromium.

mod day;
mod log;
mod many;
mod pictures;

use serde_json::json;
use stockade_testkit::{Client, Page, User, World, eventually};

pub(super) use self::many::check as many_records;
pub(super) use self::pictures::save as save_pictures;
use super::isolated_network::IsolatedNetwork;
use super::kit::{Kit, Python};
use super::servers::browsers::require_chromium;

const CONFIG: &str = "~/.config/stockade/config.toml";
/// Markup, a character that reverses what follows, and a word too long for any cell.
const HOSTILE: &str =
    "<img src=x onerror=alert(1)><b>\u{202e}gnp.WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW";

/// The ticket, nothing installed, no token, a wrong token, a broken config and a lost server.
pub(super) fn empty_states(kit: &Kit) {
    offline(kit, |w| {
        w.write(CONFIG, "");
        w.write_script("~/browser", "#!/bin/sh\nprintf %s \"$1\" > ~/part && mv ~/part ~/opened\n");
        w.set_env("BROWSER", "~/browser");
        let page = Page::start(w, "");
        eventually("the browser starts", || w.path("~/opened").exists());
        drive(kit, w, &w.read("~/opened"), "ticket");
        drive(kit, w, &page.url, "empty");
    });
}

/// Hostile text in every view, use by keyboard alone, both themes, and live updates.
pub(super) fn in_use(kit: &Kit) {
    after_hostile_session(kit, "use");
}

pub(super) fn accessibility(kit: &Kit) {
    after_hostile_session(kit, "accessibility");
}

fn after_hostile_session(kit: &Kit, check: &str) {
    offline(kit, |w| {
        let wide = "w".repeat(32);
        let folder = w.mkdir(&format!("~/{HOSTILE}"));
        let config = format!(
            "tools.ask = ['plain__echo']
            audit.arguments = true
            gateway.enabled = true

            [[gateway.servers]]
            name = '{wide}'
            command = 'MOCK'
            args = ['--tool={HOSTILE}']
            # The tool would otherwise be withheld for its name.
            pin_tools = false
            capabilities = {{ read = ['~/{HOSTILE}'], network = 'full', hosts = ['public'] }}

            [[gateway.servers]]
            name = 'plain'
            command = 'MOCK'
            capabilities = {{ read = [], network = 'full', hosts = ['docs.example'] }}

            [[gateway.servers]]
            name = '{HOSTILE}'
            command = 'MOCK'"
        );
        w.write(CONFIG, &config);
        let mut client = start_client(w, HOSTILE, folder.to_str().unwrap());
        let tool = client.tool_names().into_iter().find(|name| name.contains("img")).unwrap();
        client.text(&tool, json!({}));
        let mut call =
            |tool: &str, text: &str| client.call(tool, json!({ "text": w.expand(text) }));
        let file = format!("~/{HOSTILE}/{HOSTILE}");
        w.write(&file, "");
        w.write("~/notes/a.txt", "");
        w.write(&format!("~/closed/{HOSTILE}"), "");
        call(HOSTILE, "");
        call("plain__read", "~/notes/a.txt");
        call("plain__tcp", &format!("{}.example:443", "w".repeat(60)));
        call(&format!("{wide}__read"), &format!("~/closed/{HOSTILE}"));
        let file = w.expand(&file);
        client.call(&format!("{wide}__read"), json!({ "text": file, "path": file }));
        client.call(
            &format!("{wide}__echo"),
            json!({ "url": format!("https://site.example/{HOSTILE}") }),
        );
        client.start_call(1, "plain__echo", json!({ HOSTILE: HOSTILE.repeat(200) }));

        let page = Page::start(w, "--no-open");
        eventually("the page has it all", || {
            page.data("/api/status")["waiting"][0].is_object()
                && page.data("/api/activity")["flows"][0].is_object()
        });
        drive(kit, w, &page.url, check);
    });
}

/// Runs `work` with a new home, in a network that has only its own loopback. It is noon there, so
/// that the day does not end during a check.
fn offline(kit: &Kit, work: impl FnOnce(&mut World) + Send) {
    require_chromium();
    let mut w = kit.world(User::Current, Python::Uv);
    w.set_env("TZ", &day::zone_at_hour(12));
    IsolatedNetwork::enter(&[], |_| work(&mut w));
}

/// Starts a gateway in this folder, for a client of this name.
fn start_client(w: &World, name: &str, folder: &str) -> Client {
    // Gateways share a session if one process reads them all, so each gets pipes of its own.
    let mut command = w.command("sh");
    command.args(["-c", "cat | \"$0\" serve | cat"]).arg(w.path("bin/stockade"));
    command.current_dir(w.mkdir(folder));
    let mut client = Client::start(command);
    let about = json!({ "name": name, "version": "1" });
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
    client.request("initialize", hello);
    client.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    client
}

/// Runs a check of `clients/page.mjs`, and returns what it printed.
fn drive(kit: &Kit, w: &World, url: &str, check: &str) -> String {
    let mut node = kit.node(w, "page.mjs");
    node.args([check, url]).arg(w.path("bin/stockade")).arg(HOSTILE);
    w.finish("page.mjs", &mut node).ok().stdout
}
