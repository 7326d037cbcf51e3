//! A client's requests about its tasks. The gateway answers them itself, from what it has followed.

use std::rc::Rc;

use serde_json::{Value, json};
use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, task};

use crate::client::{Caller, ClientTask};
use crate::gateway::Gateway;

/// A `subscriptions/listen` may name this many tasks.
const MAX_LISTENED_TASKS: usize = 1024;

/// What a client is told of tasks in the gateway's capabilities, where some addon has them.
pub(super) fn advertise(capabilities: &mut Value, era: Era) {
    match era {
        Era::Legacy => {
            let requests = json!({ "tools": { "call": {} } });
            capabilities["tasks"] = json!({ "list": {}, "cancel": {}, "requests": requests });
        }
        Era::Modern => task::declare(capabilities),
    }
}

pub(super) fn list(gateway: &Gateway, caller: &Caller, request: &Request<'_>) {
    if !are_offered(gateway, caller.era) {
        return caller.send_method_not_found(request.id);
    }
    if request.params.all().string("cursor").is_some() {
        let message = "`cursor` is not one that was given: all tasks are on one page";
        return caller.send_error(request.id, code::INVALID_PARAMS, message);
    }
    let tasks = gateway.pipeline.tasks.all_of(caller);
    let tasks: Vec<_> = tasks.iter().map(|task| task.summary().to_string()).collect();
    caller.send_result(request.id, &format!(r#"{{"tasks":[{}]}}"#, tasks.join(",")));
}

/// Answers `tasks/get`, `tasks/result`, `tasks/update` or `tasks/cancel`.
pub(super) fn answer(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let gateway = Rc::clone(gateway);
    let (method, params) = (request.method.to_string(), request.params.json.to_owned());
    caller.answer_later(request.id, async move |caller| {
        let params = Object::parse(&params).unwrap_or_default();
        reply_to(&gateway, caller, &method, &params).await.unwrap_or_else(|error| error)
    });
}

async fn reply_to(
    gateway: &Gateway,
    caller: &Caller,
    method: &str,
    params: &Object<'_>,
) -> Result<Reply<'static>, Reply<'static>> {
    let task = find(gateway, caller, &params.string("taskId").unwrap_or_default()).await?;
    match method {
        "tasks/update" => {
            task.take_answers(&params.object("inputResponses"));
            return Ok(Reply::result("{}"));
        }
        "tasks/cancel" => return Ok(cancel(gateway, &task)),
        "tasks/result" => task.wait_for_end(&caller.outbox).await,
        _ => task.refresh().await,
    }
    // The rules may have changed during the wait.
    gateway.extensions.follow_rules();
    gateway.pipeline.tasks.find(caller, &task.id).transpose()?;
    Ok(match task.end().as_deref() {
        Some(end) if method == "tasks/result" => related_to(&task, &end.reply),
        _ => Reply::result(task.in_full().to_string()),
    })
}

async fn find(
    gateway: &Gateway,
    caller: &Caller,
    id: &str,
) -> Result<Rc<ClientTask>, Reply<'static>> {
    let found = gateway.pipeline.tasks.find(caller, id);
    if found.is_none() && !are_offered(gateway, caller.era) {
        return Err(Reply::error(code::METHOD_NOT_FOUND, "Method not found"));
    }
    check_declared(caller)?;
    if let Some(found) = found {
        return found;
    }

    let not_found = || Reply::error(code::INVALID_PARAMS, "Task not found");
    let task = gateway.pipeline.resume_task(caller, id).ok_or_else(not_found)?;
    while !task.is_followed.get() {
        if let Some(refusal) = task.end().map(|end| end.reply.clone()) {
            gateway.pipeline.tasks.forget(&task);
            return Err(if matches!(refusal, Reply::Error(_)) { refusal } else { not_found() });
        }
        task.next_change().await;
    }
    Ok(task)
}

fn cancel(gateway: &Gateway, task: &Rc<ClientTask>) -> Reply<'static> {
    let ended_as = task.end().map(|end| end.status.label());
    gateway.pipeline.tasks.cancel(task);
    match (task.era, ended_as) {
        (Era::Modern, _) => Reply::result("{}"),
        (Era::Legacy, None) => Reply::result(task.summary().to_string()),
        (Era::Legacy, Some(status)) => {
            let message = format!("Cannot cancel a task that has ended as {status}");
            Reply::error(code::INVALID_PARAMS, message)
        }
    }
}

fn related_to(task: &ClientTask, reply: &Reply<'static>) -> Reply<'static> {
    let Reply::Result(result) = reply else { return reply.clone() };
    Reply::result(Object::edited(result, |result| task::relate(result, Some(&task.id))))
}

/// The caller's tasks among those that a `subscriptions/listen` names.
pub(super) async fn to_listen_to(
    gateway: &Gateway,
    caller: &Caller,
    wanted: &Value,
) -> Result<Vec<Rc<ClientTask>>, Reply<'static>> {
    let mut tasks = Vec::new();
    let Some(ids) = wanted["taskIds"].as_array() else { return Ok(tasks) };
    check_declared(caller)?;
    for id in ids.iter().filter_map(Value::as_str).take(MAX_LISTENED_TASKS) {
        tasks.extend(find(gateway, caller, id).await);
    }
    Ok(tasks)
}

fn check_declared(caller: &Caller) -> Result<(), Reply<'static>> {
    if caller.era == Era::Modern && !task::is_declared(&caller.profile().capabilities) {
        return Err(Reply::Error(task::undeclared_error().into()));
    }
    Ok(())
}

fn are_offered(gateway: &Gateway, era: Era) -> bool {
    let catalog = gateway.extensions.catalog_for(era);
    catalog.addons.iter().filter_map(|addon| addon.served()).any(|served| served.has_tasks())
}
