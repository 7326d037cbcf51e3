//! Decides what each request gets.

use std::net::SocketAddr;

use hyper::body::Incoming;
use hyper::header::{ETAG, HeaderValue, IF_NONE_MATCH};
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};
use serde_json::json;
use stockade_ops::gateway::{Forbidden, Gate};
use stockade_types::sha256_hex;

use crate::assets;
use crate::period::Period;
use crate::queries::Queries;
use crate::response::{self, JSON, Response, refusal, to_json};
use crate::ticket::Ticket;

const NEEDS_TOKEN: &str = "this needs the token in the address that `stockade ui` printed, \
    as `?token=TOKEN` or `Authorization: Bearer TOKEN`";

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    pub(crate) gate: Gate,
    /// `None` if no browser was started.
    pub(crate) ticket: Option<Ticket>,
    pub(crate) queries: Queries,
}

impl Server {
    pub(crate) async fn respond(&self, request: Request<Incoming>, peer: SocketAddr) -> Response {
        let (request, _) = request.into_parts();
        if let Err(forbidden) = self.gate.check_origin(&request.headers) {
            let reason = match forbidden {
                Forbidden::Host => "the page is served only as 127.0.0.1 or localhost".to_owned(),
                Forbidden::Origin => forbidden.to_string(),
            };
            return refusal(StatusCode::FORBIDDEN, &reason);
        }
        if request.method != Method::GET && request.method != Method::HEAD {
            return refusal(StatusCode::METHOD_NOT_ALLOWED, "the page is read-only");
        }

        let has_token = self.gate.has_token(&request.headers)
            || parameter(&request, "token").is_some_and(|token| self.gate.is_token(&token));
        let path = request.uri.path();
        if let Some(asset) = assets::find(path) {
            // The page's files hold no data, and a reload asks for them without the token. Only the
            // printed address says whether its token is right, and the page then explains.
            let is_refused = path == "/" && !has_token;
            let status = if is_refused { StatusCode::UNAUTHORIZED } else { StatusCode::OK };
            return response::new(status, asset.content_type, asset.text.to_owned());
        }
        match path {
            "/api/token" => self.exchange_ticket(&request, peer),
            _ if has_token => self.data(&request).await,
            _ => refusal(StatusCode::UNAUTHORIZED, NEEDS_TOKEN),
        }
    }

    fn exchange_ticket(&self, request: &Parts, peer: SocketAddr) -> Response {
        let ticket = self.ticket.as_ref();
        match ticket.and_then(|ticket| ticket.redeem(&request.headers, peer, self.address)) {
            Some(token) => {
                response::new(StatusCode::OK, JSON, json!({ "token": token }).to_string())
            }
            None => refusal(StatusCode::UNAUTHORIZED, NEEDS_TOKEN),
        }
    }

    async fn data(&self, request: &Parts) -> Response {
        let answer = match request.uri.path() {
            "/api/status" => self.queries.status().await,
            "/api/addons" => self.queries.addons().await,
            "/api/addon" => {
                self.queries.addon(parameter(request, "name").unwrap_or_default()).await
            }
            "/api/activity" => {
                let name = parameter(request, "period");
                let Some(period) = Period::named(name.as_deref().unwrap_or("today")) else {
                    return refusal(
                        StatusCode::BAD_REQUEST,
                        "the period is 1h, today, 24h, 7d or 30d",
                    );
                };
                self.queries.activity(period, parameter(request, "addon")).await
            }
            _ => {
                let routes =
                    "the data is at /api/status, /api/activity, /api/addons and /api/addon";
                return refusal(StatusCode::NOT_FOUND, routes);
            }
        };
        match answer {
            Ok(json) => unless_unchanged(request, json),
            Err(failure) => response::new(StatusCode::SERVICE_UNAVAILABLE, JSON, to_json(&failure)),
        }
    }
}

/// The page asks every few seconds, and mostly has the answer already.
fn unless_unchanged(request: &Parts, json: String) -> Response {
    let tag = format!("\"{}\"", &sha256_hex(&json)[..32]);
    let is_unchanged = request.headers.get(IF_NONE_MATCH).is_some_and(|known| *known == *tag);
    let mut response = if is_unchanged {
        response::new(StatusCode::NOT_MODIFIED, JSON, String::new())
    } else {
        response::new(StatusCode::OK, JSON, json)
    };
    if let Ok(tag) = HeaderValue::from_str(&tag) {
        response.headers_mut().insert(ETAG, tag);
    }
    response
}

fn parameter(request: &Parts, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(request.uri.query()?.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
