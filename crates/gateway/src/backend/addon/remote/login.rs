//! A remote addon's OAuth tokens. The gateway refreshes them, but only the user can log in.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use stockade_http::oauth::{self, Challenge, Login, ResourceServer, Tokens};
use stockade_http::{Error as HttpError, RequestBuilder, Response};
use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;
use stockade_store::{Error as StoreError, file};
use tokio::sync::Mutex;

use super::error::RemoteError;
use crate::shared::Shared;

pub(super) struct Credentials {
    shared: Rc<Shared>,
    entry: Arc<ServerEntry>,
    pub(super) extra_root_certificates: Option<Vec<u8>>,
    tokens: RefCell<Option<Tokens>>,
    /// Requests that are refused together need only one refresh.
    refresh_lock: Mutex<()>,
}

/// The certificates in an entry's `ca_file`.
pub fn extra_root_certificates(
    user: &UserContext,
    entry: &ServerEntry,
) -> Result<Option<Vec<u8>>, StoreError> {
    let Some(path) = entry.transport.keys().http.ca_file else { return Ok(None) };
    Ok(Some(file::read(&user.expand_home(&path), file::MAX_FILE_BYTES)?))
}

/// A response that says that the request's token was missing or not good enough.
struct Unauthorized {
    challenge: Option<String>,
    /// A fresh token has the same scopes, so a refresh cannot help with these.
    lacks_scope: bool,
}

impl Unauthorized {
    fn of(response: &Response) -> Option<Self> {
        let challenge = Challenge::header_of(response);
        let lacks_scope = response.status() == 403
            && challenge.as_ref().is_some_and(|text| Challenge::parse(text).lacks_scope());
        (response.status() == 401 || lacks_scope).then_some(Self { challenge, lacks_scope })
    }
}

impl Credentials {
    pub(super) fn load(shared: &Rc<Shared>, entry: &Arc<ServerEntry>) -> Result<Self, StoreError> {
        let login: Login = shared.user.store.login(entry)?;
        Ok(Self {
            shared: Rc::clone(shared),
            entry: Arc::clone(entry),
            extra_root_certificates: extra_root_certificates(&shared.user, entry)?,
            tokens: RefCell::new(login.tokens),
            refresh_lock: Mutex::new(()),
        })
    }

    pub(super) fn access_token(&self) -> Option<String> {
        self.tokens.borrow().as_ref().map(|tokens| tokens.access_token.clone())
    }

    /// Sends a request with the access token. A request that is refused for its token has done
    /// nothing, so it is sent once more with a fresh token.
    pub(super) async fn send(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<Response, RemoteError> {
        // The file is read each time, so that a login or a logout holds at once.
        let login: Login = self.shared.user.store.login(&self.entry)?;
        let needs_refresh = login.tokens.as_ref().is_some_and(Tokens::needs_refresh);
        self.tokens.replace(login.tokens);
        if needs_refresh {
            // If this fails, the token may still be good for a little while.
            let _ = self.refresh(self.access_token(), None).await;
        }

        let mut may_refresh = true;
        loop {
            let token = self.access_token();
            let request = match &token {
                Some(token) => request().bearer_auth(token),
                None => request(),
            };
            let response = request.send().await.map_err(HttpError::from)?;
            let Some(refusal) = Unauthorized::of(&response) else { return Ok(response) };

            let stale_token = if may_refresh && !refusal.lacks_scope { token } else { None };
            if !self.refresh(stale_token, refusal.challenge).await? {
                return Err(RemoteError::LoginNeeded(self.entry.name.clone()));
            }
            may_refresh = false;
        }
    }

    /// Replaces `stale_token`, and returns whether there is now another token. If there is none,
    /// the challenge is stored for the next login.
    async fn refresh(
        &self,
        stale_token: Option<String>,
        challenge: Option<String>,
    ) -> Result<bool, RemoteError> {
        let _lock = self.refresh_lock.lock().await;
        if stale_token.is_none() && self.shared.is_trial() {
            return Ok(false);
        }
        let user = Arc::clone(&self.shared.user);
        let entry = Arc::clone(&self.entry);
        let extra_root_certificates = self.extra_root_certificates.clone();
        // On a thread that outlives a cancelled call, since a new refresh token must not be lost.
        let refreshing = tokio::task::spawn_blocking(move || {
            let url = entry.transport.endpoint().map_or("", |endpoint| endpoint.url.as_str());
            let server =
                ResourceServer { url, extra_root_certificates: extra_root_certificates.as_deref() };
            user.store.change_login(&entry, |login: &mut Login| {
                let refreshed = refresh_stored(login, stale_token.as_deref(), server);
                if challenge.is_some() && !matches!(refreshed, Ok(Some(_))) {
                    login.challenge = challenge;
                }
                refreshed
            })
        });
        match refreshing.await?? {
            Ok(Some(tokens)) => {
                self.tokens.replace(Some(tokens));
                Ok(true)
            }
            Err(oauth::Error::Http(outage)) => Err(RemoteError::Refresh(outage)),
            Ok(None) | Err(_) => Ok(false),
        }
    }
}

/// The tokens to use in place of `stale_token`. `None` if there is nothing to refresh.
fn refresh_stored(
    login: &mut Login,
    stale_token: Option<&str>,
    server: ResourceServer<'_>,
) -> Result<Option<Tokens>, oauth::Error> {
    let (Some(tokens), Some(stale_token)) = (&mut login.tokens, stale_token) else {
        return Ok(None);
    };
    // Another gateway may have refreshed the tokens while this one waited for the file's lock.
    if tokens.access_token == stale_token {
        tokens.refresh(server)?;
    }
    Ok(Some(tokens.clone()))
}
