//! The gateway on standard input and output.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::fs::{FileType, fcntl_getfl, fcntl_setfl, fstat};
use rustix::stdio::{stdin, stdout};
use tokio::sync::Notify;
use tokio::task::{AbortHandle, spawn_local};

use super::runtime::{end_signal, runtime};
use crate::backend::addon::SystemLauncher;
use crate::client::Caller;
use crate::clock::timeout;
use crate::control;
use crate::dispatch::{keep_watch, receive};
use crate::error::Error;
use crate::gateway::Gateway;
use crate::session::Transport;
use crate::setup::Setup;
use crate::wire::{Reader, Writer};

/// How long open calls get to finish once input has ended, as it does early in a shell pipeline.
const LAST_CALLS_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the client gets to read the last answers.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);

/// Serves until input ends, the client stops reading, or a signal asks for the end. It then fails
/// if the rules could be read neither at the start nor at the end.
pub fn serve_stdio(setup: Setup) -> Result<(), Error> {
    let original_flags =
        [stdin(), stdout()].map(|descriptor| (descriptor, fcntl_getfl(descriptor)));
    let (output_copier, outcome) = runtime()?.block_on(async {
        let gateway = Gateway::open(setup, Transport::Stdio, SystemLauncher);
        control::start(&gateway);
        gateway.extensions.start_session();
        if io::stdin().is_terminal() {
            gateway.shared.warn("waiting for an MCP client; to look around, try `stockade tools`");
        }
        let began_well = gateway.extensions.check_rules().is_ok();
        let output_copier = serve(Rc::clone(&gateway)).await.map_err(Error::Io)?;
        let outcome = if began_well { Ok(()) } else { gateway.extensions.check_rules() };
        Ok::<_, Error>((output_copier, outcome))
    })?;
    if let Some(thread) = output_copier {
        let _ = thread.join();
    }
    // The shell may share these descriptors, and expects them to block.
    for (descriptor, flags) in original_flags {
        if let Ok(flags) = flags {
            let _ = fcntl_setfl(descriptor, flags);
        }
    }
    outcome
}

/// Returns the thread that is still copying output, if one was needed.
async fn serve(gateway: Rc<Gateway>) -> io::Result<Option<JoinHandle<()>>> {
    let input = pollable_input(stdin().try_clone_to_owned()?)?;
    let reader = Reader::of_pipe(input, gateway.shared.max_message_bytes())?;
    let (output, output_copier) = pollable_output(stdout().try_clone_to_owned()?)?;
    let writer = Writer::of_pipe(output)?;
    let caller = gateway.shared.clients.connect_sole();

    // Separate tasks, so that a message wakes only the task that it concerns.
    let one_ended = Rc::new(Notify::new());
    spawn_and_report(&one_ended, end_signal()?);
    let watched = Rc::clone(&gateway);
    spawn_and_report(&one_ended, async move { keep_watch(&watched).await });
    let outbox = Rc::clone(&caller.outbox);
    spawn_and_report(&one_ended, async move { writer.drain(&outbox).await });
    let reading = read_all(Rc::clone(&gateway), Rc::clone(&caller), reader);
    let reading = spawn_and_report(&one_ended, reading);
    one_ended.notified().await;

    reading.abort();
    caller.tasks.abort(None);
    gateway.extensions.shut_down().await;
    tokio::select! {
        () = caller.outbox.drained_to(0) => {}
        _ = timeout(LAST_OUTPUT_TIMEOUT, one_ended.notified()) => {}
    }
    Ok(output_copier)
}

/// Spawns a task that signals `ended` when its work is over.
fn spawn_and_report(ended: &Rc<Notify>, work: impl Future<Output = ()> + 'static) -> AbortHandle {
    let ended = Rc::clone(ended);
    let task = spawn_local(async move {
        work.await;
        ended.notify_one();
    });
    task.abort_handle()
}

async fn read_all(gateway: Rc<Gateway>, caller: Rc<Caller>, mut reader: Reader) {
    loop {
        let is_open = reader.fill().await;
        // The lines of one read arrived together, so one look at the rules serves them all.
        let mut has_followed_rules = false;
        while let Some(line) = reader.lines.next_line() {
            if !has_followed_rules {
                gateway.extensions.follow_rules();
                has_followed_rules = true;
            }
            receive(&gateway, &caller, line);
            reader.pace().await;
        }
        if !is_open {
            // An answer that came with the end of the input is still taken.
            tokio::task::yield_now().await;
            gateway.shared.approvals.close(&gateway.shared);
            let _ = timeout(LAST_CALLS_TIMEOUT, caller.all_answered()).await;
            return caller.outbox.drained_to(0).await;
        }
        caller.outbox.drained_to(gateway.shared.max_message_bytes()).await;
    }
}

fn is_pollable(descriptor: impl AsFd) -> io::Result<bool> {
    let file_type = FileType::from_raw_mode(fstat(descriptor)?.st_mode);
    Ok(matches!(file_type, FileType::Fifo | FileType::Socket))
}

/// A file cannot be polled and a terminal must stay blocking, so a thread copies for them.
fn pollable_input(input: OwnedFd) -> io::Result<OwnedFd> {
    if is_pollable(&input)? {
        return Ok(input);
    }
    let (reader, mut writer) = io::pipe()?;
    thread::Builder::new().spawn(move || io::copy(&mut File::from(input), &mut writer))?;
    Ok(reader.into())
}

fn pollable_output(output: OwnedFd) -> io::Result<(OwnedFd, Option<JoinHandle<()>>)> {
    if is_pollable(&output)? {
        return Ok((output, None));
    }
    let (mut reader, writer) = io::pipe()?;
    let copier = thread::Builder::new().spawn(move || {
        // A failure closes the pipe, which the gateway sees as a client that has stopped reading.
        let _ = io::copy(&mut reader, &mut File::from(output));
    })?;
    Ok((writer.into(), Some(copier)))
}
