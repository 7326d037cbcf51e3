//! From a server's refusal to its authorization server's metadata (RFC 9728, RFC 8414, OpenID).

use serde_json::{Value, json};

use super::{Error, PATIENCE, ResourceServer};
use crate::{Url, blocking, same_origin_client};

pub(super) struct Discovered {
    /// The server's own name for itself.
    pub(super) resource: String,
    /// Those that the server asks for.
    pub(super) scopes: Vec<String>,
    pub(super) issuer: String,
    pub(super) metadata: Value,
}

/// A parameter of a `WWW-Authenticate` header.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let is_whole = |(at, _): &(usize, &str)| challenge[..*at].ends_with([' ', ',']);
    let (at, found) = challenge.match_indices(&format!("{name}=")).find(is_whole)?;
    let value = &challenge[at + found.len()..];
    value
        .strip_prefix('"')
        .map_or_else(|| value.split([',', ' ']).next(), |quoted| quoted.split('"').next())
}

pub(super) fn strings(value: &Value) -> Vec<String> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|one| Some(one.as_str()?.to_owned()))
        .collect()
}

impl ResourceServer<'_> {
    /// What it says to a request without a token, unless it lets that one pass.
    fn challenge(&self) -> Result<Option<String>, Error> {
        let ask = async {
            let request = same_origin_client(self.more_roots)?.post(self.url).timeout(PATIENCE);
            let request = request
                .header("content-type", "application/json")
                .header("accept", "application/json, text/event-stream");
            let response =
                request.body(r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#).send().await?;
            Ok::<_, crate::Error>(
                response
                    .headers()
                    .get("www-authenticate")
                    .and_then(|value| Some(value.to_str().ok()?.to_owned())),
            )
        };
        Ok(blocking(ask)??)
    }

    fn first_found(&self, what: &str, addresses: &[String]) -> Result<Option<Value>, Error> {
        for address in addresses {
            let url = self.check(what, address)?;
            if let (200, found @ Value::Object(_)) = self.exchange(|client| client.get(url))? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub(super) fn discover(&self, challenge: Option<&str>) -> Result<Discovered, Error> {
        let own = self.check("the addon's address", self.url)?;
        let challenge = challenge
            .map_or_else(|| self.challenge(), |known| Ok(Some(known.to_owned())))?
            .unwrap_or_default();
        let (origin, path) = parts(&own);
        let known = |path: &str| format!("{origin}/.well-known/oauth-protected-resource{path}");
        let named =
            parameter(&challenge, "resource_metadata").map(|address| vec![address.to_owned()]);
        let about = self.first_found(
            "its metadata's address",
            &named.unwrap_or_else(|| vec![known(path), known("")]),
        )?;
        // In 2025-03-26 a server had no such metadata, and was its own authorization server.
        let about = about.unwrap_or_else(
            || json!({ "resource": format!("{origin}{path}"), "authorization_servers": [origin] }),
        );

        let resource = about["resource"].as_str().unwrap_or_default().to_owned();
        let covers_it = |named: Url| {
            parts(&named).0 == origin
                && format!("{path}/").starts_with(&format!("{}/", parts(&named).1))
        };
        if !Url::parse(&resource).is_ok_and(covers_it) {
            return Err(Error::Unsound("its metadata is that of another server".into()));
        }
        let issuer =
            strings(&about["authorization_servers"]).into_iter().next().unwrap_or_default();
        let asked = parameter(&challenge, "scope")
            .map(|scope| scope.split_whitespace().map(Into::into).collect());
        let scopes = asked.unwrap_or_else(|| strings(&about["scopes_supported"]));
        let metadata = self.metadata_of(&issuer)?;
        Ok(Discovered {
            resource,
            scopes,
            issuer: metadata["issuer"].as_str().unwrap_or_default().to_owned(),
            metadata,
        })
    }

    fn metadata_of(&self, issuer: &str) -> Result<Value, Error> {
        let url = self.check("its authorization server", issuer)?;
        let (origin, path) = parts(&url);
        let addresses = [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        let metadata = self.first_found("its authorization server", &addresses)?;
        let metadata = metadata
            .ok_or_else(|| Error::Unsound(format!("{issuer} publishes no OAuth metadata")))?;
        if metadata["issuer"].as_str().map(|own| own.trim_end_matches('/'))
            != Some(issuer.trim_end_matches('/'))
        {
            return Err(Error::Unsound(format!(
                "the metadata at {issuer} is that of another issuer"
            )));
        }
        match strings(&metadata["code_challenge_methods_supported"]).contains(&"S256".to_owned()) {
            true => Ok(metadata),
            false => Err(Error::Unsound(format!("{issuer} does not offer PKCE"))),
        }
    }
}

/// The origin, and the path without a last slash.
fn parts(url: &Url) -> (String, &str) {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}
