//! MCP Apps through the shared entry: their pages, their tools, and where a page may connect.

use serde_json::{Value, json};
use stockade_testkit::{Client, Listening, World, is_error, text};

use crate::plugins::write_plugin;
use crate::{Shorthand, world};

const PAGE: &str = "ui://board/page.html";

fn policy() -> Value {
    let sources = json!(["https://api.example.org", "https://*.example.net", "http://localhost:8"]);
    json!({
        "ui": { "csp": { "connectDomains": sources, "frameDomains": ["*"] }, "prefersBorder": true },
        "openai/widgetCSP": { "resource_domains": sources },
    })
}

/// Adds an addon with the tools `show`, `NAME_poll`, `refresh` and `think`, and unlisted pages.
pub(crate) fn add_app(w: &World, name: &str, flags: &str, era: &str) {
    let tool = |name: &str, meta| json!({ "name": name, "inputSchema": { "type": "object" }, "_meta": meta });
    let links = json!({ "ui": { "resourceUri": PAGE }, "ui/resourceUri": PAGE, "openai/outputTemplate": PAGE });
    let page =
        |uri: &str| json!({ "uri": uri, "text": format!("the page of {name}"), "_meta": policy() });
    let own_page = format!("ui://{name}/more.html");
    let offer = json!({
        "tools": [
            tool("show", links),
            tool(&format!("{name}_poll"), json!({ "ui": { "visibility": ["app"] }, "openai/outputTemplate": format!("ui://{name}/") })),
            tool("refresh", json!({ "ui": { "visibility": ["app"] } })),
            tool("think", json!({ "ui": { "visibility": ["model"] }, "openai/widgetCSP": policy()["openai/widgetCSP"] })),
        ],
        "resources": [{ "uri": "ui://listed", "name": "listed", "_meta": policy() }],
        "results": {
            PAGE: { "contents": [page(PAGE)] },
            own_page.clone(): { "contents": [page(&own_page)] },
            "show": {
                "content": [{ "type": "resource", "resource": page(PAGE) }],
                "_meta": { "ui": { "resourceUri": PAGE } },
            },
            "refresh": { "content": [{ "type": "text", "text": name }] },
            format!("{name}_poll"): { "content": [{ "type": "text", "text": name }] },
        },
    });
    let file = w.write(&format!("~/project/{name}.json"), &offer.to_string());
    w.add_fixture(
        name,
        &format!("--allow-read ~/project {flags} -- --offer={} {era}", file.display()),
    );
}

fn host(w: &World, flags: &str, revision: &str) -> Client {
    let mut client = Client::start(w.stockade(&format!("serve {flags}")));
    let ui = json!({ "mimeTypes": ["text/html;profile=mcp-app"] });
    client.greet(revision, json!({ "extensions": { "io.modelcontextprotocol/ui": ui } }));
    client
}

fn meta_of(client: &mut Client, tool: &str) -> Value {
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    let tool = tools.as_array().unwrap().iter().find(|one| one["name"] == tool);
    tool.map(|tool| tool["_meta"].clone()).unwrap_or_default()
}

fn read(client: &mut Client, uri: &str) -> Value {
    let answer = client.request("resources/read", json!({ "uri": uri }));
    answer["result"]["contents"][0].clone()
}

