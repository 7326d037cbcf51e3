//! A remote addon's token, which is refreshed in silence. Only the user can log in.

use std::cell::RefCell;
use std::sync::Arc;

use stockade_diagnostics::explain;
use stockade_http::oauth::{self, Login, Tokens};
use stockade_http::{Error as HttpError, RequestBuilder, Response};
use stockade_launch::UserContext;
use stockade_mcp::code;
use stockade_policy::server::ServerEntry;
use stockade_store::{Error as StoreError, file};
use tokio::sync::Mutex;

use super::{Addon, Endpoint, Refusal};
use crate::client::error_json;

pub(super) struct Credentials {
    pub(super) more_roots: Option<Vec<u8>>,
    grant: RefCell<Option<Tokens>>,
    /// Calls that are refused together need one refresh.
    turn: Mutex<()>,
}

/// The certificates in an entry's `ca_file`.
pub fn more_roots(user: &UserContext, server: &ServerEntry) -> Result<Option<Vec<u8>>, StoreError> {
    server
        .transport
        .keys()
        .http
        .ca_file
        .as_ref()
        .map(|path| file::read(&user.expand_home(path), file::LARGEST_BYTES))
        .transpose()
}

impl Credentials {
    pub(super) fn of(addon: &Addon) -> Result<Self, StoreError> {
        let user = &addon.shared.user;
        let grant = user.store.login::<Login>(&addon.server)?.grant.into();
        Ok(Self { more_roots: more_roots(user, &addon.server)?, grant, turn: Mutex::new(()) })
    }

    pub(super) fn token(&self) -> Option<String> {
        self.grant.borrow().as_ref().map(|grant| grant.access_token.clone())
    }
}

impl Endpoint {
    /// A request that is refused for its token has done nothing, so it is sent once more.
    pub(super) async fn send(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<Response, Refusal> {
        let credentials = &self.credentials;
        // From the file each time, so that a login or a logout holds at once.
        let stored = self.addon.shared.user.store.login::<Login>(&self.addon.server);
        credentials.grant.replace(stored.map_err(|error| failed(&explain(&error)))?.grant);
        if credentials.grant.borrow().as_ref().is_some_and(Tokens::is_due) {
            let _ = self.renew(credentials.token(), None).await;
        }
        for is_last in [false, true] {
            let token = credentials.token();
            let response = token
                .iter()
                .fold(request(), RequestBuilder::bearer_auth)
                .send()
                .await
                .map_err(HttpError::from)?;
            let challenge = response
                .headers()
                .get("www-authenticate")
                .and_then(|value| value.to_str().ok())
                .map(str::to_owned);
            let lacks_scope = response.status() == 403
                && challenge.as_ref().is_some_and(|text| text.contains("insufficient_scope"));
            if response.status() != 401 && !lacks_scope {
                return Ok(response);
            }
            if !self.renew(token.filter(|_| !is_last && !lacks_scope), challenge).await? {
                break;
            }
        }
        let name = self.addon.name();
        Err(Refusal(error_json(
            code::LOGIN_NEEDED,
            &format!("the server wants a login (run `stockade addon login {name}`)"),
        )))
    }

    /// Whether there is now another token than `stale`. If there is none, the challenge is kept
    /// for the next login.
    async fn renew(
        &self,
        stale: Option<String>,
        challenge: Option<String>,
    ) -> Result<bool, Refusal> {
        let (shared, _turn) = (&self.addon.shared, self.credentials.turn.lock().await);
        if stale.is_none() && !shared.keeps_records {
            return Ok(false);
        }
        let (user, server, roots) = (
            Arc::clone(&shared.user),
            Arc::clone(&self.addon.server),
            self.credentials.more_roots.clone(),
        );
        let renew = move || {
            user.store.change_login(&server, |login: &mut Login| {
                let remote = oauth::ResourceServer {
                    url: server.transport.endpoint().map_or("", |e| e.url.as_str()),
                    more_roots: roots.as_deref(),
                };
                // Another gateway may have refreshed it while this one waited for the lock.
                let renewed = login.grant.as_mut().zip(stale).map(|(grant, stale)| {
                    (grant.access_token == stale)
                        .then(|| grant.refresh(remote))
                        .transpose()
                        .map(|_| grant.clone())
                });
                if !matches!(renewed, Some(Ok(_))) {
                    login.challenge = challenge.or(login.challenge.take());
                }
                renewed
            })
        };
        // On a thread that outlives a cancelled call, since a new refresh token must not be lost.
        let renewed =
            tokio::task::spawn_blocking(renew).await.map_err(|error| failed(&error.to_string()))?;
        match renewed.map_err(|error| failed(&explain(&error)))? {
            Some(Ok(grant)) => Ok(self.credentials.grant.replace(Some(grant)).is_some()),
            Some(Err(oauth::Error::Http(outage))) => {
                Err(failed(&format!("its token could not be refreshed: {outage}")))
            }
            _ => Ok(false),
        }
    }
}

fn failed(why: &str) -> Refusal {
    Refusal(error_json(code::GATEWAY_FAILED, why))
}
