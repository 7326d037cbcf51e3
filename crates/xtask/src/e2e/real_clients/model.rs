//! A model that makes the calls that it is given, one in each turn, and keeps their results.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use stockade_testkit::{Request, Response, WebServer};

use super::apis::{Api, Tool};

#[derive(Clone)]
pub(super) struct Call {
    /// A part of the tool's full name. Each client has its own way to join a server's and a tool's.
    pub(super) server: &'static str,
    pub(super) tool: &'static str,
    pub(super) arguments: Value,
}

impl Call {
    pub(super) fn to(server: &'static str, tool: &'static str) -> Self {
        Self { server, tool, arguments: json!({}) }
    }

    fn is_for(&self, tool: &Tool) -> bool {
        let full_name = format!("{}{}", tool.namespace.as_deref().unwrap_or_default(), tool.name);
        full_name.contains(self.server) && full_name.ends_with(self.tool)
    }
}

#[derive(Default)]
pub(super) struct Conversation {
    calls: Vec<Call>,
    /// One for each call that was made. The model stops at a tool that it is not offered.
    pub(super) results: Vec<String>,
    pub(super) offered_tools: Vec<String>,
    /// All that the model was sent in the last turn.
    pub(super) last_request: String,
}

pub(super) struct MockModel {
    server: WebServer,
    conversation: Arc<Mutex<Conversation>>,
}

impl MockModel {
    pub(super) fn start() -> Self {
        let conversation = Arc::<Mutex<Conversation>>::default();
        let shared = Arc::clone(&conversation);
        let server = WebServer::start(move |request| answer(&mut shared.lock().unwrap(), request));
        Self { server, conversation }
    }

    pub(super) fn url(&self) -> String {
        self.server.url()
    }

    pub(super) fn begin(&self, calls: &[Call]) {
        self.conversation.lock().unwrap().calls = calls.to_vec();
    }

    pub(super) fn result_count(&self) -> usize {
        self.conversation.lock().unwrap().results.len()
    }

    pub(super) fn end(&self) -> Conversation {
        std::mem::take(&mut self.conversation.lock().unwrap())
    }
}

fn answer(conversation: &mut Conversation, request: &Request) -> Response {
    let Some(api) = Api::of_path(&request.path) else { return Response::new(404, "") };
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    let tools = api.tools_in(&body);
    let results = api.results_in(&body);
    let next = conversation.calls.get(results.len()).and_then(|call| {
        let tool = tools.iter().find(|tool| call.is_for(tool))?;
        Some((tool, &call.arguments))
    });
    let stream = api.turn(results.len(), next);
    // A request without tools is an aside, such as one for the conversation's title.
    if !tools.is_empty() {
        conversation.results = results;
        conversation.last_request = body.to_string();
        conversation.offered_tools = tools.into_iter().map(|tool| tool.name).collect();
    }
    Response::new(200, stream).with("content-type", "text/event-stream")
}
