//! `prompts/get` and `completion/complete`.

use std::rc::Rc;

use serde_json::json;
use stockade_diagnostics::text;
use stockade_json::Object;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, message};

use crate::addon::{Addon, Purpose};
use crate::client::Client;
use crate::gateway::Gateway;
use crate::request::Request;

const NO_COMPLETIONS: &str = r#"{"completion":{"values":[]}}"#;

impl Gateway {
    /// Its owner, and its own name as JSON. The error is for the client.
    fn prompt(&self, name: &str) -> Result<(Rc<Addon>, Era, String), String> {
        let (all, shown) = (self.serving("prompts"), text::shorten(name, 200));
        let found = all.iter().find_map(|(addon, served)| {
            Some((Rc::clone(addon), served.era, served.prompts.route(name)?.raw_name.clone()))
        });
        found.ok_or_else(|| {
            match all.iter().find_map(|(_, served)| served.prompts.why_held(name)) {
                Some(why) => format!("stockade: `{shown}` {why}"),
                None => format!("Unknown prompt: {shown}"),
            }
        })
    }

    pub(crate) fn get_prompt(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let raw = request.params.name;
        match self.prompt(&raw.and_then(message::string).unwrap_or_default()) {
            Ok((addon, era, own)) => {
                let purpose = Purpose { uri_prefix: self.uri_prefix(&addon), ..Purpose::default() };
                self.forward((&addon, era), client, request, raw.map(|raw| (raw, &*own)), purpose);
            }
            Err(why) => client.error(request.id, code::INVALID_PARAMS, &why),
        }
    }

    pub(crate) fn complete(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let able = self.serving("completions");
        if able.is_empty() {
            return request.is_unknown_to(client);
        }
        let raw = request.params.reference.unwrap_or("{}");
        let reference = Object::parse(raw).unwrap_or_default();
        let (key, found) = match (
            reference.string("type").as_deref(),
            reference.string("name"),
            reference.string("uri"),
        ) {
            (Some("ref/prompt"), Some(name), _) => ("name", self.prompt(&name)),
            (Some("ref/resource"), _, Some(uri)) => {
                let owner = self
                    .owner_of(&uri)
                    .map(|owner| (owner.addon, owner.era, json!(owner.uri).to_string()));
                (
                    "uri",
                    owner.ok_or_else(|| format!("Unknown template: {}", text::shorten(&uri, 200))),
                )
            }
            _ => ("", Err("`ref` must name a prompt or a resource".to_owned())),
        };
        match found {
            Ok((addon, era, own)) if able.iter().any(|(other, _)| Rc::ptr_eq(other, &addon)) => {
                let own = Object::edited(raw, |reference| reference.set(key, own));
                self.forward((&addon, era), client, request, Some((raw, &own)), Purpose::default());
            }
            Ok(_) => client.result(request.id, NO_COMPLETIONS),
            Err(why) => client.error(request.id, code::INVALID_PARAMS, &why),
        }
    }
}
