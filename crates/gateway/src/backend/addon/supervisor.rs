//! One run of an addon's process, from its start to its end.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use stockade_launch::RENEW_AFTER;
use stockade_manifest::transport::Transport;
use stockade_mcp::message;
use stockade_mcp::revision::Era;
use stockade_policy::offer::Offer;
use tokio::sync::{Notify, oneshot};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::handshake::Failure;
use super::link::Link;
use super::log::Log;
use super::offer::era_of;
use super::process::{self, Started};
use super::{Addon, Call, Stop, remote};
use crate::outbox::Outbox;
use crate::peer::Reply;
use crate::pipe::{Reader, Writer};
use crate::request::Request;

/// How long an addon that let a call time out has to show that it is alive.
const PING_PATIENCE: Duration = Duration::from_secs(10);
/// Spaces out the listings of an addon that keeps announcing changes.
const LISTING_PAUSE: Duration = Duration::from_millis(100);

/// How long after a modern addon has ended its notifications they are asked for again.
const LISTENING_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Session<'a> {
    pub(super) addon: &'a Rc<Addon>,
    pub(super) log: &'a Log,
    pub(super) redacts: bool,
    pub(super) outbox: Rc<Outbox>,
    /// The gateway's own requests, by id.
    pub(super) asked: RefCell<HashMap<u64, oneshot::Sender<Reply>>>,
    /// The tasks that put the addon's requests to a client, by its raw ids.
    pub(super) questions: RefCell<Vec<(String, AbortHandle)>>,
    pub(super) is_probing: Cell<bool>,
    pub(super) lists_changed: Notify,
    pub(super) listening_ended: Notify,
    call_timed_out: Notify,
}

enum Ending {
    Idle,
    Retired,
    Exited,
    /// Continues a sentence that starts with the addon's name.
    Failed(String),
}

pub(super) async fn run(addon: &Rc<Addon>) {
    let began = Instant::now();
    let started_by = began + addon.deadlines.get().start;
    let started = match addon.server.transport {
        Transport::Stdio(_) => process::start(addon).await,
        Transport::Http(_) => remote::start(addon),
    };
    let Started { stdin, stdout, log, report, denials, process } = match started {
        Ok(started) => started,
        Err(why) => return crash(addon, addon.take_calls(), &format!("could not start: {why}")),
    };
    addon.denials.replace(denials);
    let launch =
        json!({ "addon": addon.name(), "version": addon.server.version, "enforcement": report });
    addon.shared.record("launch", &launch);
    let (outbox, asked, questions, is_probing, lists_changed, listening_ended, call_timed_out) =
        Default::default();
    let redacts = addon.shared.rules.borrow().masks_addon(&addon.server);
    let session = Session {
        addon,
        log: &log,
        redacts,
        outbox,
        asked,
        questions,
        is_probing,
        lists_changed,
        listening_ended,
        call_timed_out,
    };
    let pipes = Reader::new(stdout.into(), addon.shared.message_limit())
        .and_then(|reader| Ok((reader, Writer::new(stdin.into())?)));
    // Its output stays open until it has ended, so that a last write does not kill it.
    let (ending, _output) = match pipes {
        Ok((mut reader, writer)) => {
            (session.serve(&mut reader, writer, started_by).await, Some(reader))
        }
        Err(error) => (Ending::Failed(format!("could not start: {error}")), None),
    };

    session.withdraw_questions(None);
    if session.is_probing.get() && matches!(ending, Ending::Exited) {
        // Its calls stay, for a process that is not probed.
        addon.shuns_probes.set(true);
        return drop(process.stop(Stop::AtOnce).await);
    }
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
    let since = calls.iter().map(|call| call.arrived).min().unwrap_or(began);
    crash(addon, calls, &addon.explained(cause + &ended.last_words(), since));
}

