//! Downloads that the user can interrupt.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::Url;
use reqwest::redirect::Policy;

use crate::client::{self, MAX_REDIRECTS};
use crate::error::Error;
use crate::response::{copy_body, successful};
use crate::runtime::block_on;

/// The timeout applies to each read, so a slow download continues and a stalled download fails.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const INTERRUPTION_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A blocking GET.
pub struct Download<'a> {
    pub url: &'a str,
    /// A bearer token, which does not follow a redirect to another host.
    pub bearer: Option<&'a str>,
    /// The maximum size of the body, in bytes.
    pub max_bytes: u64,
    /// A flag that ends the download once it is set.
    pub interrupted: &'a AtomicBool,
}

impl Download<'_> {
    pub fn to_vec(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes)?;
        Ok(bytes)
    }

    pub fn write_to(&self, output: &mut impl Write) -> Result<(), Error> {
        let url = Url::parse(self.url).map_err(|_| Error::BadUrl)?;
        block_on(async {
            tokio::select! {
                result = self.fetch(url, output) => result,
                () = self.wait_for_interruption() => Err(Error::Interrupted),
            }
        })
    }

    async fn fetch(&self, url: Url, output: &mut impl Write) -> Result<(), Error> {
        let client = client::builder()
            .redirect(Policy::limited(MAX_REDIRECTS))
            .read_timeout(READ_TIMEOUT)
            // A redirect must not turn an https download into plain text.
            .https_only(url.scheme() == "https")
            .build()?;
        let mut request = client.get(url);
        if let Some(token) = self.bearer {
            request = request.bearer_auth(token);
        }
        let mut response = successful(request.send().await?).await?;
        copy_body(&mut response, self.max_bytes, output).await
    }

    async fn wait_for_interruption(&self) {
        while !self.interrupted.load(Ordering::Relaxed) {
            tokio::time::sleep(INTERRUPTION_POLL_INTERVAL).await;
        }
    }
}
