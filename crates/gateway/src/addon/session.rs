//! One run of an addon's process, from its start to its end.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use stockade_mcp::revision::Revision;
use stockade_mcp::tool::{MOST_TOOLS, Page, Tool};
use stockade_mcp::write;
use stockade_policy::text;
use stockade_policy::wiring::Transport;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::log::Log;
use super::process::{self, Started};
use super::{Addon, Listing, Stop, remote};
use crate::outbox::Outbox;
use crate::pipe::{Reader, Writer};

/// How long an addon that let a call time out has to show that it is alive.
const PING_PATIENCE: Duration = Duration::from_secs(10);
/// Spaces out the listings of an addon that keeps announcing changes.
const LISTING_PAUSE: Duration = Duration::from_millis(100);

pub(super) type Reply = Result<String, String>;

pub(super) struct Session<'a> {
    pub(super) addon: &'a Addon,
    pub(super) log: &'a Log,
    pub(super) redacts: bool,
    pub(super) outbox: Rc<Outbox>,
    /// The gateway's own requests, by id.
    pub(super) asked: RefCell<HashMap<u64, oneshot::Sender<Reply>>>,
    pub(super) tools_changed: Notify,
    call_timed_out: Notify,
}

enum Ending {
    Idle,
    Retired,
    Exited,
    /// Continues a sentence that starts with the addon's name.
    Failed(String),
}

pub(super) async fn run(addon: &Addon) {
    let started_by = Instant::now() + addon.deadlines.get().start;
    let started = match addon.server.wiring.transport {
        Transport::Stdio => process::start(addon).await,
        Transport::Http => remote::start(addon),
    };
    let Started { stdin, stdout, log, report, process } = match started {
        Ok(started) => started,
        Err(why) => return crash(addon, addon.take_calls(), &format!("could not start: {why}")),
    };
    let launch =
        json!({ "addon": addon.name(), "version": addon.server.version, "enforcement": report });
    addon.shared.record("launch", &launch);
    let (outbox, asked, tools_changed, call_timed_out) = Default::default();
    let redacts = addon.shared.rules.borrow().redacts(&addon.server);
    let session =
        Session { addon, log: &log, redacts, outbox, asked, tools_changed, call_timed_out };
    let pipes = Reader::new(stdout.into(), addon.shared.message_limit())
        .and_then(|reader| Ok((reader, Writer::new(stdin.into())?)));
    // Its output stays open until it has ended, so that a last write does not kill it.
    let (ending, _output) = match pipes {
        Ok((mut reader, writer)) => {
            (session.serve(&mut reader, writer, started_by).await, Some(reader))
        }
        Err(error) => (Ending::Failed(format!("could not start: {error}")), None),
    };

    let had_started = addon.ready.borrow().is_some();
    let calls = addon.take_calls();
    let how = if matches!(ending, Ending::Failed(_)) { Stop::AtOnce } else { Stop::Gently };
    let ended = process.stop(addon.stop.get().unwrap_or(how)).await;
    let status = ended.exit.map(|exit| format!(" with {exit}")).unwrap_or_default();
    let cause = match ending {
        Ending::Idle | Ending::Retired => return,
        Ending::Exited if had_started => format!("stopped{status}"),
        Ending::Exited => format!("stopped{status} before it had started"),
        Ending::Failed(cause) => log.write("stockade", cause.as_bytes()).join(" "),
    };
    crash(addon, calls, &(cause + &ended.last_words()));
}

fn crash(addon: &Addon, calls: Vec<super::Call>, cause: &str) {
    addon.fail(calls, cause);
    addon.note_crash(cause);
}

