//! A remote addon's OAuth tokens. The gateway refreshes them, but only the user can log in.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use stockade_http::oauth::{ResourceServer, Tokens};
use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;
use stockade_store::{Error as StoreError, file};
use tokio::sync::{Mutex, oneshot};
use tokio::time::{Instant, timeout};

use super::error::RemoteError;
use crate::backend::addon::state::Addon;

/// A start waits this long for a login to move to the keyring, and then goes on beside the move.
const MAX_AWAITED_MOVE: Duration = Duration::from_secs(2);
/// An issuer that is down must not hold up each call while the token still works.
const EARLY_REFRESH_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Credentials {
    addon: Rc<Addon>,
    pub(super) extra_root_certificates: Option<Vec<u8>>,
    /// Requests that come together need only one refresh, and only one look in the keyring.
    turn: Mutex<()>,
}

/// The certificates in an entry's `ca_file`.
pub fn extra_root_certificates(
    user: &UserContext,
    entry: &ServerEntry,
) -> Result<Option<Vec<u8>>, StoreError> {
    let Some(path) = entry.transport.keys().http.ca_file else { return Ok(None) };
    Ok(Some(file::read(&user.expand_home(&path), file::MAX_FILE_BYTES)?))
}

/// Reads what may be in the keyring, which may wait for a person to unlock it. So this takes a
/// thread, and one that the gateway does not wait for when it ends.
pub(super) async fn read_on_thread<T: Send + 'static>(
    addon: &Addon,
    read: impl FnOnce(&UserContext, &ServerEntry) -> T + Send + 'static,
) -> std::io::Result<T> {
    let user = Arc::clone(&addon.shared.user);
    let entry = Arc::clone(&addon.entry);
    let (sender, result) = oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(read(&user, &entry))))?;
    result.await.map_err(std::io::Error::other)
}

impl Credentials {
    pub(super) fn new(addon: &Rc<Addon>) -> Result<Self, StoreError> {
        Ok(Self {
            addon: Rc::clone(addon),
            extra_root_certificates: extra_root_certificates(&addon.shared.user, &addon.entry)?,
            turn: Mutex::new(()),
        })
    }

    /// Moves a login from its file to the keyring, if there is one now. It works in either place.
    pub(super) async fn move_to_keyring(&self) {
        let Addon { shared, entry, remote, .. } = &*self.addon;
        let wants_keyring = remote.login.borrow().wants_keyring();
        if !wants_keyring || shared.is_trial() || remote.has_tried_keyring.replace(true) {
            return;
        }
        let user = Arc::clone(&shared.user);
        let entry = Arc::clone(entry);
        let moving = shared.threads.run(move || user.store.move_login_to_keyring(&entry));
        let _ = timeout(MAX_AWAITED_MOVE, moving).await;
    }

    /// Reads the login's file, so that a login or a logout holds at once. The keyring is asked only
    /// if the file names other tokens than before.
    pub(super) async fn stored_tokens(&self) -> Result<Option<Tokens>, RemoteError> {
        if !self.follow_file()? {
            let _turn = self.turn.lock().await;
            if !self.follow_file()? {
                let read = |user: &UserContext, entry: &_| user.store.login_with_tokens(entry);
                self.addon.remote.login.replace(read_on_thread(&self.addon, read).await??);
            }
        }
        Ok(self.addon.remote.login.borrow().tokens.clone())
    }

    /// Brings the remembered login up to date. Returns false if that takes the keyring.
    fn follow_file(&self) -> Result<bool, StoreError> {
        let stored = self.addon.shared.user.store.login(&self.addon.entry)?;
        let mut remembered = self.addon.remote.login.borrow_mut();
        if stored.keyring_id.is_none() {
            *remembered = stored;
            return Ok(true);
        }
        remembered.challenge = stored.challenge;
        Ok(stored.keyring_id == remembered.keyring_id)
    }

    /// The token for the next request. One that is about to expire is refreshed first.
    pub(super) async fn access_token(&self) -> Result<Option<String>, RemoteError> {
        let Some(tokens) = self.stored_tokens().await? else { return Ok(None) };
        let last_failure = &self.addon.remote.early_refresh_failed;
        let is_paused = last_failure.get().is_some_and(|at| at.elapsed() < EARLY_REFRESH_PAUSE);
        if tokens.needs_refresh() && !is_paused {
            match self.refresh(&tokens.access_token).await {
                Ok(Some(fresh)) => return Ok(Some(fresh)),
                // The token may still be good for a little while.
                Ok(None) | Err(_) => last_failure.set(Some(Instant::now())),
            }
        }
        Ok(Some(tokens.access_token))
    }

    /// Returns the token to use in place of `stale_token`, or `None` if that takes a new login.
    pub(super) async fn refresh(&self, stale_token: &str) -> Result<Option<String>, RemoteError> {
        let _turn = self.turn.lock().await;
        if let Some(tokens) = &self.addon.remote.login.borrow().tokens
            && tokens.access_token != stale_token
        {
            return Ok(Some(tokens.access_token.clone()));
        }
        let user = Arc::clone(&self.addon.shared.user);
        let entry = Arc::clone(&self.addon.entry);
        let extra_root_certificates = self.extra_root_certificates.clone();
        let stale_token = stale_token.to_owned();
        // On a thread that outlives a cancelled call, since a new refresh token must not be lost.
        let refreshing = self.addon.shared.threads.run(move || {
            let url = entry.transport.endpoint().map_or("", |endpoint| endpoint.url.as_str());
            let server =
                ResourceServer { url, extra_root_certificates: extra_root_certificates.as_deref() };
            let mut outcome = Ok(());
            let login = user.store.change_tokens(&entry, |tokens: &mut Tokens| {
                // Another gateway may have refreshed the tokens while this one waited for the lock.
                if tokens.access_token == stale_token {
                    outcome = tokens.refresh(server);
                }
            });
            login.map(|login| (login, outcome))
        });

        let (login, outcome) = refreshing.await??;
        let access_token = login.tokens.as_ref().map(|tokens| tokens.access_token.clone());
        self.addon.remote.login.replace(login);
        match outcome {
            Ok(()) => Ok(access_token),
            Err(error) if error.is_outage() => Err(RemoteError::Refresh(error)),
            Err(_) => Ok(None),
        }
    }

    /// The error for a refusal that only a login can overcome. Its challenge is stored for that.
    pub(super) async fn login_needed(&self, challenge: Option<String>) -> RemoteError {
        let Addon { shared, entry, remote, .. } = &*self.addon;
        let is_new = remote.login.borrow().challenge != challenge;
        if let Some(challenge) = challenge
            && is_new
            && !shared.is_trial()
        {
            let user = Arc::clone(&shared.user);
            let entry = Arc::clone(entry);
            // Without the challenge, a login asks the server for one.
            let _ = shared.threads.run(move || user.store.save_challenge(&entry, challenge)).await;
        }
        RemoteError::LoginNeeded(entry.name.clone())
    }
}
