//! A gateway with one addon, `m`, whose processes are played by the test.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_launch::{Denials, UserContext};
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::translate::request_for_modern;
use stockade_policy::config::Config;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_redact::Redactor;
use tempfile::TempDir;
use tokio::runtime::{Builder, LocalOptions};
use tokio::sync::{mpsc, oneshot};

use crate::backend::addon::{Addon, Freshness, Launcher, Log, Process, Started, Starting};
use crate::client::Caller;
use crate::dispatch::receive;
use crate::gateway::Gateway;
use crate::session::Transport;
use crate::setup::{ConsoleTools, Setup, Source};
use crate::wire::{Reader, Writer};

/// A secret that the addon was given, and that no client may see.
pub(super) const SECRET: &str = "hunter2-of-the-addon";

/// The clock jumps to the next timer whenever every task waits.
pub(super) fn on_paused_clock<T>(test: impl Future<Output = T>) -> T {
    let mut builder = Builder::new_current_thread();
    builder.enable_time().start_paused(true);
    builder.build_local(LocalOptions::default()).unwrap().block_on(test)
}

pub(super) struct Rig {
    pub(super) gateway: Rc<Gateway>,
    caller: Rc<Caller>,
    client_era: Era,
    unread: VecDeque<String>,
    processes: mpsc::UnboundedReceiver<FakeProcess>,
    _home: TempDir,
}

impl Rig {
    /// `keys` are further keys of the addon's entry. The client can answer any question.
    pub(super) fn new(client_era: Era, keys: &str) -> Self {
        let home = TempDir::new().unwrap();
        let config = format!(
            "[gateway]\nenabled = true\n[[gateway.servers]]\nname = 'm'\ncommand = '/bin/sh'\n\
             {keys}\n[gateway.servers.capabilities]\nread = []\n"
        );
        let rules = Rules { config: Config::parse(config.as_bytes()).unwrap(), ..Rules::default() };
        let setup = Setup {
            find_missing: |_, _| None,
            user: UserContext::new(home.path(), home.path().into(), BTreeMap::new()).unwrap(),
            source: Source::Trial(Box::new(rules), Box::<Provenance>::default()),
            only: None,
            searches: false,
            console: &NoConsole,
            warn: |_| {},
        };
        let (launcher, processes) = mpsc::unbounded_channel();
        let gateway = Gateway::open(setup, Transport::Command, FakeLauncher(launcher));
        let caller = gateway.shared.clients.connect_sole();
        if client_era == Era::Legacy {
            caller.client.revision.set(Some(Revision::NEWEST_LEGACY));
            Rc::make_mut(&mut caller.client.profile.borrow_mut()).capabilities = all_capabilities();
        }
        Self { gateway, caller, client_era, unread: VecDeque::new(), processes, _home: home }
    }

    /// Sends a message as the client.
    pub(super) fn send(&self, message: &Value) {
        let mut line = message.to_string();
        let is_request = message.get("id").is_some() && message.get("method").is_some();
        if self.client_era == Era::Modern && is_request {
            line = request_for_modern(&line, &all_capabilities(), None);
        }
        receive(&self.gateway, &self.caller, Ok(line.as_bytes()));
    }

    /// Calls the addon's tool `t`. The argument `n` repeats the id.
    pub(super) fn call(&self, id: u64) {
        let params = json!({ "name": "m__t", "arguments": { "n": id } });
        self.send(&json!({ "id": id, "method": "tools/call", "params": params }));
    }

    /// The next line that reaches the client.
    pub(super) async fn next_line(&mut self) -> String {
        if self.unread.is_empty() {
            self.caller.outbox.filled().await;
            let lines = String::from_utf8(self.caller.outbox.take()).unwrap();
            self.unread.extend(lines.lines().map(str::to_owned));
        }
        self.unread.pop_front().unwrap()
    }

    pub(super) async fn next_message(&mut self) -> Value {
        serde_json::from_str(&self.next_line().await).unwrap()
    }

