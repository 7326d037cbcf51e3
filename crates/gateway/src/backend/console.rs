//! The `locked_*` tools, which lead to a console.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use stockade_launch::UserContext;
use stockade_mcp::tool::Tool;
use stockade_policy::rules::Rules;
use stockade_store::Outcome;

use crate::client::Client;
use crate::plugin::hooks::After;
use crate::request::Request;
use crate::shared::Shared;
use crate::table::{Route, ToolTable};

pub(crate) const OWNER: &str = "locked";

/// What the gateway needs to know of oracles.
pub trait Oracles: Sync {
    fn tools(&self) -> Vec<Value>;
    /// It may block. The error is a result too, for the model to read.
    fn call(
        &self,
        user: &UserContext,
        rules: &Rules,
        tool: &str,
        arguments: &str,
    ) -> Result<Value, Value>;
    /// For the capabilities document.
    fn describe(&self, user: &UserContext, rules: &Rules) -> Result<Value, String>;
}

pub(crate) fn table(shared: &Shared) -> Rc<ToolTable> {
    let tool = |definition| Tool::new(serde_json::value::to_raw_value(&definition).ok()?);
    Rc::new(ToolTable::built_in(
        OWNER,
        shared.oracles.tools().into_iter().filter_map(tool).collect(),
        |route| shared.hides(route),
    ))
}

pub(crate) fn call(
    shared: &Rc<Shared>,
    client: &Rc<Client>,
    request: Request<'_>,
    route: &Route,
    after: Option<After>,
) {
    let (user, rules, oracles) =
        (Arc::clone(&shared.user), Arc::clone(&shared.rules.borrow()), shared.oracles);
    let (name, arguments, started) =
        (route.full_name.clone(), request.arguments().to_owned(), Instant::now());
    let (shared, tool, (sender, answer)) =
        (Rc::clone(shared), Arc::clone(&route.tool), tokio::sync::oneshot::channel());
    // Not in the runtime's pool, which a gateway that is stopping would have to wait for.
    let _ = std::thread::Builder::new()
        .spawn(move || sender.send(oracles.call(&user, &rules, &name, &arguments)));
    client.answer_later(request.id, |client, id| async move {
        let (outcome, content) = match answer.await {
            Ok(Ok(content)) => (Outcome::Ok, content),
            Ok(Err(content)) => (Outcome::Error, content),
            Err(_) => (Outcome::Error, json!({ "message": "stockade: could not start a thread" })),
        };
        let text = json!({ "type": "text", "text": content.to_string() });
        let result = json!({ "content": [text], "structuredContent": content, "isError": outcome != Outcome::Ok }).to_string();
        client.result(&id, &result);
        shared.record_call(&tool, outcome, result.len(), started.elapsed(), false);
        after.into_iter().for_each(|after| after.notify(outcome, &result, started.elapsed()));
    });
}
