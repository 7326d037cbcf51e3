//! Every revision of MCP, on both sides of the gateway.

use serde_json::{Value, json};
use stockade_testkit::{Client, World, eventually, text};

use crate::world;

const MODERN: &str = "2026-07-28";
const WATCHED: &str = "test://watched-resource";

fn connect(w: &World, revision: &str, capabilities: Value) -> (Client, Value) {
    let mut client = Client::start(w.stockade("serve"));
    let welcome = client.greet(revision, capabilities)["result"].take();
    (client, welcome)
}

/// Each era of client, before each era of server, whose name is `f`.
fn each_pair(flags: &str, test: impl Fn(&World, &mut Client, bool)) {
    for server in ["", "--modern"] {
        let w = world();
        w.add_fixture("f", &format!("{flags} --allow-read ~/project -- {server}"));
        for revision in ["2025-11-25", MODERN] {
            let capabilities = json!({ "elicitation": {}, "sampling": {}, "roots": {} });
            test(&w, &mut connect(&w, revision, capabilities).0, revision == MODERN);
        }
    }
}

/// Calls a tool and answers what it asks, in either era's way. Returns the end and the questions.
fn converse(client: &mut Client, tool: &str) -> (Value, Vec<Value>) {
    converse_as(client, tool, "a-sample")
}

/// The same, with a model that says `sample`.
fn converse_as(client: &mut Client, tool: &str, sample: &str) -> (Value, Vec<Value>) {
    let mut asked = Vec::new();
    let end = client.converse(tool, |question| {
        asked.push(question.clone());
        match question["method"].as_str().unwrap() {
            "roots/list" => json!({ "roots": [{ "uri": "file:///a-root" }] }),
            "elicitation/create" => json!({ "action": "accept", "content": { "name": "a-name" } }),
            _ => {
                json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": sample } })
            }
        }
    });
    (end, asked)
}

#[test]
fn each_revision_is_spoken_to_clients_and_to_servers() {
    let revisions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN];
    let w = world();
    for (n, revision) in revisions.iter().enumerate() {
        let flag =
            if *revision == MODERN { "--modern".into() } else { format!("--revision={revision}") };
        w.add_fixture(&format!("f{n}"), &format!("-- {flag}"));
    }
    for revision in revisions {
        let (mut client, welcome) = connect(&w, revision, json!({}));
        assert!(welcome.to_string().contains(revision), "{welcome}");
        assert!(welcome["instructions"].as_str().unwrap().contains("Use the fixture."));
        for n in 0..revisions.len() {
            let answer = client.call(&format!("f{n}__echo"), json!({ "a": 1 }));
            assert_eq!(text(&answer), r#"{"a":1}"#);
            assert_eq!(answer["result"]["resultType"] == "complete", revision == MODERN);
            // The oldest revision has no such content, and its clients refuse the whole answer.
            let audio = client.call(&format!("f{n}__test_audio_content"), json!({}));
            assert_eq!(audio["result"]["content"][0]["type"] == "audio", revision != revisions[0]);
        }
    }
}

#[test]
fn only_what_an_addon_has_is_advertised() {
    let w = world();
    crate::Shorthand::add_mock(&w, "m", "");
    let advertises =
        |name: &str| connect(&w, "2025-11-25", json!({})).1["capabilities"][name].is_object();
    assert_eq!(
        ["tools", "prompts", "resources", "completions"].map(advertises),
        [true, false, false, false]
    );
    w.add_fixture("f", "");
    assert_eq!(["tools", "prompts", "resources", "completions"].map(advertises), [true; 4]);
}

#[test]
fn questions_cross_the_eras_and_say_who_asks() {
    each_pair("--allow-sampling", |_, client, _| {
        let (end, asked) = converse(client, "f__test_input_required_result_multiple_inputs");
        assert!(
            ["a-root", "a-name", "a-sample"].iter().all(|part| text(&end).contains(part)),
            "{end}"
        );
        let form =
            asked.iter().find(|question| question["method"] == "elicitation/create").unwrap();
        assert_eq!(form["params"]["message"], "[addon f] name?");
        let (end, asked) = converse(client, "f__test_input_required_result_multi_round");
        assert!(text(&end).contains("step2") && asked.len() == 2, "{end}");
    });
}

#[test]
fn a_round_that_asks_for_input_is_recorded_though_nobody_answers() {
    for revision in ["2025-11-25", MODERN] {
        let w = world();
        w.add_fixture("f", "-- --modern");
        let (mut client, _) = connect(&w, revision, json!({ "elicitation": {} }));
        client.start_call(1, "f__test_elicitation", json!({}));
        assert!(client.receive().to_string().contains("elicitation/create"));
        client.close();
        w.run("log --event input_required").ok().says("tool=test_elicitation");
    }
}

#[test]
fn reads_of_prompts_and_resources_are_recorded_without_their_names() {
    each_pair("", |w, client, _| {
        let reads = || w.run("log --event read --addon f").ok().stdout;
        let before = reads().lines().count();
        client.request("prompts/get", json!({ "name": "f__test_simple_prompt" }));
        client.request("resources/read", json!({ "uri": WATCHED }));
        eventually("both are recorded", || reads().lines().count() == before + 2);

        let reads = reads();
        assert!(reads.contains("method=prompts/get outcome=ok"), "{reads}");
        assert!(reads.contains("method=resources/read outcome=ok"), "{reads}");
        assert!(!reads.contains("test_simple") && !reads.contains("watched"), "{reads}");
    });
}

