//! What the gateway knows of its session with a remote addon. No I/O happens here.

use std::cell::{Cell, RefCell};

use stockade_http::{HeaderMap, HeaderName, HeaderValue, Url};
use stockade_mcp::headers::SESSION;
use tokio::sync::watch::Sender;
use tokio::time::Instant;

use crate::wire::Pending;

pub(super) struct Session {
    pub(super) began: Instant,
    /// The headers that a legacy handshake has settled.
    pub(super) headers: RefCell<HeaderMap>,
    /// Where to post, if the server has only the transport of 2024-11-05.
    pub(super) post_url: RefCell<Option<Url>>,
    /// Whether the server has accepted a handshake.
    pub(super) is_greeted: Cell<bool>,
    /// Set once the server no longer knows the session. Nothing more is posted then.
    pub(super) is_lost: Latch,
    /// The requests whose answers may come on the stream that belongs to no request.
    pub(super) unanswered: Pending,
    /// Set once that stream has ended for good, or is known not to be offered.
    pub(super) stream_has_ended: Latch,
}

impl Session {
    pub(super) fn new() -> Self {
        Self {
            began: Instant::now(),
            headers: RefCell::default(),
            post_url: RefCell::default(),
            is_greeted: Cell::new(false),
            is_lost: Latch::default(),
            unanswered: Pending::default(),
            stream_has_ended: Latch::default(),
        }
    }

    /// A value that no header can hold is left out.
    pub(super) fn set_header(&self, name: &str, value: &[u8]) {
        if let (Ok(name), Ok(value)) = (name.parse::<HeaderName>(), HeaderValue::from_bytes(value))
        {
            self.headers.borrow_mut().insert(name, value);
        }
    }

    /// A modern server gives no id, nor does a legacy server that keeps no state.
    pub(super) fn has_id(&self) -> bool {
        self.headers.borrow().contains_key(SESSION)
    }

    /// Whether the server has only the transport of 2024-11-05, which answers on one stream.
    pub(super) fn uses_old_sse(&self) -> bool {
        self.post_url.borrow().is_some()
    }
}

/// A flag that is set once, and can be waited for.
#[derive(Default)]
pub(super) struct Latch(Sender<bool>);

impl Latch {
    pub(super) fn set(&self) {
        self.0.send_replace(true);
    }

    pub(super) fn get(&self) -> bool {
        *self.0.borrow()
    }

    pub(super) async fn wait(&self) {
        // This fails only without a sender, and the latch is the sender.
        let _ = self.0.subscribe().wait_for(|is_set| *is_set).await;
    }
}
