//! What the fixture knows about its client, and the requests and announcements that go to the
//! client.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};

use serde_json::{Value, json};

use crate::flags::is_modern;
use crate::message::{META, notify, send};

static INITIALIZE_PARAMS: Mutex<Option<Value>> = Mutex::new(None);
/// A modern client's open `subscriptions/listen` requests.
static LISTEN_REQUESTS: Mutex<Vec<Value>> = Mutex::new(Vec::new());
/// The URI that a legacy client subscribed to last.
static SUBSCRIBED_URI: Mutex<Option<Value>> = Mutex::new(None);
static CANCELLED_CALLS: AtomicU64 = AtomicU64::new(0);
/// The threads that wait for an answer from the client, by the id of their request.
static PENDING_REQUESTS: Mutex<BTreeMap<String, Sender<Value>>> = Mutex::new(BTreeMap::new());

/// Stores the parameters of `initialize`, and returns those of the previous `initialize`, if any.
pub(crate) fn replace_handshake(params: &Value) -> Option<Value> {
    INITIALIZE_PARAMS.lock().unwrap().replace(params.clone())
}

/// Whether the client declared a capability: in its handshake, or else in this request's `params`.
pub(crate) fn has_capability(params: &Value, capability: &str) -> bool {
    match &*INITIALIZE_PARAMS.lock().unwrap() {
        Some(handshake) => handshake["capabilities"][capability].is_object(),
        None => params["_meta"][format!("{META}clientCapabilities")][capability].is_object(),
    }
}

pub(crate) fn shows_apps(params: &Value) -> bool {
    let capabilities = match &*INITIALIZE_PARAMS.lock().unwrap() {
        Some(handshake) => handshake["capabilities"].clone(),
        None => params["_meta"][format!("{META}clientCapabilities")].clone(),
    };
    capabilities["extensions"][format!("{META}ui")]["mimeTypes"][0] == "text/html;profile=mcp-app"
}

/// Accepts a `subscriptions/listen` request, which stays open until the client cancels the request.
pub(crate) fn start_listening(request: Value) {
    let acknowledgement = json!({
        "notifications": request["params"]["notifications"],
        "_meta": { format!("{META}subscriptionId"): request["id"] },
    });
    notify("subscriptions/acknowledged", acknowledgement);
    LISTEN_REQUESTS.lock().unwrap().push(request);
}

pub(crate) fn set_subscription(uri: Option<Value>) {
    *SUBSCRIBED_URI.lock().unwrap() = uri;
}

/// Ends the `subscriptions/listen` request with this id. Any other cancellation is only counted.
pub(crate) fn cancel(id: &Value) {
    let mut requests = LISTEN_REQUESTS.lock().unwrap();
    if requests.iter().any(|request| request["id"] == *id) {
        requests.retain(|request| request["id"] != *id);
    } else {
        CANCELLED_CALLS.fetch_add(1, Ordering::Relaxed);
    }
}

pub(crate) fn cancelled_calls() -> u64 {
    CANCELLED_CALLS.load(Ordering::Relaxed)
}

/// Announces a change. `listen_key` is the key with which a modern client asks to hear of the
/// change.
pub(crate) fn announce(kind: &str, listen_key: &str, mut params: Value) {
    let uri = params["uri"].clone();
    if !is_modern() && (uri.is_null() || SUBSCRIBED_URI.lock().unwrap().as_ref() == Some(&uri)) {
        notify(kind, params);
        return;
    }
    for request in LISTEN_REQUESTS.lock().unwrap().iter() {
        let filter = &request["params"]["notifications"][listen_key];
        if *filter == true || filter.as_array().is_some_and(|uris| uris.contains(&uri)) {
            params["_meta"] = json!({ format!("{META}subscriptionId"): request["id"] });
            notify(kind, params.clone());
        }
    }
}

/// Sends a legacy server's request to the client, and waits for the whole response.
pub(crate) fn ask(request: Value) -> Value {
    start_asking(request).recv().unwrap()
}

pub(crate) fn start_asking(mut request: Value) -> Receiver<Value> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let id = format!("q{}", COUNT.fetch_add(1, Ordering::Relaxed));
    let (sender, receiver) = mpsc::channel();
    request["id"] = id.as_str().into();
    PENDING_REQUESTS.lock().unwrap().insert(id, sender);
    send(request);
    receiver
}

/// Hands a response from the client to the thread that waits in [`ask`].
pub(crate) fn deliver(response: Value) {
    let sender = PENDING_REQUESTS.lock().unwrap().remove(response["id"].as_str().unwrap());
    if let Some(sender) = sender {
        let _ = sender.send(response);
    }
}