fn crash(addon: &Addon, calls: Vec<Call>, cause: &str) {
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
            let bare = match timeout_at(started_by, self.handshake()).await {
                Ok(Ok(bare)) => bare,
                Ok(Err(Failure::Unsettled)) => return Ending::Exited,
                Ok(Err(Failure::Because(why))) => {
                    return Ending::Failed(format!("could not start: {why}"));
                }
                Err(_) => return Ending::Failed(self.too_slow_to_start()),
            };
            let link = match self.open(&bare).await {
                Ok(link) => link,
                Err(why) => return Ending::Failed(why),
            };
            tokio::select! {
                biased;
                ending = self.keep_time() => ending,
                ending = self.follow_lists(&bare) => ending,
                ending = self.keep_listening(&link) => ending,
                ending = self.notice_hangs(link.era) => ending,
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

    /// Checks what it offers now, and only then sends it the calls that have waited.
    async fn open(&self, bare: &Offer) -> Result<Rc<Link>, String> {
        let (addon, (subscribed, listening)) = (self.addon, Default::default());
        let (outbox, capabilities) = (Rc::clone(&self.outbox), bare.capabilities.clone());
        let link = Rc::new(Link { outbox, era: era_of(bare), capabilities, subscribed, listening });
        // First, so that no change falls between the two.
        addon.subscribe(&link);
        match (timeout(addon.deadlines.get().start, self.list_all(bare)).await, addon.known()) {
            (Ok(Ok(live)), _) => addon.adopt(live),
            // The record stands.
            (_, Some(recorded)) if recorded.era == link.era => {}
            (Ok(Err(why)), _) => return Err(format!("could not start: {why}")),
            (Err(_), _) => return Err(self.too_slow_to_start()),
        }
        let served = addon.known();
        let is_outdated = |call: &Call| {
            let still_stands = |request: Request<'_>| {
                let (served, name) =
                    (served.as_ref()?, request.params.name.and_then(message::string));
                let table =
                    if request.method == "prompts/get" { &served.prompts } else { &*served.tools };
                name.map_or(Some(()), |name| table.by_own_name(&name).map(drop))
            };
            call.caller.0.era != link.era
                || Request::with(&String::from_utf8_lossy(&call.unsent), still_stands)
                    .flatten()
                    .is_none()
        };
        let withholds = served.as_ref().and_then(|served| served.withholds.as_deref());
        addon.fail(
            addon.abandon_calls(is_outdated, ""),
            withholds.unwrap_or("has changed what it offers; list it again"),
        );

        addon.ready.replace(Some(Rc::clone(&link)));
        addon.follow_level();
        let now = Instant::now();
        for call in addon.calls.borrow_mut().values_mut() {
            self.outbox.push(|out| out.extend(std::mem::take(&mut call.unsent)));
            // The start had its own deadline.
            call.deadline = now + addon.deadlines.get().call;
        }
        addon.unsent_bytes.set(0);
        addon.last_used.set(now);
        Ok(link)
    }

    /// The reply is not masked.
    pub(super) async fn ask(&self, era: Era, method: &str, params: &Value) -> Reply {
        let (id, (tell, reply)) =
            (self.addon.send(&self.outbox, era, method, params), oneshot::channel());
        self.asked.borrow_mut().retain(|_, waiting| !waiting.is_closed());
        self.asked.borrow_mut().insert(id, tell);
        reply.await.map_err(|error| error.to_string())?
    }

    /// Lists again whenever the addon says that a list has changed.
    async fn follow_lists(&self, bare: &Offer) -> Ending {
        loop {
            self.lists_changed.notified().await;
            if let Ok(Ok(live)) =
                timeout(self.addon.deadlines.get().start, self.list_all(bare)).await
            {
                self.addon.adopt(live);
            }
            sleep(LISTING_PAUSE).await;
        }
    }

    async fn keep_listening(&self, link: &Link) -> Ending {
        loop {
            self.listening_ended.notified().await;
            sleep(LISTENING_PAUSE).await;
            self.addon.subscribe(link);
            self.lists_changed.notify_one();
        }
    }

    /// One timer serves every call: a later call's deadline is never before the next wake-up.
    async fn keep_time(&self) -> Ending {
        let Self { addon, .. } = self;
        let has_certificate = addon.server.secrets.iter().any(|secret| secret.host.is_some());
        let renew_at = has_certificate.then(|| SystemTime::now() + RENEW_AFTER);
        loop {
            let now = Instant::now();
            let late = addon.abandon_calls(|call| call.deadline <= now, "timed out");
            if !late.is_empty() {
                let seconds = addon.deadlines.get().call.as_secs();
                let why = format!("did not answer within {seconds} s (`call_timeout_secs`)");
                let why = addon.explained(why, late[0].arrived);
                addon.fail(late, &why);
                self.call_timed_out.notify_one();
            }
            let mut idle_at = addon.last_used.get() + addon.deadlines.get().idle;
            if renew_at.is_some_and(|at| at <= SystemTime::now()) && addon.calls.borrow().is_empty()
            {
                return Ending::Idle;
            } else if addon.is_wanted() {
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
    async fn notice_hangs(&self, era: Era) -> Ending {
        loop {
            self.call_timed_out.notified().await;
            let method = if era == Era::Legacy { "ping" } else { "server/discover" };
            let patience = self.addon.deadlines.get().call.min(PING_PATIENCE);
            if timeout(patience, self.ask(era, method, &json!({}))).await.is_err() {
                return Ending::Failed("stopped answering, and was ended".to_owned());
            }
        }
    }
}