#[test]
fn a_page_keeps_its_scheme_and_is_found_beside_an_equal_one() {
    let w = world();
    add_app(&w, "a", "", "");
    assert_eq!(meta_of(&mut w.serve(""), "a__show")["ui"]["resourceUri"], PAGE);
    w.add_fixture("plain", "");
    assert_eq!(read(&mut w.serve(""), PAGE)["text"], "the page of a");

    add_app(&w, "b", "", "--modern");
    for revision in ["2025-11-25", "2026-07-28"] {
        let mut client = host(&w, "", revision);
        for name in ["a", "b"] {
            let link = format!("ui://mcp.{name}+board/page.html");
            let meta = meta_of(&mut client, &format!("{name}__show"));
            let links = [
                &meta["ui"]["resourceUri"],
                &meta["ui/resourceUri"],
                &meta["openai/outputTemplate"],
            ];
            assert_eq!(links, [&json!(link); 3]);
            let shown = client.call(&format!("{name}__show"), json!({}));
            assert_eq!(shown["result"]["_meta"]["ui"]["resourceUri"], link);
            let listed = client.request("resources/list", json!({})).to_string();
            assert!(listed.contains(&format!("ui://mcp.{name}+listed")), "{listed}");

            // The second is what release 0.1.0 served, and the third what a page would ask for.
            for uri in [link, format!("mcp.{name}+{PAGE}"), format!("ui://{name}/more.html")] {
                let page = read(&mut client, &uri);
                assert_eq!(
                    (&page["uri"], &page["text"]),
                    (&json!(uri), &json!(format!("the page of {name}")))
                );
            }
        }
        assert!(read(&mut client, PAGE).is_null());
    }
}

#[test]
fn a_page_calls_its_tools_by_their_own_names_under_hooks_and_filters() {
    let w = world();
    add_app(&w, "a", "", "");
    w.add_mock("m", "");
    let mut client = host(&w, "", "2025-11-25");
    assert_eq!(client.text("refresh", json!({})), "a");
    assert_eq!(meta_of(&mut client, "refresh"), json!({ "ui": { "visibility": ["app"] } }));
    // No page is to call what is the model's, or another addon's.
    client.refused("think", json!({}), "Unknown tool");
    client.refused("write", json!({}), "Unknown tool");
    assert_eq!(meta_of(&mut client, "m__write")["ui"]["visibility"], json!(["model"]));
    assert!(meta_of(&mut w.serve(""), "m__write").is_null());

    add_app(&w, "b", "", "");
    client.refused("refresh", json!({}), "the addons a and b each have a tool `refresh`");
    assert!(meta_of(&mut client, "refresh").is_null());
    assert_eq!(client.text("b_poll", json!({})), "b");
    w.run("config set gateway.servers.b.tools.deny refresh,b_poll").ok();
    assert!(
        is_error(&client.call("refresh", json!({}))) && is_error(&client.call("b_poll", json!({})))
    );

    assert_eq!(client.text("a_poll", json!({})), "a");
    write_plugin(
        &w,
        "guard",
        "[hooks.pre_tool_call]\ncommand = './run'\nmatcher = 'a__*'",
        "exit 1",
    );
    w.run("plugin add ~/src/guard -y").ok();
    client.refused("a_poll", json!({}), "blocked by plugin `guard`");
}

#[test]
fn the_model_neither_sees_nor_calls_a_tool_that_is_only_for_pages() {
    let w = world();
    add_app(&w, "a", "", "");
    let is_listed = |mut client: Client| client.tool_names().contains(&"a__refresh".to_owned());
    assert!(is_listed(host(&w, "", "2025-11-25")) && !is_listed(w.serve("")));

    let mut client = host(&w, "--search", "2025-11-25");
    let found = client.text("find_tools", json!({ "query": "refresh think" }));
    assert!(found.contains("a__think") && !found.contains("refresh"), "{found}");
    client.refused("call_tool", json!({ "name": "a__refresh" }), "only for its app's page");
    client.refused("call_tool", json!({ "name": "refresh" }), "Unknown tool");
    assert!(!is_error(&client.call("call_tool", json!({ "name": "a__show" }))));
    assert_eq!(text(&client.call("refresh", json!({}))), "a");
}

