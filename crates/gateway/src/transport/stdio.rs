//! The gateway on standard input and output.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::fs::{FileType, fcntl_getfl, fcntl_setfl, fstat};
use tokio::sync::Notify;
use tokio::task::spawn_local;
use tokio::time::timeout;

use crate::client::Client;
use crate::gateway::Gateway;
use crate::pipe::{Reader, Writer};
use crate::{Error, Setup};

/// How long open calls get to finish once input has ended, as it does early in a shell pipeline.
const LAST_CALLS: Duration = Duration::from_secs(5);

/// Serves until input ends, the client stops reading, or a signal asks for the end.
pub fn serve_stdio(setup: Setup) -> Result<(), Error> {
    let (stdin, stdout) = (rustix::stdio::stdin(), rustix::stdio::stdout());
    let flags = [stdin, stdout].map(|descriptor| (descriptor, fcntl_getfl(descriptor)));
    let served = crate::runtime()?.block_on(async {
        let gateway = Gateway::open(setup)?;
        gateway.start_session();
        if io::stdin().is_terminal() {
            (gateway.shared.warn)(
                "waiting for an MCP client; to look around, try `stockade tools`",
            );
        }
        serve(gateway, stdin, stdout).await.map_err(Error::Io)
    });
    let copier = served?;
    copier.map(JoinHandle::join);
    // The shell may share these descriptors, and expects them to block.
    for (descriptor, flags) in flags {
        let _ = flags.and_then(|flags| fcntl_setfl(descriptor, flags));
    }
    Ok(())
}

/// Returns the thread that is still copying output, if one was needed.
async fn serve(
    gateway: Rc<Gateway>,
    stdin: BorrowedFd<'_>,
    stdout: BorrowedFd<'_>,
) -> io::Result<Option<JoinHandle<()>>> {
    let limit = gateway.shared.message_limit();
    let reader = Reader::new(pollable_input(stdin.try_clone_to_owned()?)?, limit)?;
    let (output, copier) = pollable_output(stdout.try_clone_to_owned()?)?;
    let writer = Writer::new(output)?;
    let (client, done) = (gateway.sole_client(), Rc::new(Notify::new()));

    // Separate tasks, so that a message wakes only the one that it concerns.
    spawn_until(&done, crate::asked_to_end()?);
    let watcher = Rc::clone(&gateway);
    spawn_until(&done, async move { watcher.keep_watch().await });
    let to = Rc::clone(&client);
    spawn_until(&done, async move { writer.drain(&to.outbox).await });
    let reading = spawn_until(&done, read_all(Rc::clone(&gateway), Rc::clone(&client), reader));

    done.notified().await;
    reading.abort();
    client.peer.abandon(None);
    gateway.shut_down().await;
    tokio::select! {
        () = client.outbox.drained_to(0) => {}
        _ = timeout(Duration::from_secs(1), done.notified()) => {}
    }
    Ok(copier)
}

fn spawn_until(
    done: &Rc<Notify>,
    work: impl Future<Output = ()> + 'static,
) -> tokio::task::JoinHandle<()> {
    let done = Rc::clone(done);
    spawn_local(async move {
        work.await;
        done.notify_one();
    })
}

async fn read_all(gateway: Rc<Gateway>, client: Rc<Client>, mut reader: Reader) {
    loop {
        let is_open = reader.fill().await;
        let mut rules_are_fresh = false;
        while let Some(line) = reader.lines.next_line() {
            if !std::mem::replace(&mut rules_are_fresh, true) {
                gateway.follow_rules();
            }
            gateway.receive(&client, line);
        }
        if !is_open {
            let _ = timeout(LAST_CALLS, client.settled()).await;
            return client.outbox.drained_to(0).await;
        }
        client.outbox.drained_to(gateway.shared.message_limit()).await;
    }
}

fn is_pollable(descriptor: impl AsFd) -> io::Result<bool> {
    Ok(matches!(
        FileType::from_raw_mode(fstat(descriptor)?.st_mode),
        FileType::Fifo | FileType::Socket
    ))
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
    let copy = move || drop(io::copy(&mut reader, &mut File::from(output)));
    Ok((writer.into(), Some(thread::Builder::new().spawn(copy)?)))
}
