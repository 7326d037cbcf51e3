//! The console's tools, as the gateway offers them to an agent.

use serde_json::{Value, json};
use stockade_console::protocol::{Identity, LONGEST_WAIT_SECS, Request};
use stockade_console::{Client, Code, Error, socket_path};
use stockade_gateway::Oracles;
use stockade_launch::UserContext;
use stockade_launch::oracle::{Catalog, Origin, enforcement};
use stockade_manifest::oracle::OracleManifest;
use stockade_policy::rules::Rules;

pub(crate) struct Locked;

pub(crate) fn catalog(user: &UserContext) -> Catalog {
    Catalog::new(&user.store, stockade_oracles::manifests())
}

pub(crate) fn client(user: &UserContext, rules: &Rules) -> Client {
    Client { socket: socket_path(user, &rules.config.console) }
}

/// An oracle in a JSON report.
pub(crate) fn report(user: &UserContext, manifest: &OracleManifest, origin: &Origin) -> Value {
    let (mut report, identity) = (json!(manifest), Identity::of(manifest, origin));
    (report["marketplace"], report["official"]) =
        (identity.marketplace.into(), identity.official.into());
    report["enforcement"] = json!(enforcement(user, manifest));
    report
}

/// A refusal as the agent gets it.
pub(crate) fn refusal(error: &Error) -> Value {
    let (code, retry, message) = match error {
        Error::Refused(code) => (code.label(), code.retry(), code.to_string()),
        _ => (
            "E_NO_CONSOLE",
            "ask_user",
            "no console answers; the user starts one with `stockade console`".into(),
        ),
    };
    json!({ "status": "refused", "code": code, "retry": retry, "message": message })
}

fn tool(verb: &str, description: &str, properties: &Value, required: &[&str]) -> Value {
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    json!({ "name": format!("locked_{verb}"), "description": description, "inputSchema": schema })
}

impl Oracles for Locked {
    fn tools(&self) -> Vec<Value> {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let (nothing, handle) = (&json!({}), &json!({ "handle": text("From locked_run") }));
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
                    The human types its value, which you never see. A literal is refused",
            },
        });
        let run = &json!({
            "plan_id": text("From locked_plan"),
            "wait_secs": { "type": "integer", "minimum": 0, "maximum": LONGEST_WAIT_SECS },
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
                "Lists the yes/no questions that can be asked about a locked file, with what 1 and 0 mean.",
                nothing,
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
        let request =
            serde_json::from_str::<serde_json::Map<_, _>>(arguments).and_then(|mut fields| {
                fields.insert("method".into(), tool.trim_start_matches("locked_").into());
                serde_json::from_value::<Request>(fields.into())
            });
        let request = request.map_err(|mistake| {
            let mut refusal = refusal(&Code::BadRequest.into());
            refusal["message"] = format!("the arguments do not fit the schema: {mistake}").into();
            refusal
        })?;
        client(user, rules)
            .request(&request)
            .map(|reply| json!(reply))
            .map_err(|error| refusal(&error))
    }

    fn describe(&self, user: &UserContext, rules: &Rules) -> Result<Value, stockade_launch::Error> {
        let mut all = catalog(user).list()?;
        all.retain(|(manifest, origin)| rules.check_oracle(manifest, origin.is_official()).is_ok());
        Ok(all.iter().map(|(manifest, origin)| report(user, manifest, origin)).collect())
    }
}
