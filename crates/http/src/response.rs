//! Reads responses, within a size limit.

use std::io::Write;
use std::time::Duration;

use reqwest::Response;
use reqwest::header::RETRY_AFTER;
use tokio::time::timeout;

use crate::body::Body;
use crate::error::{Error, host_of};

const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(5);

/// Turns a response whose status is not 2xx into an error, which holds the body if that is short.
pub async fn successful(response: Response) -> Result<Response, Error> {
    if response.status().is_success() {
        return Ok(response);
    }
    let host = host_of(response.url());
    let status = response.status().as_u16();
    let retry_after = retry_after(&response);
    // The status is still worth reporting if the body is too long, cut short or never ends.
    let reading = Body::new(response, MAX_ERROR_BODY_BYTES).read_all();
    let body = match timeout(ERROR_BODY_TIMEOUT, reading).await {
        Ok(Ok(body)) => String::from_utf8_lossy(&body).into_owned(),
        Ok(Err(_)) | Err(_) => String::new(),
    };
    Err(Error::Status { host, status, body, retry_after })
}

/// The `Retry-After` header, if it is a number of seconds and not a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}

/// Writes the body to `output` as it was sent, and fails once it is longer than `max_bytes`.
pub(crate) async fn copy_body(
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
