//! The fixture's tasks. They are kept in a file in HOME, and so outlast the process.
//!
//! The tool `job` must be called as a task. It works until a file exists at `until`, asks the
//! elicitation `ask` if there is one, and then returns `text` with the answer, or fails with `error`.

use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::client::ask;
use crate::flags::is_modern;
use crate::message::{META, Outcome, error, notify, text};

static FILE_LOCK: Mutex<()> = Mutex::new(());

pub(crate) fn add_capability(capabilities: &mut Value) {
    if is_modern() {
        capabilities["extensions"] = json!({ format!("{META}tasks"): {} });
    } else {
        capabilities["tasks"] = json!({ "cancel": {}, "requests": { "tools": { "call": {} } } });
    }
}

/// `jobs` returns the status of each task. `send` sends its arguments to the client as a request.
pub(crate) fn definitions() -> Vec<Value> {
    let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
    let mut job = tool("job");
    if !is_modern() {
        job["execution"] = json!({ "taskSupport": "required" });
    }
    vec![job, tool("jobs"), tool("send")]
}

/// `None` for a request that has nothing to do with tasks.
pub(crate) fn outcome(method: &str, params: &Value) -> Option<Outcome> {
    let as_text = |value: Value| Ok(json!({ "content": [text(value)] }));
    match (method, params["name"].as_str()) {
        ("tools/call", Some("job")) => Some(start(params)),
        ("tools/call", Some("jobs")) => {
            Some(as_text(with_jobs(|jobs| jobs.iter().map(status).collect())))
        }
        ("tools/call", Some("send")) => Some(as_text(ask(params["arguments"].clone()))),
        _ if method.starts_with("tasks/") => Some(about_task(method, params)),
        _ => None,
    }
}

fn with_jobs<T>(work: impl FnOnce(&mut Vec<Value>) -> T) -> T {
    let _lock = FILE_LOCK.lock().unwrap();
    let file = env::var("HOME").unwrap() + "/jobs.json";
    let mut jobs = serde_json::from_slice(&fs::read(&file).unwrap_or_default()).unwrap_or_default();
    let outcome = work(&mut jobs);
    fs::write(&file, json!(jobs).to_string()).unwrap();
    outcome
}

fn check_declared(params: &Value) -> Result<(), Value> {
    let key = format!("{META}tasks");
    let declared = &params["_meta"][format!("{META}clientCapabilities")]["extensions"][&key];
    if is_modern() && declared.is_null() {
        let data = json!({ "requiredCapabilities": { "extensions": { key: {} } } });
        return Err(json!({ "code": -32021, "message": "needs tasks", "data": data }));
    }
    Ok(())
}

fn start(params: &Value) -> Outcome {
    check_declared(params)?;
    if params["task"].is_object() == is_modern() {
        return Err(error(-32601, "`task` is needed in 2025-11-25, and unknown later"));
    }
    let mut job = params["arguments"].clone();
    job["token"] = params["_meta"]["progressToken"].clone();
    let index = with_jobs(|jobs| {
        jobs.push(job.clone());
        jobs.len() - 1
    });
    let mut task = describe(index, &job);
    task["status"] = "working".into();
    if !is_modern() {
        return Ok(json!({ "task": task }));
    }
    task["resultType"] = "task".into();
    Ok(task)
}

fn status(job: &Value) -> &'static str {
    if job["cancelled"] == true {
        "cancelled"
    } else if job["until"].as_str().is_some_and(|path| fs::metadata(path).is_err()) {
        "working"
    } else if job["ask"].is_object() && job["answer"].is_null() {
        "input_required"
    } else if job["error"].is_object() {
        "failed"
    } else {
        "completed"
    }
}

fn describe(index: usize, job: &Value) -> Value {
    let unit = if is_modern() { "Ms" } else { "" };
    json!({
        "taskId": index.to_string(),
        "status": status(job),
        "statusMessage": format!("about {}", job["text"]),
        "createdAt": "2026-01-01T00:00:00Z",
        "lastUpdatedAt": "2026-01-01T00:00:00Z",
        format!("ttl{unit}"): 600_000,
        format!("pollInterval{unit}"): 50,
    })
}

fn result_of(job: &Value) -> Value {
    json!({ "content": [text(format!("{} {}", job["text"], job["answer"]["action"]))] })
}

fn about_task(method: &str, params: &Value) -> Outcome {
    check_declared(params)?;
    let index = params["taskId"].as_str().and_then(|id| id.parse::<usize>().ok());
    let index = index.filter(|index| with_jobs(|jobs| *index < jobs.len()));
    let index = index.ok_or(error(-32602, "no such task"))?;
    match method {
        "tasks/result" if !is_modern() => return wait_for_result(index),
        "tasks/cancel" => with_jobs(|jobs| jobs[index]["cancelled"] = true.into()),
        "tasks/update" => {
            with_jobs(|jobs| jobs[index]["answer"] = params["inputResponses"]["go"].clone());
        }
        _ => {}
    }
    let job = with_jobs(|jobs| jobs[index].clone());
    let mut task = describe(index, &job);
    match status(&job) {
        _ if !is_modern() => {}
        "completed" => task["result"] = result_of(&job),
        "failed" => task["error"] = job["error"].clone(),
        "input_required" => task["inputRequests"] = json!({ "go": job["ask"] }),
        _ => {}
    }
    Ok(task)
}

/// Like the official SDK, this keeps progress and questions until the result is asked for.
fn wait_for_result(index: usize) -> Outcome {
    let meta = json!({ format!("{META}related-task"): { "taskId": index.to_string() } });
    let token = with_jobs(|jobs| jobs[index]["token"].clone());
    if !token.is_null() {
        notify("progress", json!({ "progressToken": token, "progress": 1, "_meta": meta }));
    }
    loop {
        let job = with_jobs(|jobs| jobs[index].clone());
        match status(&job) {
            "working" => thread::sleep(Duration::from_millis(10)),
            "input_required" => {
                let mut question = job["ask"].clone();
                question["params"]["_meta"] = meta.clone();
                let answer = ask(question);
                let answer = answer.get("result").ok_or(answer["error"].clone())?;
                with_jobs(|jobs| jobs[index]["answer"] = answer.clone());
            }
            "completed" => {
                let mut result = result_of(&job);
                result["_meta"] = meta;
                return Ok(result);
            }
            "failed" => return Err(job["error"].clone()),
            _ => return Err(error(-32602, "cancelled")),
        }
    }
}
