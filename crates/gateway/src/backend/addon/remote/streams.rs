//! The stream that belongs to no request. A legacy server may offer one beside its posts, and the
//! transport of 2024-11-05 sends everything on it.

use std::time::Duration;

use stockade_http::{Url, is_within_origin};
use stockade_mcp::message::Request;
use tokio::time::sleep;

use super::answer::{Awaited, pass_on_unasked};
use super::endpoint::Endpoint;
use super::error::RemoteError;
use super::events::Stream;
use super::loss;
use crate::backend::addon::transcript::Source;
use crate::clock::timeout;

/// The pause doubles with each connection in a row that fails, up to this.
const MAX_PAUSE: Duration = Duration::from_secs(10);

/// Passes on what a legacy server sends unasked, for as long as the server offers that.
pub(super) async fn listen(endpoint: &Endpoint) {
    let session = &endpoint.session;
    let mut stream = Stream::new(endpoint, None);
    let mut was_offered = false;
    let mut pause = stream.retry_pause();
    while !session.is_lost.get() {
        match stream.connect().await {
            Ok(()) => {
                was_offered = true;
                while pass_on_next(endpoint, &mut stream).await {}
                pause = stream.retry_pause();
            }
            // A server that has no stream may refuse it with any status, 404 included.
            Err(error) if was_offered && shows_loss(endpoint, &error).await => {
                session.is_lost.set();
                break;
            }
            Err(error) if may_pass(&error) => pause = MAX_PAUSE.min(pause * 2),
            // The server may have refused only to resume.
            Err(_) if stream.events.last_id.take().is_some() => {}
            Err(_) => break,
        }
        sleep(pause).await;
    }
    session.stream_has_ended.set();
}

async fn shows_loss(endpoint: &Endpoint, error: &RemoteError) -> bool {
    if !endpoint.session.has_id() {
        return error.is_not_connected() && !loss::keeps_session_through_outage(endpoint);
    }
    // A server words its refusal of a GET differently, so the session is tried with a post.
    matches!(error.status(), Some(400..=499)) && loss::is_ping_turned_away(endpoint).await
}

/// A server answers 409 while it believes that the previous connection is still open.
fn may_pass(error: &RemoteError) -> bool {
    match error.status() {
        Some(status) => matches!(status, 408 | 409 | 429 | 500 | 502..),
        None => !matches!(error, RemoteError::NoStream | RemoteError::LoginNeeded(_)),
    }
}

/// Passes on the next messages. Returns false at the end of the connection.
async fn pass_on_next(endpoint: &Endpoint, stream: &mut Stream<'_>) -> bool {
    match stream.next_messages().await {
        Ok(Some(messages)) => {
            for message in messages {
                pass_on_unasked(endpoint, &message);
            }
            true
        }
        Ok(None) => false,
        Err(error) => {
            let line = format!("its event stream was closed, since {error}");
            endpoint.log.write(Source::Stockade, line.as_bytes());
            // A resumed stream would bring the same event again.
            stream.events.last_id = None;
            false
        }
    }
}

/// Tries the older transport with an `initialize` that the newer one has refused. If that works,
/// this returns only when the stream has ended, and with it the session.
pub(super) async fn run_old_sse(
    endpoint: &Endpoint,
    initialize: &Request<'_>,
    refusal: RemoteError,
) -> Result<(), RemoteError> {
    let session = &endpoint.session;
    let mut stream = Stream::new(endpoint, None);
    match timeout(endpoint.start_timeout / 3, open_old_sse(endpoint, &mut stream)).await {
        Ok(Ok(post_url)) => session.post_url.replace(Some(post_url)),
        Ok(Err(error @ (RemoteError::LoginNeeded(_) | RemoteError::NoPostUrl))) => {
            return Err(error);
        }
        Ok(Err(_)) | Err(_) => return Err(refusal),
    };
    endpoint.addon.remote.was_up.set(true);
    session.is_greeted.set(true);

    let awaited = Awaited::new(endpoint, initialize);
    let greet = async {
        endpoint.post(initialize.text, &[]).await?;
        awaited.wait(endpoint).await
    };
    let read_all = async {
        while pass_on_next(endpoint, &mut stream).await {}
        session.is_lost.set();
        session.stream_has_ended.set();
        Ok(())
    };
    tokio::try_join!(greet, read_all).map(drop)
}

/// Returns the address that the stream names for posts.
async fn open_old_sse(endpoint: &Endpoint, stream: &mut Stream<'_>) -> Result<Url, RemoteError> {
    stream.connect().await?;
    while stream.events.endpoint.is_none() && pass_on_next(endpoint, stream).await {}
    let announced = stream.events.endpoint.take().ok_or(RemoteError::NoStream)?;
    // Credentials go with every post, so a post may go only to the origin of the stream itself.
    let stream_url = Url::parse(&endpoint.url).map_err(|_| RemoteError::NoPostUrl)?;
    let post_url = stream_url.join(&announced).map_err(|_| RemoteError::NoPostUrl)?;
    if is_within_origin(&stream_url, &post_url) {
        Ok(post_url)
    } else {
        Err(RemoteError::NoPostUrl)
    }
}
