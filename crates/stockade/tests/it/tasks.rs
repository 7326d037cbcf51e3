//! Tasks, from each era of client to each era of addon.

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_testkit::{Client, Listening, World, eventually, is_error, request, text};

use crate::audit_log::records;
use crate::plugins::write_plugin;
use crate::world;

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";
const TASKS: &str = "io.modelcontextprotocol/tasks";
const RELATED: &str = "io.modelcontextprotocol/related-task";
const GATE: &str = "~/project/go";

/// A client that takes tasks, in the way of its era.
struct Holder {
    client: Client,
    is_modern: bool,
}

impl Holder {
    fn connect(w: &World, revision: &str) -> Self {
        let capabilities =
            json!({ "elicitation": { "form": {}, "url": {} }, "extensions": { TASKS: {} } });
        let mut client = Client::start(w.stockade("serve"));
        let offered = client.greet(revision, capabilities)["result"]["capabilities"].take();
        let is_modern = revision == MODERN;
        assert_eq!(offered["extensions"][TASKS].is_object(), is_modern, "{offered}");
        assert_eq!(offered["tasks"]["requests"]["tools"]["call"].is_object(), !is_modern);
        Self { client, is_modern }
    }

    fn try_start(&mut self, tool: &str, arguments: Value) -> Value {
        let mut params =
            json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": "p" } });
        if !self.is_modern {
            params["task"] = json!({ "ttl": 60_000 });
        }
        self.client.request("tools/call", params)
    }

    #[track_caller]
    fn start(&mut self, tool: &str, arguments: Value) -> Value {
        let answer = self.try_start(tool, arguments);
        let task = if self.is_modern { &answer["result"] } else { &answer["result"]["task"] };
        assert_eq!(answer["result"]["resultType"] == "task", self.is_modern, "{answer}");
        let ttl = if self.is_modern { "ttlMs" } else { "ttl" };
        assert!(task[ttl].is_u64() && task["createdAt"].is_string(), "{answer}");
        task["taskId"].clone()
    }

    fn about(&mut self, method: &str, id: &Value) -> Value {
        self.client.request(method, json!({ "taskId": id }))
    }

    #[track_caller]
    fn wait_for(&mut self, id: &Value, status: &str) -> Value {
        let mut task = Value::Null;
        eventually(status, || {
            task = self.about("tasks/get", id)["result"].take();
            task["status"] == status
        });
        task
    }

    /// Returns something with the `result` or the `error` of a task that ends with this status.
    #[track_caller]
    fn end(&mut self, id: &Value, status: &str) -> Value {
        let task = self.wait_for(id, status);
        if self.is_modern { task } else { self.about("tasks/result", id) }
    }

    fn wait_for_jobs(&mut self, statuses: &str) {
        eventually(statuses, || self.client.text("f__jobs", json!({})) == statuses);
    }
}

fn each_pair(test: impl Fn(&World, &str)) {
    for server in ["", "--modern"] {
        for revision in [LEGACY, MODERN] {
            let w = world();
            w.add_fixture("f", &format!("--allow-read ~/project -- --tasks {server}"));
            test(&w, revision);
        }
    }
}

fn gated(w: &World, text: &str) -> Value {
    json!({ "text": text, "until": w.path(GATE) })
}

fn sign_in() -> Value {
    let params = json!({ "mode": "url", "url": "https://example.org/", "message": "Sign in" });
    json!({ "method": "elicitation/create", "params": params })
}

fn accept(client: &mut Client, question: &Value) {
    let answer =
        json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "accept" } });
    client.send(answer.to_string());
}

#[test]
fn a_task_is_masked_recorded_and_shown_to_hooks_once() {
    let secret = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    each_pair(|w, revision| {
        let seen = w.mkdir("~/seen").join("calls");
        let hooks =
            "[hooks.pre_tool_call]\ncommand = './run'\n[hooks.post_tool_call]\ncommand = './run'";
        let script = format!(
            "c=$(cat); echo \"$c\" >> {}; ! echo \"$c\" | grep -q forbidden",
            seen.display()
        );
        write_plugin(w, "watch", hooks, &script);
        w.run("plugin add ~/src/watch -y").ok();
        w.run("config set plugins.confine false -y").ok();

        let mut holder = Holder::connect(w, revision);
        let refusal = holder.try_start("f__job", json!({ "text": "forbidden" }));
        assert!(is_error(&refusal) && text(&refusal).contains("blocked by plugin"), "{refusal}");
        let id = holder.start("f__job", gated(w, &secret));
        eventually("the addon's status message", || {
            let task = holder.wait_for(&id, "working");
            task["statusMessage"].as_str().is_some_and(|message| message.contains("REDACTED"))
        });
        w.write(GATE, "");
        for _fetch in 0..2 {
            let end = holder.end(&id, "completed");
            assert!(text(&end).contains("REDACTED") && !end.to_string().contains(&secret), "{end}");
            assert_eq!(end["result"]["_meta"][RELATED]["taskId"] == id, !holder.is_modern);
        }
        if !holder.is_modern {
            while holder.client.notified("tasks/status")["status"] != "completed" {}
        }
        assert!(!json!(holder.client.notifications).to_string().contains(&secret));
        holder.client.close();

        let seen = w.read("~/seen/calls");
        let results: Vec<_> = seen.lines().filter(|line| line.contains("post_tool_call")).collect();
        assert!(results.len() == 1 && results[0].contains("REDACTED"), "{seen}");
        assert_eq!(records(w, "--event call").len(), 1);
    });
}

