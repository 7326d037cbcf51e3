//! Finds a server's authorization server and its metadata (RFC 9728, RFC 8414 and OpenID Connect).

use reqwest::Url;
use serde_json::{Value, json};

use super::challenge::Challenge;
use super::error::{Error, UrlRole, Violation};
use super::resource_server::ResourceServer;

pub(super) struct Discovered {
    /// The URL by which the server names itself, and for which tokens are requested.
    pub(super) resource: String,
    /// The scopes that the server asks for.
    pub(super) scopes: Vec<String>,
    pub(super) issuer_metadata: Metadata,
}

/// A metadata document. A member of the wrong type counts as missing.
pub(super) struct Metadata(Value);

impl Metadata {
    pub(super) fn string(&self, key: &str) -> Option<&str> {
        self.0[key].as_str()
    }

    pub(super) fn is_true(&self, key: &str) -> bool {
        self.0[key] == true
    }

    /// Whether the array under `key` contains `item`.
    pub(super) fn lists(&self, key: &str, item: &str) -> bool {
        self.strings(key).any(|listed| listed == item)
    }

    /// The endpoint under `key`, if a login to `server` may use the endpoint.
    pub(super) fn endpoint(
        &self,
        server: ResourceServer<'_>,
        key: &'static str,
    ) -> Result<Url, Violation> {
        server.check_url(UrlRole::Endpoint(key), self.string(key).unwrap_or_default())
    }

    fn strings(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0[key].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

/// `known_challenge` is the header of an earlier refusal. Without it, the server is asked.
pub(super) fn discover(
    server: ResourceServer<'_>,
    known_challenge: Option<&str>,
) -> Result<Discovered, Error> {
    let server_url = server.check_url(UrlRole::Addon, server.url)?;
    let challenge = match known_challenge {
        Some(header) => Challenge::parse(header),
        None => Challenge::parse(&server.request_challenge()?.unwrap_or_default()),
    };

    let metadata = fetch_resource_metadata(server, &server_url, &challenge)?;
    let resource = metadata.string("resource").unwrap_or_default();
    if !Url::parse(resource).is_ok_and(|resource| is_within(&server_url, &resource)) {
        return Err(Violation::WrongResource.into());
    }
    let scopes = match challenge.scope() {
        Some(scope) => scope.split_whitespace().map(str::to_owned).collect(),
        None => metadata.strings("scopes_supported").map(str::to_owned).collect(),
    };
    let issuer = metadata.strings("authorization_servers").next().unwrap_or_default();
    let issuer_metadata = fetch_issuer_metadata(server, issuer)?;
    Ok(Discovered { resource: resource.to_owned(), scopes, issuer_metadata })
}

fn fetch_resource_metadata(
    server: ResourceServer<'_>,
    server_url: &Url,
    challenge: &Challenge,
) -> Result<Metadata, Error> {
    let origin = origin_of(server_url);
    let path = path_of(server_url);
    let urls = match challenge.resource_metadata() {
        Some(url) => vec![url.to_owned()],
        None => vec![
            format!("{origin}/.well-known/oauth-protected-resource{path}"),
            format!("{origin}/.well-known/oauth-protected-resource"),
        ],
    };
    if let Some(metadata) = fetch_first(server, UrlRole::ResourceMetadata, &urls)? {
        return Ok(metadata);
    }
    // In MCP 2025-03-26 a server has no such metadata, and is its own authorization server.
    let resource = format!("{origin}{path}");
    Ok(Metadata(json!({ "resource": resource, "authorization_servers": [origin] })))
}

fn fetch_issuer_metadata(server: ResourceServer<'_>, issuer: &str) -> Result<Metadata, Error> {
    let issuer_url = server.check_url(UrlRole::AuthorizationServer, issuer)?;
    let origin = origin_of(&issuer_url);
    let path = path_of(&issuer_url);
    let urls = [
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    let issuer = issuer.to_owned();
    let Some(metadata) = fetch_first(server, UrlRole::AuthorizationServer, &urls)? else {
        return Err(Violation::NoMetadata { issuer }.into());
    };
    let stated_issuer = metadata.string("issuer").map(|stated| stated.trim_end_matches('/'));
    if stated_issuer != Some(issuer.trim_end_matches('/')) {
        return Err(Violation::WrongIssuer { issuer }.into());
    }
    if !metadata.lists("code_challenge_methods_supported", "S256") {
        return Err(Violation::NoPkce { issuer }.into());
    }
    Ok(metadata)
}

/// Tries `urls` in order, until a response has status 200 and a JSON object.
fn fetch_first(
    server: ResourceServer<'_>,
    role: UrlRole,
    urls: &[String],
) -> Result<Option<Metadata>, Error> {
    for url in urls {
        let url = server.check_url(role, url)?;
        let response = server.request_json(|client| client.get(url))?;
        if response.status == 200 && response.body.is_object() {
            return Ok(Some(Metadata(response.body)));
        }
    }
    Ok(None)
}

/// Whether `url` is `resource` itself, or a path below `resource`.
fn is_within(url: &Url, resource: &Url) -> bool {
    let path = format!("{}/", path_of(url));
    let prefix = format!("{}/", path_of(resource));
    origin_of(url) == origin_of(resource) && path.starts_with(&prefix)
}

fn origin_of(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The path, without trailing slashes.
fn path_of(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}
