//! A legacy client's request to a modern addon. What that wants to know becomes real requests, and
//! the call is made again with the answers.

use std::rc::Rc;

use stockade_json::Object;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, translate};

use super::Exchange;
use crate::addon::{Addon, Purpose};
use crate::client::{Client, error_json};
use crate::peer::Reply;

const MOST_ROUNDS: usize = 16;

pub(super) fn call(
    addon: &Rc<Addon>,
    client: &Rc<Client>,
    id: &str,
    line: String,
    purpose: Purpose,
) {
    // Now, so that calls reach the addon in their order.
    let (first, addon) =
        (Exchange::start((addon, Era::Modern), client, &line, purpose.clone()), Rc::clone(addon));
    client.answer_later(id, |client, id| async move {
        let reply = rounds(first, (&addon, &client), &line, &purpose).await;
        let reply =
            reply.map(|result| translate::result_for_legacy(&result, purpose.has_bare_output));
        client.respond(&id, reply.as_deref().map_err(String::as_str));
    });
}

async fn rounds(
    mut exchange: Exchange,
    (addon, client): (&Rc<Addon>, &Client),
    line: &str,
    purpose: &Purpose,
) -> Reply {
    for _ in 0..MOST_ROUNDS {
        let result = exchange.reply(client).await?;
        if !translate::is_interim(&result) {
            return Ok(result);
        }
        let (interim, mut answers) =
            (Object::parse(&result).unwrap_or_default(), Object::default());
        for (key, wanted) in interim
            .get("inputRequests")
            .and_then(|json| Object::parse(json).ok())
            .unwrap_or_default()
            .members()
        {
            let wanted = Object::parse(wanted).unwrap_or_default();
            let method = wanted.string("method").unwrap_or_default();
            answers.set(key, client.ask(&method, wanted.get("params").unwrap_or("{}")).await?);
        }
        let again = translate::with_params(line, |params| {
            interim
                .get("inputRequests")
                .into_iter()
                .for_each(|_| params.set("inputResponses", &answers));
            interim
                .get("requestState")
                .into_iter()
                .for_each(|state| params.set("requestState", state));
        });
        exchange = Exchange::start((addon, Era::Modern), client, &again, purpose.clone());
    }
    Err(error_json(
        code::GATEWAY_FAILED,
        &addon.failure(&format!("was still asking after {MOST_ROUNDS} rounds")),
    ))
}