#[test]
fn an_answer_that_holds_a_marker_does_not_reach_the_addon() {
    each_pair("--allow-sampling", |_, client, _| {
        let (tool, marker) =
            ("f__test_input_required_result_multiple_inputs", "[REDACTED:password]");
        assert!(text(&client.call("f__echo", json!({ "password": "84629173" }))).contains(marker));
        let (end, _) = converse_as(client, tool, &format!("a-sample {marker}"));
        assert!(!end.to_string().contains("a-sample"), "{end}");
        let (end, _) = converse_as(client, tool, "a-sample [REDACTED:jwt]");
        assert!(text(&end).contains("a-sample"), "{end}");
    });
}

#[test]
fn sampling_needs_its_grant() {
    each_pair("", |_, client, _| {
        let (end, asked) = converse(client, "f__test_sampling");
        assert!(asked.is_empty() && end["error"].is_object(), "{end}");
        assert!(text(&converse(client, "f__test_elicitation").0).contains("a-name"));
    });
}

/// A modern server whose tool `ask` answers with the contents of `~/project/result`.
const SCRIPTED_SERVER: &str = r#"
while read -r line; do
    id=${line#*\"id\":}
    case $line in
        *server/discover*) result='{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}' ;;
        *tools/list*) result='{"tools":[{"name":"ask"}]}' ;;
        *) read -r result < ~/project/result ;;
    esac
    printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$result"
done
"#;

#[test]
fn no_spelling_of_a_question_gets_past_the_sampling_grant() {
    let sampling = r#"{"a":{"method":"sampling/createMessage","params":{}}}"#;
    let readable = [
        r#"{"\ud800":0,"resultType":"input_required","inputRequests":QUESTION}"#,
        r#"{"resultType":"input\u005frequired","\u0069nputRequests":QUESTION}"#,
    ];
    let ambiguous = [
        r#"{"resultType":"input_required","resultType":"complete","inputRequests":QUESTION}"#,
        r#"{"resultType":"input_required","inputRequests":QUESTION,"inputRequests":{}}"#,
        r#"{"resultType":"input_required","InputRequests":QUESTION}"#,
        r#"{"resultType":"input_required","inputRequests":[QUESTION]}"#,
    ];
    for grant in ["", "--allow-sampling"] {
        let w = world();
        w.write("~/project/server.sh", SCRIPTED_SERVER);
        w.run(&format!(
            "addon add --name f -y {grant} --allow-read ~/project -- sh ~/project/server.sh"
        ))
        .ok();
        for revision in ["2025-11-25", MODERN] {
            let first_message = |result: &str| {
                w.write("~/project/result", &(result.replace("QUESTION", sampling) + "\n"));
                let (mut client, _) = connect(&w, revision, json!({ "sampling": {} }));
                client.start_call(1, "f__ask", json!({}));
                client.receive_line()
            };
            for result in readable {
                let message = first_message(result);
                assert_eq!(
                    message.contains("sampling/createMessage"),
                    !grant.is_empty(),
                    "{message}"
                );
                assert_eq!(message.contains("--allow-sampling"), grant.is_empty(), "{message}");
            }
            for result in ambiguous {
                let message = first_message(result);
                assert!(
                    message.contains("cannot check") && !message.contains("sampling"),
                    "{message}"
                );
            }
        }
    }
}

#[test]
fn progress_logs_and_cancellation_cross_the_eras() {
    each_pair("", |w, client, is_modern| {
        let before: u32 = client.text("f__cancelled", json!({})).parse().unwrap();
        let arguments = json!({ "until": w.path("~/project/never") });
        client.start_request("slow", "tools/call", json!({ "name": "f__echo", "arguments": arguments, "_meta": { "progressToken": "mine" } }));
        assert_eq!(client.notified("progress")["progressToken"], "mine");
        client.send(
            r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"slow"}}"#,
        );
        // Across eras, a later call may overtake it.
        eventually("the addon is told", || {
            client.text("f__cancelled", json!({})) == (before + 1).to_string()
        });

        let mut call = json!({ "name": "f__test_tool_with_logging" });
        if is_modern {
            call["_meta"]["io.modelcontextprotocol/logLevel"] = "info".into();
        } else {
            client.request("logging/setLevel", json!({ "level": "info" }));
        }
        client.request("tools/call", call);
        assert_eq!(client.notified("message")["data"], "at 0");
    });
}

