//! A thread that runs one kind of query, so that a slow query holds up no other kind.

use std::rc::Rc;
use std::sync::mpsc;
use std::{io, thread};

use serde::Serialize;
use stockade_diagnostics::{Hint, with_causes};
use stockade_ops::addons::mask_text;
use stockade_ops::{Error, Ops, Reporter};
use tokio::sync::oneshot;

type Job<State> = Box<dyn FnOnce(Result<&Ops, &Error>, &mut State) + Send>;

/// `State` is what the queries keep from one time to the next.
pub(crate) struct Worker<State> {
    jobs: mpsc::Sender<Job<State>>,
}

impl<State: Default + 'static> Worker<State> {
    pub(crate) fn start(name: &str) -> io::Result<Self> {
        let (jobs, waiting) = mpsc::channel::<Job<State>>();
        thread::Builder::new().name(name.to_owned()).spawn(move || {
            // `Ops` cannot be sent to another thread, so each has its own.
            let ops = Ops::detect(Rc::new(Silent));
            let mut state = State::default();
            for job in waiting {
                job(ops.as_ref(), &mut state);
            }
        })?;
        Ok(Self { jobs })
    }

    /// Runs the query once those before it have ended.
    pub(crate) async fn run(
        &self,
        query: impl FnOnce(&Ops, &mut State) -> Result<String, Error> + Send + 'static,
    ) -> Result<String, Failure> {
        let (reply, answer) = oneshot::channel();
        let job: Job<State> = Box::new(move |ops, state| {
            // The client may have left while this waited for its turn.
            if reply.is_closed() {
                return;
            }
            let _ = reply.send(match ops {
                Ok(ops) => query(ops, state).map_err(|error| Failure::of(&error)),
                Err(error) => Err(Failure::of(error)),
            });
        });
        // If the thread has ended, the job is dropped, and its reply with it.
        let _ = self.jobs.send(job);
        answer.await.unwrap_or_else(|_| {
            let hint = Some("start `stockade ui` again".to_owned());
            Err(Failure { error: "a part of the server has ended".to_owned(), hint })
        })
    }
}

/// Why a query has no answer.
#[derive(Serialize)]
pub(crate) struct Failure {
    error: String,
    hint: Option<String>,
}

impl Failure {
    /// An error about the config can quote a part of it.
    fn of(error: &Error) -> Self {
        Self { error: mask_text(&with_causes(error)), hint: error.hint().as_deref().map(mask_text) }
    }
}

/// The page shows what went wrong. The terminal would get the same warning every few seconds.
struct Silent;

impl Reporter for Silent {
    fn step(&self, _: &str) {}

    fn end_step(&self) {}

    fn warn(&self, _: &str) {}

    fn failed(&self, _: &Error) {}

    fn gateway_warnings(&self) -> fn(&str) {
        |_| {}
    }
}
