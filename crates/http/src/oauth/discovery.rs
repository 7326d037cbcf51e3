//! Finds a server's authorization server and its metadata (RFC 9728, RFC 8414 and OpenID Connect).

use reqwest::{Method, Url};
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
    /// Whether no metadata was found, so that the endpoints are the defaults of MCP 2025-03-26.
    pub(super) is_assumed: bool,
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

    pub(super) fn lists_nothing(&self, key: &str) -> bool {
        self.strings(key).next().is_none()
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

    let published = fetch_resource_metadata(server, &server_url, &challenge)?;
    let origin = origin_of(&server_url);
    // In MCP 2025-03-26 a server has no such metadata, and is its own authorization server.
    let is_own_issuer = published.is_none();
    let own_name = format!("{origin}{}", path_of(&server_url));
    let metadata = published.unwrap_or_else(|| Metadata(json!({ "resource": own_name })));

    let resource = metadata.string("resource").unwrap_or_default();
    if !Url::parse(resource).is_ok_and(|resource| is_within(&server_url, &resource)) {
        return Err(Violation::WrongResource.into());
    }
    let scopes = match challenge.scope() {
        Some(scope) => scope.split_whitespace().map(str::to_owned).collect(),
        None => metadata.strings("scopes_supported").map(str::to_owned).collect(),
    };
    let issuer = metadata.strings("authorization_servers").next().unwrap_or(&origin);
    let found = fetch_issuer_metadata(server, issuer)?;
    let is_assumed = found.is_none();
    let issuer_metadata = match found {
        Some(found) => check_issuer_metadata(found, issuer, is_own_issuer)?,
        None if is_own_issuer => default_issuer_metadata(&origin),
        None => return Err(Violation::NoMetadata { issuer: issuer.to_owned() }.into()),
    };
    Ok(Discovered { resource: resource.to_owned(), scopes, issuer_metadata, is_assumed })
}

fn fetch_resource_metadata(
    server: ResourceServer<'_>,
    server_url: &Url,
    challenge: &Challenge,
) -> Result<Option<Metadata>, Error> {
    let origin = origin_of(server_url);
    let path = path_of(server_url);
    let mut urls = Vec::from_iter(challenge.resource_metadata().map(str::to_owned));
    urls.push(format!("{origin}/.well-known/oauth-protected-resource{path}"));
    urls.push(format!("{origin}/.well-known/oauth-protected-resource"));
    fetch_first(server, UrlRole::ResourceMetadata, urls, "resource")
}

fn fetch_issuer_metadata(
    server: ResourceServer<'_>,
    issuer: &str,
) -> Result<Option<Metadata>, Error> {
    let issuer_url = server.check_url(UrlRole::AuthorizationServer, issuer)?;
    let origin = origin_of(&issuer_url);
    let path = path_of(&issuer_url);
    let urls = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    fetch_first(server, UrlRole::AuthorizationServer, urls, "authorization_endpoint")
}

/// A server that is its own issuer has named none, so that issuer may have any path in its origin.
fn check_issuer_metadata(
    metadata: Metadata,
    issuer: &str,
    is_own_issuer: bool,
) -> Result<Metadata, Violation> {
    let stated = metadata.string("issuer").unwrap_or_default();
    let is_right = if is_own_issuer {
        Url::parse(stated).is_ok_and(|stated| origin_of(&stated) == issuer)
    } else {
        stated.trim_end_matches('/') == issuer.trim_end_matches('/')
    };
    let issuer = issuer.to_owned();
    if !is_right {
        return Err(Violation::WrongIssuer { issuer });
    }
    if !metadata.lists("code_challenge_methods_supported", "S256") {
        return Err(Violation::NoPkce { issuer });
    }
    Ok(metadata)
}

fn default_issuer_metadata(origin: &str) -> Metadata {
    Metadata(json!({
        "issuer": origin,
        "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{origin}/token"),
        "registration_endpoint": format!("{origin}/register"),
    }))
}

/// Tries `urls` in order, until a response has status 200 and `required_key`. Some servers answer
/// every path with a JSON object.
fn fetch_first(
    server: ResourceServer<'_>,
    role: UrlRole,
    mut urls: Vec<String>,
    required_key: &str,
) -> Result<Option<Metadata>, Error> {
    urls.dedup();
    for url in urls {
        let url = server.check_url(role, &url)?;
        let response = server.request_json(Method::GET, url.as_str(), |request| request)?;
        if response.status == 200 && response.body[required_key].is_string() {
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