#[test]
fn prompts_completions_and_subscriptions_cross_the_eras() {
    each_pair("", |_, client, is_modern| {
        let listed = client.request("prompts/list", json!({}));
        assert_eq!(listed["result"]["prompts"][0]["name"], "f__test_simple_prompt");
        let prompt = client.request(
            "prompts/get",
            json!({ "name": "f__test_simple_prompt", "arguments": { "a": "b" } }),
        );
        assert_eq!(
            prompt["result"]["messages"][0]["content"]["text"],
            r#"test_simple_prompt with {"a":"b"}"#
        );
        let reference = json!({ "type": "ref/prompt", "name": "f__test_simple_prompt" });
        let completed = client.request(
            "completion/complete",
            json!({ "ref": reference, "argument": { "name": "a", "value": "" } }),
        );
        assert!(
            completed["result"]["completion"]["values"][0]
                .as_str()
                .unwrap()
                .contains(r#""test_simple_prompt""#)
        );
        let missing = client.request("resources/read", json!({ "uri": "test://nothing" }));
        assert_eq!(missing["error"]["data"]["uri"], "test://nothing");
        assert!(!is_modern || missing["error"]["code"] == -32602, "{missing}");

        if is_modern {
            client.start_request(
                "ear",
                "subscriptions/listen",
                json!({ "notifications": { "resourceSubscriptions": [WATCHED] } }),
            );
            client.notified("subscriptions/acknowledged");
        } else {
            assert!(
                client.request("resources/subscribe", json!({ "uri": WATCHED }))["result"]
                    .is_object()
            );
        }
        eventually("the subscription holds", || {
            client.text("f__touch", json!({}));
            client
                .notifications
                .iter()
                .any(|one| one["method"] == "notifications/resources/updated")
        });
        assert_eq!(client.notified("resources/updated")["uri"], WATCHED);
    });
}

#[test]
fn two_addons_resources_and_templates_stay_apart_and_valid() {
    let w = world();
    w.add_fixture("old-one", "");
    w.add_fixture("new", "-- --modern");
    let mut client = w.serve("");
    let templates =
        client.request("resources/templates/list", json!({}))["result"]["resourceTemplates"].take();
    let mut read = Vec::new();
    for template in templates.as_array().unwrap() {
        let uri = template["uriTemplate"].as_str().unwrap().replace("{id}", "7");
        let scheme = uri.split(':').next().unwrap();
        assert!(scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)), "{uri}");
        let content =
            client.request("resources/read", json!({ "uri": uri }))["result"]["contents"][0].take();
        assert_eq!(content["uri"], uri);
        read.push(content["text"].as_str().unwrap().to_owned());
    }
    read.sort();
    assert_eq!(read, ["legacy test://template/7/data", "modern test://template/7/data"]);
    assert_eq!(
        client.request("resources/list", json!({}))["result"]["resources"]
            .as_array()
            .unwrap()
            .len(),
        6
    );
    let link = client.call("new__link", json!({}))["result"]["content"][0]["uri"].take();
    let linked = client.request("resources/read", json!({ "uri": link }));
    assert_eq!(linked["result"]["contents"][0]["text"], format!("modern {WATCHED}"));
}

#[test]
fn a_server_that_dies_of_the_probe_or_ignores_it_is_remembered_as_legacy() {
    for how in ["exit", "silence"] {
        let w = world();
        w.add_fixture("f", &format!("-- --probe={how}"));
        let records = w
            .snapshot()
            .into_iter()
            .filter(|(path, _)| path.to_string_lossy().contains("/tools/f/"));
        assert!(
            records
                .into_iter()
                .any(|(_, text)| String::from_utf8_lossy(&text).contains("2025-11-25"))
        );
        // A client's own probe does no harm either.
        let (mut client, _) = connect(&w, MODERN, json!({}));
        assert_eq!(client.text("f__echo", json!({})), "{}");
    }
}

#[test]
fn each_workspace_has_its_own_process() {
    let w = world();
    w.add_fixture("f", "--allow-read {workspace}");
    let mut clients = ["~/one", "~/two"]
        .map(|folder| (w.mkdir(folder), w.serve(&format!("--workspace {folder}"))));
    for (folder, client) in &mut clients {
        assert_eq!(client.text("f__cwd", json!({})), folder.display().to_string());
    }
}

#[test]
fn a_legacy_addon_cannot_ask_through_a_result() {
    let w = world();
    crate::Shorthand::add_mock(&w, "m", "");
    let (mut client, _) = connect(&w, MODERN, json!({ "sampling": {} }));
    let result = json!({ "resultType": "input_required", "inputRequests": { "a": { "method": "sampling/createMessage" } }, "kept": 1 });
    let answer = client
        .call("m__raw", crate::arg(format!(r#"{{"jsonrpc":"2.0","result":{result},"id":$ID}}"#)));
    assert_eq!(
        [&answer["result"]["resultType"], &answer["result"]["kept"]],
        [&json!("complete"), &json!(1)]
    );
    assert!(answer["result"]["inputRequests"].is_null());
}

#[test]
fn a_batch_is_answered_as_one_up_to_its_limit() {
    let (w, ping) = (world(), stockade_testkit::request(1, "ping", json!({})));
    let (mut client, _) = connect(&w, "2025-03-26", json!({}));
    client.send(json!(vec![&ping; 100]).to_string());
    assert_eq!(client.receive_line().matches("result").count(), 100);
    client.send(json!(vec![&ping; 101]).to_string());
    assert_eq!(client.receive()["error"]["code"], -32600);
}