#[test]
fn a_page_is_given_only_the_hosts_that_its_addon_is_granted() {
    let w = world();
    add_app(&w, "a", "", "");
    let all_that_is_said = |flags: &str, prefix: &str| {
        let mut client = host(&w, flags, "2025-11-25");
        let lists = ["tools/list", "resources/list"].map(|list| client.request(list, json!({})));
        let shown = client.call(&format!("{prefix}show"), json!({}));
        json!([lists, shown, read(&mut client, PAGE)]).to_string()
    };
    let alone = all_that_is_said("--only a", "");
    w.add_fixture("plain", "");
    for said in [alone, all_that_is_said("", "a__")] {
        assert!(said.contains("prefersBorder"), "{said}");
        assert!(
            !said.contains("example.") && !said.contains("localhost") && !said.contains('*'),
            "{said}"
        );
    }
    w.run("addon logs a").ok().says("stockade addon allow a").says("--allow-host '*.example.net'");

    w.run("addon allow a --allow-host api.example.org --allow-host cdn.example.net -y").ok();
    let granted = json!(["https://api.example.org", "https://cdn.example.net"]);
    let meta = read(&mut w.serve(""), PAGE)["_meta"].take();
    assert_eq!(meta["ui"]["csp"], json!({ "connectDomains": granted, "frameDomains": granted }));
    assert_eq!(meta["openai/widgetCSP"]["resource_domains"], granted);

    w.run("addon allow a --allow-net -y").ok();
    assert_eq!(read(&mut w.serve(""), PAGE)["_meta"], policy());

    let arguments = format!("args = ['--offer={}']", w.path("~/project/a.json").display());
    w.configure(&format!(
        "[[gateway.servers]]\nname = 'unconfined'\ncommand = '[ROOT]/bin/fixture'\n{arguments}"
    ));
    assert_eq!(read(&mut w.serve(""), PAGE)["_meta"], policy());
}

#[test]
fn a_remote_addons_page_reaches_public_hosts_and_not_this_machine() {
    let far = world();
    add_app(&far, "a", "--allow-net", "");
    far.write("~/token", "chosen");
    let server = Listening::start(&far, "--only a --auth-token-file ~/token");
    let w = world();
    let header = "--header 'Authorization: Bearer chosen'";
    w.run(&format!("addon add http://{}/mcp --name r {header} -y", server.address)).ok();
    let csp = read(&mut w.serve(""), PAGE)["_meta"]["ui"]["csp"].take();
    assert_eq!(csp["connectDomains"], json!(["https://api.example.org", "https://*.example.net"]));
    assert_eq!(csp["frameDomains"], json!([format!("https://{}", server.address)]));

    w.run(&format!("config set addons.allowed_hosts {} -y", server.address)).ok();
    let csp = read(&mut w.serve(""), PAGE)["_meta"]["ui"]["csp"].take();
    assert_eq!(csp["connectDomains"], json!([]));
}

#[test]
fn an_addon_that_words_its_tools_by_the_client_serves_every_client() {
    for era in ["", "--modern"] {
        let w = world();
        let plain = json!({ "name": "show", "inputSchema": { "type": "object" } });
        let mut with_page = plain.clone();
        with_page["_meta"] = json!({ "ui": { "resourceUri": PAGE } });
        let offer = json!({ "tools": [plain], "forApps": { "tools": [with_page] } });
        let file = w.write("~/project/offer.json", &offer.to_string());
        w.add_fixture("a", &format!("--allow-read ~/project -- --offer={} {era}", file.display()));

        for mut client in [host(&w, "", "2025-11-25"), w.serve("")] {
            assert_eq!(meta_of(&mut client, "a__show"), with_page["_meta"]);
            assert!(!is_error(&client.call("a__show", json!({}))));
        }
        w.run("call a__show").ok();
    }
}

#[test]
fn a_pages_minified_script_is_left_whole_and_its_secrets_are_masked() {
    let w = world();
    let script = "if(this.encryptionKey=B,l>=4){const u=1}";
    let page = json!({ "uri": PAGE, "text": format!("{script}\nAPI_KEY='x7){{Qm29vLp4Rz8'") });
    let offer = json!({ "results": { PAGE: { "contents": [page] } } });
    let file = w.write("~/project/offer.json", &offer.to_string());
    w.add_fixture("a", &format!("--allow-read ~/project -- --offer={}", file.display()));
    let served = read(&mut w.serve(""), PAGE)["text"].to_string();
    assert!(served.contains(script) && served.contains("API_KEY='[REDACTED"), "{served}");
}
