//! The console's tools, as the gateway offers them to an agent.

use serde_json::{Map, Value, json};
use stockade_console::protocol::{MAX_WAIT_SECS, Request};
use stockade_console::{Client, Code, Error, socket_path};
use stockade_diagnostics::explain;
use stockade_gateway::ConsoleTools;
use stockade_launch::UserContext;
use stockade_policy::rules::Rules;

use super::oracle_list;
use crate::oracles::{Filter, OracleInfo, catalog};

pub(crate) struct LockedTools;

pub(super) fn client(user: &UserContext, rules: &Rules) -> Client {
    Client { socket: socket_path(user, &rules.config.console) }
}

/// A refusal as the agent gets it.
pub fn refusal_for_agent(error: &Error) -> Value {
    match error {
        Error::Refused(code) => refusal(code.label(), code.retry(), &code.to_string()),
        _ => refusal(
            "E_NO_CONSOLE",
            "ask_user",
            "no console answers; the user starts one with `stockade console`",
        ),
    }
}

fn refusal(code: &str, retry: &str, message: &str) -> Value {
    json!({ "status": "refused", "code": code, "retry": retry, "message": message })
}

fn bad_request(message: &str) -> Value {
    refusal(Code::BadRequest.label(), Code::BadRequest.retry(), message)
}

fn schema_mismatch(mistake: serde_json::Error) -> Value {
    bad_request(&format!("the arguments do not fit the schema: {mistake}"))
}

fn parse_filter(arguments: &str) -> Result<Filter, Value> {
    let oracle_list::Arguments { media_type, words } =
        serde_json::from_str(arguments).map_err(schema_mismatch)?;
    Filter::new(media_type.as_deref(), &words.unwrap_or_default())
        .map_err(|error| bad_request(&explain(&error)))
}

fn parse_request(tool: &str, arguments: &str) -> serde_json::Result<Request> {
    let mut fields: Map<String, Value> = serde_json::from_str(arguments)?;
    fields.insert("method".into(), tool.trim_start_matches("locked_").into());
    serde_json::from_value(fields.into())
}

fn tool(verb: &str, description: &str, properties: &Value, required: &[&str]) -> Value {
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    json!({ "name": format!("locked_{verb}"), "description": description, "inputSchema": schema })
}

impl ConsoleTools for LockedTools {
    fn tools(&self) -> Vec<Value> {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let nothing = &json!({});
        let handle = &json!({ "handle": text("From locked_run") });
        let oracles = &json!({
            "media_type": text("The file's media type or extension, such as application/pdf or xlsx"),
            "words": text("Words that an oracle must all have, such as \"hidden sheet\""),
        });
        let plan = &json!({
            "source": text("From locked_sources"),
            "key": text("The file's path inside the source, exactly as the user gave it. Sources cannot be listed"),
            "handle": text("In place of source and key, to ask more about the same file"),
            "oracles": { "type": "array", "items": text("From locked_oracles"), "minItems": 1 },
            "intent": text("Why you ask, for the human. At most 200 bytes"),
            "inputs": {
                "type": "object",
                "additionalProperties": { "type": "string" },
                "description": "Binds each input to a placeholder, as in {\"pdf.contains.needle\": \"${email}\"}. \
                    The human types its value, which you never see. A placeholder's name has only a-z, 0-9 and _. \
                    A literal is refused",
            },
        });
        let run = &json!({
            "plan_id": text("From locked_plan"),
            "wait_secs": { "type": "integer", "minimum": 0, "maximum": MAX_WAIT_SECS },
        });
        vec![
            tool(
                "status",
                "Checks that the console of locked files is running. Gives its limits, and your plans and handles.",
                nothing,
                &[],
            ),
            tool(
                "sources",
                "Lists the folders of locked files, which you may ask yes/no questions about and may not read.",
                nothing,
                &[],
            ),
            tool(
                "oracles",
                "Lists the yes/no questions that can be asked about a locked file, with what 1 and 0 mean. \
                There are over 200, so filter them. With media_type it also gives first_sweep: \
                the oracles to plan first, which fit one handle's budget.",
                oracles,
                &[],
            ),
            tool(
                "plan",
                "Asks a human to approve questions about one locked file. Then call locked_run. \
                A file has a small budget of answers, so ask only what you need.",
                plan,
                &["oracles"],
            ),
            tool(
                "run",
                "Waits for a plan's approval and returns its answers; while the status is pending or running, \
                call it again. A null result is no answer, and is not a 0.",
                run,
                &["plan_id"],
            ),
            tool(
                "answers",
                "Repeats every answer given under a handle, at no cost.",
                handle,
                &["handle"],
            ),
            tool(
                "release",
                "Ends a handle, and has the console drop its copy of the file.",
                handle,
                &["handle"],
            ),
        ]
    }

    fn call(
        &self,
        user: &UserContext,
        rules: &Rules,
        tool: &str,
        arguments: &str,
    ) -> Result<Value, Value> {
        let console = client(user, rules);
        let reply = if tool == "locked_oracles" {
            oracle_list::list(&console, &parse_filter(arguments)?)
        } else {
            let request = parse_request(tool, arguments).map_err(schema_mismatch)?;
            console.request(&request).map(|reply| json!(reply))
        };
        reply.map_err(|error| refusal_for_agent(&error))
    }

    fn describe(&self, user: &UserContext, rules: &Rules) -> Result<Value, stockade_launch::Error> {
        let mut all = catalog(user).list()?;
        all.retain(|(manifest, origin)| origin.check_rules(rules, manifest).is_ok());
        let all = all.into_iter().map(|(manifest, origin)| OracleInfo::new(user, manifest, origin));
        Ok(all.map(|oracle| oracle.to_json()).collect())
    }
}