#[test]
fn a_task_asks_its_client_and_fails_with_its_addons_error() {
    each_pair(|w, revision| {
        let mut holder = Holder::connect(w, revision);
        let id = holder.start("f__job", json!({ "text": "t", "ask": sign_in() }));
        let task = holder.wait_for(&id, "input_required");
        let (question, end) = if holder.is_modern {
            let (key, question) = task["inputRequests"].as_object().unwrap().iter().next().unwrap();
            let answers = json!({ key: { "action": "accept" } });
            holder
                .client
                .request("tasks/update", json!({ "taskId": id, "inputResponses": answers }));
            (question.clone(), holder.end(&id, "completed"))
        } else {
            holder.client.start_request(1, "tasks/result", json!({ "taskId": id }));
            let question = holder.client.receive();
            assert_eq!(question["params"]["_meta"][RELATED]["taskId"], id);
            assert!(question["params"]["elicitationId"].is_string(), "{question}");
            accept(&mut holder.client, &question);
            (question, holder.client.receive())
        };
        assert_eq!(question["params"]["message"], "[addon f] Sign in");
        assert_eq!(text(&end), r#""t" "accept""#);

        let id = holder.start("f__job", json!({ "error": { "code": 7, "message": "no luck" } }));
        assert_eq!(holder.end(&id, "failed")["error"]["message"], "no luck");

        let sampling = json!({ "method": "sampling/createMessage", "params": {} });
        let id = holder.start("f__job", json!({ "ask": sampling }));
        if !holder.is_modern {
            holder.about("tasks/result", &id);
        }
        eventually("the refusal", || {
            holder.about("tasks/get", &id).to_string().contains("--allow-sampling")
        });
    });
}

#[test]
fn a_marker_in_an_answer_does_not_reach_the_task() {
    let secret = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    for server in ["", "--modern"] {
        let w = world();
        w.add_fixture("f", &format!("-- --tasks {server}"));
        let mut holder = Holder::connect(&w, MODERN);
        let id = holder.start("f__job", json!({ "text": secret }));
        let masked = text(&holder.end(&id, "completed")).to_owned();

        for (answer, is_withheld) in [("plain", false), (&masked, true)] {
            let id = holder.start("f__job", json!({ "ask": sign_in() }));
            let task = holder.wait_for(&id, "input_required");
            let key = task["inputRequests"].as_object().unwrap().keys().next().unwrap();
            let answers = json!({ key: { "action": answer } });
            holder
                .client
                .request("tasks/update", json!({ "taskId": id, "inputResponses": answers }));
            let end = holder.end(&id, "completed");
            assert_eq!(text(&end).contains("the answer was withheld"), is_withheld, "{end}");
        }
    }
}

#[test]
fn a_client_that_knows_no_tasks_gets_the_result_of_one() {
    each_pair(|w, revision| {
        w.run("call f__job text=plain").ok().says("plain");
        let mut client = Client::start(w.stockade("serve"));
        client.greet(revision, json!({ "elicitation": { "url": {} } }));
        let mut params =
            json!({ "name": "f__job", "arguments": { "text": "t", "ask": sign_in() } });
        client.start_request(1, "tools/call", params.clone());
        let asked = client.receive();
        if let Some(questions) = asked["result"]["inputRequests"].as_object() {
            params["inputResponses"] =
                json!({ questions.keys().next().unwrap(): { "action": "accept" } });
            params["requestState"] = asked["result"]["requestState"].clone();
            client.start_request(1, "tools/call", params);
        } else {
            accept(&mut client, &asked);
        }
        let end = client.receive();
        assert_eq!(text(&end), r#""t" "accept""#, "{end}");
        assert_eq!(end["result"]["resultType"] == "complete", revision == MODERN);
        assert!(!format!("{asked}{end}").contains(RELATED));

        // Cancelling the call cancels the task behind it.
        client.start_call(2, "f__job", gated(w, "t"));
        eventually("the task", || client.text("f__jobs", json!({})).contains("working"));
        client.send(r#"{"method":"notifications/cancelled","params":{"requestId":2}}"#);
        eventually("its end", || client.text("f__jobs", json!({})).contains("cancelled"));
    });
}

#[test]
fn tasks_of_equal_ids_stay_apart_and_are_cancelled_at_their_addon() {
    each_pair(|w, revision| {
        w.add_fixture("g", "--allow-read ~/project -- --tasks");
        let mut holder = Holder::connect(w, revision);
        let [of_f, of_g] = ["f__job", "g__job"].map(|tool| holder.start(tool, gated(w, tool)));
        assert_ne!(of_f, of_g);
        assert_eq!(holder.about("tasks/get", &json!("0"))["error"]["code"], -32602);
        holder.wait_for_jobs(r#"["working"]"#);
        assert!(!is_error(&holder.about("tasks/cancel", &of_f)));
        holder.wait_for(&of_f, "cancelled");
        holder.wait_for_jobs(r#"["cancelled"]"#);

        w.write(GATE, "");
        assert!(text(&holder.end(&of_g, "completed")).contains("g__job"));
        assert_eq!(is_error(&holder.about("tasks/cancel", &of_g)), !holder.is_modern);
        if !holder.is_modern {
            let listed = holder.client.request("tasks/list", json!({}))["result"]["tasks"].take();
            assert_eq!([&listed[0]["taskId"], &listed[1]["taskId"]], [&of_f, &of_g]);
            let progress = holder.client.notified("progress");
            assert_eq!(progress["progressToken"], "p");
            assert_eq!(progress["_meta"][RELATED]["taskId"], of_g);
        }
    });
}

#[test]
fn an_open_task_outlasts_the_idle_time_the_call_timeout_and_a_replaced_folder() {
    let w = world();
    w.mkdir("~/other");
    w.add_fixture("f", "--allow-read ~/project --allow-read ~/other -- --tasks");
    for key in ["idle_timeout_secs 1", "call_timeout_secs 2"] {
        w.run(&format!("config set gateway.servers.f.{key}")).ok();
    }
    let mut holder = Holder::connect(&w, LEGACY);
    let id = holder.start("f__job", gated(&w, "late"));
    let pid = holder.client.pid_of("f");
    sleep(Duration::from_secs(3));
    std::fs::rename(w.path("~/other"), w.path("~/old")).unwrap();
    w.mkdir("~/other");
    assert_eq!(holder.client.pid_of("f"), pid);
    w.write(GATE, "");
    holder.wait_for(&id, "completed");

    // The result outlasts the process.
    assert_ne!(holder.client.pid_of("f"), pid);
    assert!(text(&holder.end(&id, "completed")).contains("late"));
}

#[test]
fn hiding_a_tool_or_revoking_its_addon_ends_its_tasks_and_their_results() {
    for command in
        ["config set gateway.servers.f.tools.deny job", "addon disable f", "addon revoke f"]
    {
        let w = world();
        w.add_fixture("f", "--allow-read ~/project -- --tasks");
        let mut holder = Holder::connect(&w, LEGACY);
        let done = holder.start("f__job", json!({ "text": "kept" }));
        assert!(text(&holder.end(&done, "completed")).contains("kept"));
        let open = holder.start("f__job", gated(&w, "open"));
        holder.client.start_request(1, "tasks/result", json!({ "taskId": open }));
        w.run(command).ok();
        assert!(is_error(&holder.client.receive()));
        for id in [done, open] {
            let answer = holder.about("tasks/result", &id);
            assert!(text(&answer).contains("the task is withdrawn"), "{answer}");
        }
    }
}

#[test]
fn a_modern_client_listens_to_a_task_and_takes_it_up_on_a_new_connection() {
    let w = world();
    w.add_fixture("f", "--allow-read ~/project -- --tasks --modern");
    let mut first = Holder::connect(&w, MODERN);
    let id = first.start("f__job", gated(&w, "resumed"));
    first.client.close();

    let mut second = Holder::connect(&w, MODERN);
    let unknown = json!(format!("{}9", id.as_str().unwrap()));
    assert_eq!(second.about("tasks/get", &unknown)["error"]["code"], -32602);
    second.wait_for(&id, "working");
    let listen = json!({ "notifications": { "taskIds": [id, "other"] } });
    second.client.start_request("l", "subscriptions/listen", listen);
    let agreed = second.client.notified("subscriptions/acknowledged");
    assert_eq!(agreed["notifications"]["taskIds"], json!([id]));
    w.write(GATE, "");
    eventually("the result", || text(&second.client.notified("tasks")).contains("resumed"));

    second.client.greet(MODERN, json!({}));
    assert_eq!(second.about("tasks/get", &id)["error"]["code"], -32021);
}

#[test]
fn over_http_a_task_and_its_questions_are_its_own_clients() {
    let w = world();
    w.add_fixture("f", "--allow-read ~/project -- --tasks");
    let gateway = Listening::start(&w, "--no-auth");
    let session = || gateway.connect(&gateway.session("", json!({ "elicitation": { "url": {} } })));
    let mut clients = [session(), session()];
    let ids = clients.each_mut().map(|client| {
        let arguments = json!({ "text": "t", "ask": sign_in() });
        let params = json!({ "name": "f__job", "arguments": arguments, "task": {} });
        client.post(&request(1, "tools/call", params));
        client.message()["result"]["task"]["taskId"].take()
    });
    let [owner, other] = &mut clients;
    for method in ["tasks/get", "tasks/result", "tasks/cancel"] {
        other.post(&request(2, method, json!({ "taskId": ids[0] })));
        assert_eq!(other.message()["error"]["code"], -32602);
    }
    other.post(&request(3, "tasks/list", json!({})));
    let listed = other.message()["result"]["tasks"].take();
    assert!(listed[0]["taskId"] == ids[1] && listed[1].is_null(), "{listed}");

    owner.post(&request(4, "tasks/result", json!({ "taskId": ids[0] })));
    assert_eq!(owner.message()["params"]["_meta"][RELATED]["taskId"], ids[0]);
}

#[test]
fn an_addon_sees_only_the_tasks_that_the_client_runs_for_its_own_questions() {
    let w = world();
    w.add_fixture("f", "-- --tasks");
    w.add_fixture("g", "-- --tasks");
    let mut client = Client::start(w.stockade("serve"));
    let tasks = json!({ "list": {}, "requests": { "elicitation": { "create": {} } } });
    client.greet(LEGACY, json!({ "elicitation": {}, "tasks": tasks }));
    // Returns what the addon got, once the client has given this result if it was asked.
    let mut send = |tool: &str, method: &str, params: Value, result: Value| {
        client.start_call("c", tool, json!({ "method": method, "params": params }));
        let mut message = client.receive();
        if message["method"] == method {
            assert_eq!(message["params"]["task"], params["task"]);
            client.send(json!({ "id": message["id"], "result": result }).to_string());
            message = client.receive();
        }
        serde_json::from_str::<Value>(text(&message)).unwrap()
    };
    let task = json!({ "taskId": "mine", "status": "working" });
    let question = json!({ "message": "Name?", "task": { "ttl": 1000 } });
    send("f__send", "elicitation/create", question, json!({ "task": task }));

    let (about, list) = (json!({ "taskId": "mine" }), json!({ "tasks": [task] }));
    assert_eq!(send("f__send", "tasks/get", about.clone(), task.clone())["result"], task);
    assert_eq!(send("g__send", "tasks/result", about, json!({}))["error"]["code"], -32602);
    assert_eq!(send("f__send", "tasks/list", json!({}), list.clone())["result"], list);
    assert_eq!(send("g__send", "tasks/list", json!({}), list)["result"]["tasks"], json!([]));
}

#[test]
fn a_remote_addons_task_completes() {
    let far = world();
    far.add_fixture("f", "-- --tasks --modern");
    let server = Listening::start(&far, "--only f --no-auth");
    let w = world();
    w.run(&format!("addon add http://{}/mcp --name r -y", server.address)).ok();
    for revision in [LEGACY, MODERN] {
        let mut holder = Holder::connect(&w, revision);
        let id = holder.start("r__job", json!({ "text": "from afar" }));
        assert!(text(&holder.end(&id, "completed")).contains("from afar"));
    }
}

#[test]
fn a_crash_fails_the_open_tasks_and_says_why() {
    each_pair(|w, revision| {
        let mut holder = Holder::connect(w, revision);
        let id = holder.start("f__job", gated(w, "t"));
        holder.wait_for_jobs(r#"["working"]"#);
        stockade_testkit::terminate(holder.client.pid_of("f"));
        let end = holder.end(&id, if holder.is_modern { "completed" } else { "failed" });
        assert!(is_error(&end) && text(&end).contains("stockade: addon `f`"), "{end}");
    });
}

#[test]
fn a_tool_that_claims_tasks_which_its_addon_lacks_still_gives_one() {
    each_pair(|w, revision| {
        let execution = json!({ "taskSupport": "optional" });
        let tool =
            json!({ "name": "t", "inputSchema": { "type": "object" }, "execution": execution });
        let result = json!({ "content": [{ "type": "text", "text": "at once" }] });
        let offer = json!({ "tools": [tool], "results": { "t": result } });
        let file = w.write("~/project/offer.json", &offer.to_string());
        w.add_fixture("g", &format!("--allow-read ~/project -- --offer={}", file.display()));
        let mut holder = Holder::connect(w, revision);
        let id = holder.start("g__t", json!({}));
        assert_eq!(text(&holder.end(&id, "completed")), "at once");
    });
}