    /// The text of the next message, which must be a tool's failure.
    pub(super) async fn next_failure(&mut self) -> String {
        let result = &self.next_message().await["result"];
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// Waits for the gateway to start a process.
    pub(super) async fn next_process(&mut self) -> FakeProcess {
        self.processes.recv().await.unwrap()
    }

    pub(super) fn has_started_a_process(&self) -> bool {
        !self.processes.is_empty()
    }

    /// Waits for a process, and takes it through its start.
    pub(super) async fn started_process(&mut self, era: Era) -> FakeProcess {
        let mut process = self.next_process().await;
        process.start(era).await;
        process
    }
}

fn all_capabilities() -> Value {
    json!({ "roots": {}, "sampling": {}, "elicitation": { "form": {}, "url": {} } })
}

/// The addon's end of a connection. Dropping it is a crash.
pub(super) struct FakeProcess {
    input: Reader,
    output: Writer,
    /// The gateway's side closes when the gateway has ended the process.
    life: oneshot::Sender<()>,
}

impl FakeProcess {
    /// The next message from the gateway. `None` once the gateway has closed the input.
    pub(super) async fn try_next(&mut self) -> Option<Value> {
        loop {
            if let Some(line) = self.input.lines.next_line() {
                return Some(serde_json::from_slice(line.unwrap()).unwrap());
            }
            if !self.input.fill().await {
                return None;
            }
        }
    }

    /// The next message from the gateway, which must have this method.
    pub(super) async fn expect(&mut self, method: &str) -> Value {
        let message = self.try_next().await.unwrap();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub(super) async fn write(&mut self, line: &[u8]) {
        self.output.write_all(&[line, b"\n"].concat()).await.unwrap();
    }

    pub(super) async fn say(&mut self, message: Value) {
        self.write(message.to_string().as_bytes()).await;
    }

    pub(super) async fn answer(&mut self, request: &Value, result: Value) {
        self.say(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).await;
    }

    /// Answers the handshake and the listing. The addon has a tool `t`, a prompt `p` and resources.
    pub(super) async fn start(&mut self, era: Era) {
        let capabilities = json!({ "tools": {}, "prompts": {}, "resources": {} });
        loop {
            let request = self.try_next().await.unwrap();
            let result = match (request["method"].as_str().unwrap(), era) {
                ("server/discover", Era::Legacy) => {
                    self.say(json!({ "id": request["id"], "error": { "code": -32601 } })).await;
                    continue;
                }
                ("notifications/initialized", Era::Legacy) => continue,
                ("server/discover", Era::Modern) => {
                    json!({ "supportedVersions": ["2026-07-28"], "capabilities": capabilities })
                }
                ("initialize", Era::Legacy) => {
                    json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities })
                }
                ("tools/list", _) => json!({ "tools": [{ "name": "t" }] }),
                ("prompts/list", _) => {
                    return self.answer(&request, json!({ "prompts": [{ "name": "p" }] })).await;
                }
                _ => panic!("unexpected while starting: {request}"),
            };
            self.answer(&request, result).await;
        }
    }

    /// Waits until the gateway has ended the process.
    pub(super) async fn ended(&mut self) {
        self.life.closed().await;
    }
}

struct FakeLauncher(mpsc::UnboundedSender<FakeProcess>);

impl Launcher for FakeLauncher {
    fn start<'a>(&'a self, _: &'a Rc<Addon>) -> Starting<'a> {
        let (addons_input, input) = Reader::in_memory(usize::MAX);
        let (output, addons_output) = Reader::in_memory(usize::MAX);
        let (life, dropped) = oneshot::channel();
        let _ = self.0.send(FakeProcess { input: addons_input, output: addons_output, life });

        let mut redactor = Redactor::default();
        redactor.add_known(SECRET);
        let process = Process::spawn_task(async move {
            let _ = dropped.await;
        });
        let log = Log::new(None, redactor);
        let denials = Denials::default();
        let freshness = Freshness::default();
        let started = Started {
            input,
            output,
            log,
            report: None,
            denials,
            traffic: Default::default(),
            stderr: None,
            freshness,
            surroundings: Default::default(),
            process,
        };
        Box::pin(async move { Ok(started) })
    }
}

struct NoConsole;

impl ConsoleTools for NoConsole {
    fn tools(&self) -> Vec<Value> {
        Vec::new()
    }

    fn call(&self, _: &UserContext, _: &Rules, _: &str, _: &str) -> Result<Value, Value> {
        Err(Value::Null)
    }

    fn describe(&self, _: &UserContext, _: &Rules) -> Result<Value, stockade_launch::Error> {
        Ok(Value::Null)
    }
}
