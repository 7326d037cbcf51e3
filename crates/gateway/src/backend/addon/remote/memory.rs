//! What the gateway remembers of a remote addon from one session to the next.

use std::cell::{Cell, RefCell};

use stockade_http::CookieJar;
use stockade_http::oauth::Tokens;
use stockade_store::StoredLogin;
use tokio::time::Instant;

#[derive(Default)]
pub(crate) struct RemoteMemory {
    pub(super) cookies: CookieJar,
    /// Whether the server was up when it was last tried. If it is down now, it may be restarting.
    pub(super) was_up: Cell<bool>,
    /// The login as it was last read with its tokens, so that the keyring is not asked again.
    pub(super) login: RefCell<StoredLogin<Tokens>>,
    /// Whether a login that is in its file has been offered to the keyring.
    pub(super) has_tried_keyring: Cell<bool>,
    /// When the issuer last failed to refresh a token that had not been refused yet.
    pub(super) early_refresh_failed: Cell<Option<Instant>>,
}
