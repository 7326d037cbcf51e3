//! Sends a request on to an addon. Where the two speak different eras, the gateway stands in as a
//! client of the addon's era, so that nothing below here has to translate.

mod to_legacy;
mod to_modern;

use std::collections::VecDeque;
use std::rc::Rc;

use serde_json::Value;
use stockade_mcp::message::{Body, Message};
use stockade_mcp::revision::Era;
use stockade_mcp::{code, translate, write};

pub(crate) use self::to_legacy::Parked;
use crate::addon::{Addon, Purpose};
use crate::client::{Client, error_json};
use crate::gateway::Gateway;
use crate::peer::Reply;
use crate::request::Request;

impl Gateway {
    /// `swap` is a slice of the request, and the addon's own word for it.
    pub(crate) fn forward(
        self: &Rc<Self>,
        (addon, era): (&Rc<Addon>, Era),
        client: &Rc<Client>,
        request: Request<'_>,
        swap: Option<(&str, &str)>,
        purpose: Purpose,
    ) {
        if (client.era, era) == (Era::Legacy, Era::Legacy) {
            return addon.call(client, request, swap, purpose);
        }
        let mut swapped = Vec::new();
        write::spliced(&mut swapped, request.text, &mut Vec::from_iter(swap));
        let swapped = String::from_utf8_lossy(swapped.trim_ascii_end());
        if era == Era::Legacy {
            return self.call_legacy(
                addon,
                client,
                request,
                &translate::request_for_legacy(&swapped),
                purpose,
            );
        }
        let line = for_modern(addon, client, &swapped);
        match client.era {
            Era::Legacy => to_modern::call(addon, client, request.id, line, purpose),
            Era::Modern => {
                Request::with(&line, |request| addon.call(client, request, None, purpose));
            }
        }
    }
}

fn for_modern(addon: &Addon, client: &Client, request: &str) -> String {
    let stated = client.stated();
    translate::request_for_modern(request, &addon.may_know(&stated.capabilities), stated.log_level)
}

/// A request of the gateway's own, on a client's behalf.
pub(crate) async fn ask(
    (addon, era): (&Rc<Addon>, Era),
    client: &Client,
    method: &str,
    params: &Value,
) -> Reply {
    let mut line = Vec::new();
    write::request(&mut line, 0, method, params);
    let line = String::from_utf8_lossy(line.trim_ascii_end());
    let line = if era == Era::Modern { for_modern(addon, client, &line).into() } else { line };
    Exchange::start((addon, era), client, &line, Purpose::default()).reply(client).await
}

/// One call by a stand-in. Dropping it cancels the call.
struct Exchange {
    addon: Rc<Addon>,
    stand_in: Rc<Client>,
    unread: VecDeque<String>,
}

impl Exchange {
    fn start(
        (addon, era): (&Rc<Addon>, Era),
        client: &Client,
        line: &str,
        purpose: Purpose,
    ) -> Self {
        let stand_in = client.stand_in(era);
        Request::with(line, |request| addon.call(&stand_in, request, None, purpose));
        Self { addon: Rc::clone(addon), stand_in, unread: VecDeque::new() }
    }

    /// `None` if the call has ended and nothing is left.
    async fn next_line(&mut self) -> Option<String> {
        if self.unread.is_empty() {
            self.unread.extend(
                String::from_utf8_lossy(&self.stand_in.next_lines().await?).lines().map(Into::into),
            );
        }
        self.unread.pop_front()
    }

    /// Whatever comes before the reply goes to `client` as it is.
    async fn reply(&mut self, client: &Client) -> Reply {
        while let Some(line) = self.next_line().await {
            match Message::parse(line.as_bytes()).map(|message| message.body) {
                Ok(Body::Response { outcome, .. }) => {
                    return outcome.map(Into::into).map_err(Into::into);
                }
                Ok(Body::Request { id, .. }) if client.era == Era::Modern => {
                    client.peer.replied(
                        id,
                        Err(error_json(code::METHOD_NOT_FOUND, "nobody can be asked now")),
                    );
                }
                _ => self.addon.pass_to(client, &line),
            }
        }
        Err(lost())
    }
}

fn lost() -> String {
    error_json(code::GATEWAY_FAILED, "stockade: the request could not be put in the addon's terms")
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if !self.stand_in.is_settled() {
            self.addon.cancel(|caller, _| std::ptr::eq(caller, &*self.stand_in));
        }
    }
}
