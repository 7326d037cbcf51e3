//! The step of a decision in which `tools.ask` and the flow rule have their say.

use std::rc::Rc;

use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_types::ExtensionKind;

use super::route::Route;
use super::waited::Waited;
use crate::approval::{Question, Reason, is_allowed_for_session};
use crate::catalog::Catalog;
use crate::client::Caller;
use crate::flow::{self, Blocked, LazyPlaces, Verdict};
use crate::shared::Shared;
use crate::table::Definition;

/// What a person has to be asked before the request goes ahead. Fails if the flow rule blocks it.
pub(super) fn question_for(
    shared: &Shared,
    catalog: &Catalog,
    caller: &Caller,
    route: &Route,
    request: &Request<'_>,
    places: &LazyPlaces,
    waited: &Waited,
) -> Result<Option<Question>, Box<Blocked>> {
    let mut reasons = Vec::new();
    if let Some(reason) = route.tool().and_then(|tool| catalog.ask_lists.reason_for(tool)) {
        reasons.push(reason);
    }
    let callee = route.callee(&request.method);
    if let Some(callee) = &callee {
        match flow::judge(shared, &catalog.rules, caller, callee, request, places) {
            Some(Verdict::Block(blocked)) => return Err(blocked),
            Some(Verdict::Ask { story }) => reasons.push(Reason::Flow { story }),
            None => {}
        }
    }
    let Some(tool) = route.tool().or(callee.map(|callee| callee.definition())) else {
        return Ok(None);
    };
    Ok(open_question(route, tool, reasons, caller, request, waited))
}

/// `None` if a person has allowed the call for each of these reasons, by itself or for the session.
fn open_question(
    route: &Route,
    tool: &Rc<Definition>,
    mut reasons: Vec<Reason>,
    caller: &Caller,
    request: &Request<'_>,
    waited: &Waited,
) -> Option<Question> {
    reasons.retain(|reason| {
        !waited.approved.covers(tool, reason)
            && !is_allowed_for_session(&caller.client.session, tool, reason)
    });
    if reasons.is_empty() {
        return None;
    }
    let kind = match route {
        Route::Plugin(..) => ExtensionKind::Plugin,
        Route::Addon(_) | Route::Console(_) => ExtensionKind::Addon,
    };
    let arguments = match route.tool() {
        Some(_) => request.arguments().to_owned(),
        // A resource's address, or a prompt's name, is part of what is sent.
        None => Object::edited(request.params.json, |params| params.remove("_meta")),
    };
    Some(Question { kind, tool: Rc::clone(tool), arguments, reasons })
}
