//! Reads responses, within a size limit.

use std::io::Write;
use std::time::Duration;

use reqwest::Response;
use reqwest::header::RETRY_AFTER;

use crate::error::{Error, host_of};

const MAX_ERROR_BODY_BYTES: u64 = 16 * 1024;

/// Turns a response whose status is not 2xx into an error, which holds the start of the body.
pub async fn successful(mut response: Response) -> Result<Response, Error> {
    if response.status().is_success() {
        return Ok(response);
    }
    let mut body = Vec::new();
    // The status is still worth reporting if the body is too long or cut short.
    let _ = copy_body(&mut response, MAX_ERROR_BODY_BYTES, &mut body).await;
    Err(Error::Status {
        host: host_of(response.url()),
        status: response.status().as_u16(),
        body: String::from_utf8_lossy(&body).into_owned(),
        retry_after: retry_after(&response),
    })
}

/// The `Retry-After` header, if it is a number of seconds and not a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}

/// Writes the body to `output`, and fails once the body is longer than `max_bytes`.
pub async fn copy_body(
    response: &mut Response,
    max_bytes: u64,
    output: &mut impl Write,
) -> Result<(), Error> {
    let host = host_of(response.url());
    let mut length = 0;
    while let Some(chunk) = response.chunk().await.map_err(|_| Error::CutShort(host.clone()))? {
        length += chunk.len() as u64;
        if length > max_bytes {
            return Err(Error::TooLarge(max_bytes));
        }
        output.write_all(&chunk).map_err(Error::Save)?;
    }
    Ok(())
}
