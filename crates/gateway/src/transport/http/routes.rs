//! Checks who asks, and takes an HTTP request to its route.

use std::fmt::Display;

use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};
use serde_json::json;

use super::body::{Response, whole};
use super::server::Server;
use super::{capabilities, mcp};

pub(super) async fn respond(server: &Server, request: Request<Incoming>) -> Response {
    if let Err(why) = server.gate.check_origin(request.headers()) {
        return refusal(StatusCode::FORBIDDEN, "forbidden", why);
    }
    let path = request.uri().path();
    let is_reading = [Method::GET, Method::HEAD].contains(request.method());
    if path == "/health" && is_reading {
        return whole(StatusCode::OK, json!({ "status": "ok" }).to_string());
    }
    if server.gate.needs_token() && !server.gate.has_token(request.headers()) {
        let message = "send `Authorization: Bearer TOKEN`";
        return refusal(StatusCode::UNAUTHORIZED, "unauthorized", message);
    }
    match path {
        "/mcp" => mcp::respond(server, request).await,
        "/v1/capabilities" if is_reading => match capabilities::document(&server.gateway) {
            Ok(document) => whole(StatusCode::OK, document.to_string()),
            Err(why) => refusal(StatusCode::SERVICE_UNAVAILABLE, "unavailable", why),
        },
        "/health" | "/v1/capabilities" => {
            refusal(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "use GET")
        }
        _ => {
            let message = "there are /mcp, /v1/capabilities and /health";
            refusal(StatusCode::NOT_FOUND, "not_found", message)
        }
    }
}

fn refusal(status: StatusCode, code: &str, message: impl Display) -> Response {
    whole(status, json!({ "code": code, "error": message.to_string() }).to_string())
}