impl Session<'_> {
    async fn serve(&self, reader: &mut Reader, writer: Writer, started_by: Instant) -> Ending {
        let write = async {
            writer.drain(&self.outbox).await;
            // It closed its input. Its output tells the rest, unless that stays open.
            sleep(Duration::from_secs(1)).await;
        };
        let work = async {
            let has_tools = match timeout_at(started_by, self.handshake()).await {
                Ok(Ok(has_tools)) => has_tools,
                Ok(Err(why)) => return Ending::Failed(format!("could not start: {why}")),
                Err(_) => return Ending::Failed(self.too_slow_to_start()),
            };
            tokio::select! {
                biased;
                ending = self.keep_time() => ending,
                ending = self.follow_tools(has_tools) => ending,
                ending = self.notice_hangs() => ending,
            }
        };
        let rest = async {
            tokio::select! {
                biased;
                () = self.addon.stop_asked.notified() => Ending::Retired,
                ending = work => ending,
            }
        };
        tokio::select! {
            biased;
            () = self.read_all(reader) => Ending::Exited,
            () = write => Ending::Exited,
            ending = rest => ending,
        }
    }

    fn too_slow_to_start(&self) -> String {
        let seconds = self.addon.deadlines.get().start.as_secs();
        format!("did not start within {seconds} s (`start_timeout_secs`)")
    }

    /// Returns whether the addon says that it has tools.
    async fn handshake(&self) -> Result<bool, String> {
        #[derive(Deserialize)]
        struct Welcome {
            #[serde(default)]
            capabilities: Value,
        }
        let hello = json!({
            "protocolVersion": Revision::NEWEST_LEGACY.date(),
            "capabilities": {},
            "clientInfo": { "name": "stockade", "version": env!("CARGO_PKG_VERSION") },
        });
        let welcome = self.ask("initialize", &hello).await?;
        let welcome: Welcome =
            serde_json::from_str(&welcome).map_err(|_| "its answer to `initialize` is not MCP")?;

        let addon = self.addon;
        let now = Instant::now();
        self.outbox.push(|out| {
            write::notification(out, "notifications/initialized", None);
            for call in addon.calls.borrow_mut().values_mut() {
                out.extend(std::mem::take(&mut call.unsent));
                // The start had its own deadline.
                call.deadline = now + addon.deadlines.get().call;
            }
        });
        addon.unsent_bytes.set(0);
        addon.ready.replace(Some(Rc::clone(&self.outbox)));
        addon.last_used.set(now);
        Ok(welcome.capabilities.get("tools").is_some())
    }

    async fn ask(&self, method: &str, params: &Value) -> Reply {
        let (id, (tell, reply)) = (self.addon.next_id(), oneshot::channel());
        self.asked.borrow_mut().retain(|_, waiting| !waiting.is_closed());
        self.asked.borrow_mut().insert(id, tell);
        self.outbox.push(|out| write::request(out, id, method, params));
        let reply = reply.await.map_err(|error| error.to_string())?;
        reply.map_err(|why| format!("`{method}` failed: {}", text::shorten(&why, 500)))
    }

    /// Lists the tools now, and again whenever the addon says that they changed.
    async fn follow_tools(&self, has_tools: bool) -> Ending {
        loop {
            let listed = timeout(self.addon.deadlines.get().start, self.list_tools()).await;
            let is_first = matches!(*self.addon.listing.borrow(), Listing::Wanted);
            match listed {
                Ok(Ok(tools)) => self.addon.adopt_tools(tools),
                Ok(Err(_)) if !has_tools && is_first => self.addon.adopt_tools(Vec::new()),
                Ok(Err(why)) if is_first => {
                    return Ending::Failed(format!("could not start: {why}"));
                }
                Err(_) if is_first => return Ending::Failed(self.too_slow_to_start()),
                // The recorded list stands.
                _ => {}
            }
            self.tools_changed.notified().await;
            sleep(LISTING_PAUSE).await;
        }
    }

    async fn list_tools(&self) -> Result<Vec<Tool>, String> {
        let (mut tools, mut params, mut bytes) = (Vec::new(), json!({}), 0);
        for _ in 0..MOST_TOOLS {
            let answer = self.ask("tools/list", &params).await?;
            let page: Page = serde_json::from_str(&answer)
                .map_err(|_| "its answer to `tools/list` is not a list of tools")?;
            tools.extend(page.tools.into_iter().filter_map(Tool::new));
            bytes += answer.len();
            match page.next_cursor.filter(|cursor| !cursor.is_empty()) {
                _ if tools.len() > MOST_TOOLS => break,
                _ if bytes > self.addon.shared.message_limit() => {
                    return Err("its tools take more than `gateway.max_message_size`".to_owned());
                }
                Some(cursor) if params["cursor"] != *cursor => params = json!({ "cursor": cursor }),
                Some(_) => return Err("its list of tools repeats a page".to_owned()),
                None => return Ok(tools),
            }
        }
        Err(format!("it lists more than the limit of {MOST_TOOLS} tools"))
    }

    /// One timer serves every call: a later call's deadline is never before the next wake-up.
    async fn keep_time(&self) -> Ending {
        let Self { addon, .. } = self;
        loop {
            let now = Instant::now();
            let late = addon.abandon_calls(|call| call.deadline <= now, "timed out");
            if !late.is_empty() {
                let seconds = addon.deadlines.get().call.as_secs();
                addon.fail(
                    late,
                    &format!("did not answer within {seconds} s (`call_timeout_secs`)"),
                );
                self.call_timed_out.notify_one();
            }
            let mut idle_at = addon.last_used.get() + addon.deadlines.get().idle;
            if addon.is_wanted() {
                idle_at = now + addon.deadlines.get().idle;
            } else if idle_at <= now {
                return Ending::Idle;
            }
            let next_call = addon.calls.borrow().values().map(|call| call.deadline).min();
            let wake_at =
                next_call.into_iter().fold(now + addon.deadlines.get().call, Instant::min);
            let _ = timeout_at(wake_at.min(idle_at), addon.retimed.notified()).await;
        }
    }

    /// A slow tool is no reason to restart an addon, but one that answers nothing is stuck.
    async fn notice_hangs(&self) -> Ending {
        loop {
            self.call_timed_out.notified().await;
            let patience = self.addon.deadlines.get().call.min(PING_PATIENCE);
            if timeout(patience, self.ask("ping", &json!({}))).await.is_err() {
                return Ending::Failed("stopped answering, and was ended".to_owned());
            }
        }
    }
}
