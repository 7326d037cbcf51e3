//! Polls one task of an addon until it ends, and then ends the task's call with the result.

use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use stockade_json::Object;
use stockade_mcp::code;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use stockade_mcp::task::{self, State, Status};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::questions::Questions;
use super::{AddonTask, read_state};
use crate::backend::addon::channel::Channel;
use crate::backend::addon::connection::Connection;
use crate::backend::addon::inbound;
use crate::call::masks;
use crate::call::questions::check_all;
use crate::failure::{AddonFailure, QuestionError};

const DEFAULT_POLL_INTERVAL_MS: u64 = 1000;
const MIN_POLL_INTERVAL_MS: u64 = 50;
const MAX_POLL_INTERVAL_MS: u64 = 60_000;
/// A task outlasts this many requests in a row that fail in a way that may pass.
const MAX_PASSING_FAILURES: u32 = 5;

pub(super) struct Follower {
    connection: Rc<Connection>,
    call_id: u64,
    task: Rc<AddonTask>,
    /// The open `tasks/result` to a legacy addon.
    fetch: Option<OpenRequest>,
    questions: Questions,
    failures: u32,
}

/// How a task ends its call.
enum End {
    /// This is not masked.
    Reply(Reply<'static>),
    Failure(AddonFailure),
}

enum Event {
    Polled(Reply<'static>),
    Fetched(Reply<'static>),
    Answered(String, Reply<'static>),
}

/// A request to the addon. Dropping it before its reply cancels it.
struct OpenRequest {
    channel: Rc<Channel>,
    id: u64,
    reply: oneshot::Receiver<Reply<'static>>,
}

impl OpenRequest {
    async fn reply(&mut self) -> Reply<'static> {
        (&mut self.reply).await.unwrap_or_else(|error| Reply::error(code::GATEWAY_FAILED, error))
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        if self.channel.pending.forget(self.id) {
            self.channel.cancel(self.id, None);
        }
    }
}

impl Follower {
    pub(super) fn new(connection: Rc<Connection>, call_id: u64, task: Rc<AddonTask>) -> Self {
        Self {
            connection,
            call_id,
            task,
            fetch: None,
            questions: Questions::default(),
            failures: 0,
        }
    }

    /// `state` is what the addon said when it made the task.
    pub(super) async fn run(mut self, mut state: State) {
        if state.status != Status::Working {
            self.task.poll_wanted.notify_one();
        }
        if let Some(clients_task) = self.task.caller.task.get() {
            clients_task.report(state.clone());
        }
        self.extend_deadline(&state);
        let end = loop {
            if let Err(end) = self.step(&mut state).await {
                break end;
            }
        };

        let addon = &self.connection.addon;
        match end {
            End::Reply(reply) => {
                inbound::take_answer(&self.connection, self.call_id, self.as_answer(reply));
            }
            End::Failure(failure) => {
                self.task.send(&self.connection.channel, "tasks/cancel", Object::default());
                addon.fail(Vec::from_iter(addon.take_answered(self.call_id)), &failure.into());
            }
        }
    }

    async fn step(&mut self, state: &mut State) -> Result<(), End> {
        // A legacy addon may keep its questions and its progress until the result is asked for.
        let is_awaited = self.task.caller.task.get().is_none_or(|task| task.is_awaited());
        if self.task.era == Era::Legacy
            && self.fetch.is_none()
            && (is_awaited || state.status.is_final())
        {
            self.fetch = Some(self.request("tasks/result", Object::default()));
        }

        match self.next_event(state).await {
            Event::Polled(Reply::Result(task)) => {
                *state = read_state(&self.connection, self.task.era, &task);
                // A result that cannot be fetched must not be asked for without end.
                if !state.status.is_final() {
                    self.failures = 0;
                }
                self.take_poll(state, &Object::parse(&task).unwrap_or_default())
            }
            Event::Fetched(result @ Reply::Result(_)) => Err(End::Reply(result)),
            Event::Polled(error) => {
                let may_pass = [code::GATEWAY_FAILED, code::HTTP_REFUSED, code::INTERNAL_ERROR];
                self.pause_or_end(error, &may_pass).await
            }
            // Only a request to a remote addon can fail on its way. Any other error is the task's own.
            Event::Fetched(error) if !self.connection.addon.entry.transport.is_remote() => {
                Err(End::Reply(error))
            }
            Event::Fetched(error) => {
                self.fetch = None;
                self.pause_or_end(error, &[code::GATEWAY_FAILED, code::HTTP_REFUSED]).await
            }
            Event::Answered(_, Reply::Error(_)) => Err(End::Failure(AddonFailure::TaskUnanswered)),
            Event::Answered(key, answer) => {
                match masks::checked_answer(&self.connection.addon.shared, answer) {
                    Reply::Result(answer) => self.send_answer(&key, &answer).await,
                    Reply::Error(_) => Err(End::Failure(AddonFailure::TaskAnswerWithheld)),
                }
            }
        }
    }

    async fn next_event(&mut self, state: &State) -> Event {
        let Self { connection, task, fetch, questions, .. } = self;
        let polled = async {
            wait_for_next_poll(task, state).await;
            request(&connection.channel, task, "tasks/get", Object::default()).reply().await
        };
        let fetched = async {
            match fetch {
                Some(fetch) => fetch.reply().await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            reply = fetched => Event::Fetched(reply),
            (key, answer) = questions.next_answer() => Event::Answered(key, answer),
            reply = polled => Event::Polled(reply),
        }
    }

    /// `task` is the addon's answer to a poll, which is not masked.
    fn take_poll(&mut self, state: &State, task: &Object<'_>) -> Result<(), End> {
        self.extend_deadline(state);
        if self.task.era == Era::Modern {
            self.put_questions(task).map_err(|why| End::Failure(why.into()))?;
        }
        if let Some(clients_task) = self.task.caller.task.get() {
            clients_task.report(state.clone());
        }

        let member = |key| task.get(key).filter(|raw| raw.starts_with('{')).map(str::to_owned);
        let reply = match (state.status, self.task.era) {
            (Status::Cancelled, _) => None,
            (Status::Completed | Status::Failed, Era::Modern) => {
                let error = member("error").map(|error| Reply::Error(error.into()));
                error.or(member("result").map(Reply::result))
            }
            _ => return Ok(()),
        };
        Err(End::Reply(reply.unwrap_or_else(|| {
            let why = state.details.string("statusMessage").unwrap_or("it gave no result".into());
            let status = state.status.label();
            Reply::error(code::INTERNAL_ERROR, format!("The task ended as {status}: {why}"))
        })))
    }

    fn put_questions(&mut self, task: &Object<'_>) -> Result<(), QuestionError> {
        let requests = task.unambiguous("inputRequests")?.filter(|raw| *raw != "null");
        let masked = self.connection.masked(requests.unwrap_or("{}")).into_owned();
        self.questions.put(&self.task.caller, &check_all(&self.connection.addon.entry, &masked)?)
    }

    async fn send_answer(&mut self, key: &str, answer: &str) -> Result<(), End> {
        loop {
            let mut params = Object::default();
            params.edit("inputResponses", |answers| answers.push(key, answer));
            match self.request("tasks/update", params).reply().await {
                Reply::Result(_) => break,
                error if error.error_code().is_some_and(code::is_stockades) => {
                    self.pause_or_end(error, &[code::GATEWAY_FAILED, code::HTTP_REFUSED]).await?;
                }
                Reply::Error(_) => {
                    self.questions.forget(key);
                    return Ok(());
                }
            }
        }
        self.task.poll_wanted.notify_one();
        Ok(())
    }

    /// Pauses after an error with one of these codes. Any other ends the call.
    async fn pause_or_end(&mut self, error: Reply<'static>, may_pass: &[i32]) -> Result<(), End> {
        self.failures += 1;
        let may_pass = error.error_code().is_some_and(|code| may_pass.contains(&code));
        if !may_pass || self.failures > MAX_PASSING_FAILURES {
            return Err(End::Reply(error));
        }
        sleep(Duration::from_secs(self.failures.into())).await;
        Ok(())
    }

    /// A task may take any time, but its addon has only a call's time to answer the next poll.
    fn extend_deadline(&self, state: &State) {
        let addon = &self.connection.addon;
        let deadline = Instant::now() + 2 * poll_interval(state) + addon.timeouts().call;
        if let Some(sent) = addon.calls.borrow_mut().get_mut(self.call_id) {
            sent.deadline = sent.deadline.max(deadline);
        }
        // Calls that wait for a restart would wait for this task too, which may take hours.
        addon.resume_held_calls();
    }

    fn request(&self, method: &str, params: Object<'_>) -> OpenRequest {
        request(&self.connection.channel, &self.task, method, params)
    }

    /// A task's result as the answer to its call.
    fn as_answer(&self, reply: Reply<'static>) -> Reply<'static> {
        let Reply::Result(result) = reply else { return reply };
        Reply::result(Object::edited(&result, |result| match self.task.era {
            Era::Legacy => task::relate(result, None),
            Era::Modern => result.set("resultType", json!("complete")),
        }))
    }
}

fn request(
    channel: &Rc<Channel>,
    task: &AddonTask,
    method: &str,
    params: Object<'_>,
) -> OpenRequest {
    let id = task.send(channel, method, params);
    OpenRequest { channel: Rc::clone(channel), id, reply: channel.pending.expect(id) }
}

fn poll_interval(state: &State) -> Duration {
    let asked_for = state.poll_interval_ms.unwrap_or(DEFAULT_POLL_INTERVAL_MS);
    Duration::from_millis(asked_for.clamp(MIN_POLL_INTERVAL_MS, MAX_POLL_INTERVAL_MS))
}

async fn wait_for_next_poll(task: &AddonTask, state: &State) {
    let interval = poll_interval(state);
    let Some(clients_task) = task.caller.task.get() else {
        let _ = tokio::time::timeout(interval, task.poll_wanted.notified()).await;
        return;
    };
    // A client that polls sets the pace, so that the addon is not asked twice as often.
    tokio::select! {
        () = sleep(interval + interval / 2) => {}
        () = task.poll_wanted.notified() => {}
        () = clients_task.poll_wanted.notified() => {}
    }
}
