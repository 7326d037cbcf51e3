//! The OAuth client as which Stockade logs in: the user's own, or a newly registered client
//! (RFC 7591).

use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::discovery::Metadata;
use super::error::{Error, Refusal};
use super::options::LoginOptions;
use super::resource_server::ResourceServer;

const METHODS_KEY: &str = "token_endpoint_auth_methods_supported";
const NO_SECRET: &str = "none";
const SECRET_IN_HEADER: &str = "client_secret_basic";
const SECRET_IN_BODY: &str = "client_secret_post";

/// How a client identifies itself to the token endpoint. The login file stores these fields.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ClientCredentials {
    pub(super) client_id: String,
    pub(super) client_secret: Option<String>,
    /// Whether the secret goes in a request's body, and not in a header.
    pub(super) posts_secret: bool,
}

impl ClientCredentials {
    /// Takes the client that the user named, or else registers a client. Each login registers
    /// anew, so no issuer ever sees credentials that another issuer gave out.
    pub(super) fn obtain(
        server: ResourceServer<'_>,
        metadata: &Metadata,
        options: &LoginOptions,
        scope: &str,
    ) -> Result<Self, Error> {
        let Some(client_id) = &options.client_id else {
            return Self::register(server, metadata, &options.redirect_uri, scope);
        };
        Ok(Self::new(metadata, client_id, options.client_secret.as_deref(), None))
    }

    /// Chooses the client's one way to authenticate as the official SDKs do: the way that it was
    /// registered with, or else the best that the token endpoint supports.
    fn new(metadata: &Metadata, id: &str, secret: Option<&str>, registered: Option<&str>) -> Self {
        let is_unstated = metadata.lists_nothing(METHODS_KEY);
        let known = [SECRET_IN_HEADER, SECRET_IN_BODY, NO_SECRET];
        let registered = registered.filter(|method| {
            known.contains(method) && (is_unstated || metadata.lists(METHODS_KEY, method))
        });
        let default = if is_unstated { SECRET_IN_HEADER } else { SECRET_IN_BODY };
        let method = registered.or(first_supported(metadata, &known)).unwrap_or(default);
        let secret = secret.filter(|secret| !secret.is_empty() && method != NO_SECRET);
        Self {
            client_id: id.to_owned(),
            client_secret: secret.map(str::to_owned),
            posts_secret: method == SECRET_IN_BODY,
        }
    }

    fn register(
        server: ResourceServer<'_>,
        metadata: &Metadata,
        redirect_uri: &str,
        scope: &str,
    ) -> Result<Self, Error> {
        if metadata.string("registration_endpoint").is_none() {
            return Err(Error::NoRegistration);
        }
        let endpoint = metadata.endpoint(server, "registration_endpoint")?;
        let requested_method =
            first_supported(metadata, &[NO_SECRET, SECRET_IN_HEADER, SECRET_IN_BODY])
                .unwrap_or(NO_SECRET);
        let mut request = json!({
            "client_name": "Stockade",
            "application_type": "native",
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": requested_method,
        });
        if !scope.is_empty() {
            request["scope"] = scope.into();
        }
        let response = server.request_json(Method::POST, endpoint.as_str(), |post| {
            post.header(CONTENT_TYPE, "application/json").body(request.to_string())
        })?;

        let body = &response.body;
        let Some(client_id) = body["client_id"].as_str() else {
            return Err(Error::Refused(Refusal::from_response(response.status, body)));
        };
        let registered = body["token_endpoint_auth_method"].as_str();
        Ok(Self::new(metadata, client_id, body["client_secret"].as_str(), registered))
    }
}

/// The first of the authentication `methods` that the token endpoint supports.
fn first_supported(metadata: &Metadata, methods: &[&'static str]) -> Option<&'static str> {
    methods.iter().copied().find(|method| metadata.lists(METHODS_KEY, method))
}
