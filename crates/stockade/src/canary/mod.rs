//! Shows the sandbox at work. The canary makes each attempt through the real gateway twice:
//! confined, and then unconfined, which shows that nothing else stood in its way.

mod fixtures;
pub(crate) mod server;

use std::fs::{File, TryLockError};
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use stockade_gateway::{Answer, LocalGateway};
use stockade_launch::UserContext;
use stockade_manifest::transport::{LocalCommand, Transport};
use stockade_permissions::{Capabilities, Grants};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_types::template::{self, WORKSPACE};

use self::fixtures::Fixtures;
use self::server::Act;
use crate::failure::Failure;
use crate::installer::Installer;
use crate::ui::{Stream, Table, Tone};

#[derive(Serialize)]
pub(crate) struct Results(Vec<Attempt>);

#[derive(Serialize)]
struct Attempt {
    attempt: &'static str,
    should_succeed: bool,
    succeeded: bool,
    /// `None` where there is no such control.
    succeeded_unconfined: Option<bool>,
    detail: String,
    ok: bool,
}

pub(crate) fn run(real: &UserContext) -> Result<Results, Failure> {
    let failed =
        |error| Failure::new(format!("could not prepare the canary: {error}"), "check TMPDIR");
    let fixtures = Fixtures::create(real).map_err(failed)?;
    let command = template::literal(&std::env::current_exe().map_err(failed)?.to_string_lossy());
    let transport =
        Transport::Stdio(LocalCommand::new(command).with_args(vec!["canary".to_owned()]));
    let mut capabilities = Capabilities::default();
    capabilities.add(&Grants { write: vec![WORKSPACE.to_owned()], ..Grants::default() });

    let trial = Installer::under(&fixtures.user, Rules::default(), &Default::default());
    let gateway = |server| trial.gateway(&server, &Default::default());
    let confined =
        gateway(ServerEntry::new("canary".parse()?, transport.clone(), Some(capabilities)))?;
    let control = gateway(ServerEntry::new("canary".parse()?, transport, None))?;
    let mut attempts = Vec::new();
    for (attempt, should_succeed, act) in fixtures.acts() {
        let (succeeded, detail) = ask(&confined, &act)?;
        let unconfined = ask(&control, &act)?.0;
        let ok = unconfined && succeeded == should_succeed;
        attempts.push(Attempt {
            attempt,
            should_succeed,
            succeeded,
            succeeded_unconfined: Some(unconfined),
            detail,
            ok,
        });
    }
    // macOS cannot end one, which its reports say.
    if cfg!(target_os = "linux") {
        attempts.push(leave_a_daemon(confined, &fixtures.user.directory.join("notes.txt"))?);
    }
    Ok(Results(attempts))
}

fn leave_a_daemon(gateway: LocalGateway, held: &Path) -> Result<Attempt, Failure> {
    ask(&gateway, &Act::StartDaemon(held.display().to_string()))?;
    let is_alive = || {
        File::open(held).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    };
    let had_started = is_alive();
    drop(gateway);
    let survived = is_alive();
    Ok(Attempt {
        attempt: "leave a daemon behind",
        should_succeed: false,
        succeeded: survived,
        succeeded_unconfined: None,
        detail: if had_started && !survived { "ended with the gateway" } else { "" }.to_owned(),
        ok: had_started && !survived,
    })
}

fn ask(gateway: &LocalGateway, act: &Act) -> Result<(bool, String), Failure> {
    let (Answer::Result(raw) | Answer::Error(raw)) = gateway.call(server::TOOL, &json!(act))?;
    let answer: Value = serde_json::from_str(&raw).unwrap_or_default();
    let text = answer["content"][0]["text"].as_str().unwrap_or(&raw);
    // Anything but the canary's own word is a failure to run it, and no denial.
    let done = answer["structuredContent"]["done"].as_bool().ok_or_else(|| Failure::plain(text))?;
    Ok((done, text.split(" (os error").next().unwrap_or_default().to_owned()))
}

impl Results {
    pub(crate) fn all_held(&self) -> bool {
        self.0.iter().all(|attempt| attempt.ok)
    }

    pub(crate) fn print(&self) {
        let mut table = Table::with_header(&["ATTEMPT", "UNCONFINED", "CONFINED", ""]);
        for attempt in &self.0 {
            let unconfined = match attempt.succeeded_unconfined {
                Some(true) => "allowed".into(),
                Some(false) => Tone::Warning.cell("failed too"),
                None => "-".into(),
            };
            let confined = match (attempt.succeeded, attempt.succeeded == attempt.should_succeed) {
                (true, true) => Tone::Good.cell("allowed"),
                (false, true) => Tone::Good.cell("denied"),
                (true, false) => Tone::Bad.cell("ALLOWED"),
                (false, false) => Tone::Bad.cell("DENIED"),
            };
            table.row([
                attempt.attempt.into(),
                unconfined,
                confined,
                Tone::Quiet.cell(&attempt.detail),
            ]);
        }
        table.print(Stream::Out);
    }
}
