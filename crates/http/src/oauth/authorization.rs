//! One login, from the URL that the user opens to the callback that the browser is sent back to.

use oauth2::basic::BasicClient;
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, CsrfToken, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope,
};
use reqwest::Url;

use super::discovery::{Discovered, discover};
use super::error::{Error, Refusal, Violation};
use super::options::LoginOptions;
use super::registration::ClientCredentials;
use super::resource_server::ResourceServer;
use super::tokens::{Login, Tokens};
use crate::error::Error as HttpError;

const STATE_BYTES: u32 = 32;
/// The scope without which some issuers give no refresh token.
const OFFLINE_ACCESS: &str = "offline_access";

/// A login that waits for the user.
pub struct Authorization<'a> {
    /// The page for the browser to open. The URL is https, or on loopback.
    pub url: Url,
    server: ResourceServer<'a>,
    /// The login's result, which still lacks the tokens themselves.
    tokens: Tokens,
    redirect_uri: RedirectUrl,
    verifier: PkceCodeVerifier,
    state: CsrfToken,
    /// Whether the issuer has promised to name itself in the callback (RFC 9207).
    requires_issuer: bool,
}

impl<'a> Authorization<'a> {
    pub fn start(
        server: ResourceServer<'a>,
        previous: &Login,
        options: LoginOptions,
    ) -> Result<Self, Error> {
        let discovered = discover(server, previous.challenge.as_deref())?;
        let metadata = &discovered.issuer_metadata;
        let authorization_endpoint = metadata.endpoint(server, "authorization_endpoint")?;
        let token_endpoint = metadata.endpoint(server, "token_endpoint")?;
        let scope = choose_scope(&discovered, previous, &options);
        let issuer = metadata.string("issuer").unwrap_or_default().to_owned();
        let credentials = match ClientCredentials::obtain(server, metadata, &options, &scope) {
            Err(error @ Error::Refused(_))
                if discovered.is_assumed && !error.may_be_about_redirect() =>
            {
                return Err(Violation::NoMetadata { issuer }.into());
            }
            other => other?,
        };
        let names_prompt = authorization_endpoint.query_pairs().any(|(key, _)| key == "prompt");
        let tokens = Tokens {
            issuer,
            token_endpoint: token_endpoint.into(),
            resource: discovered.resource,
            credentials,
            scope,
            ..Tokens::default()
        };

        let redirect_uri = RedirectUrl::new(options.redirect_uri).map_err(|_| HttpError::BadUrl)?;
        let client = BasicClient::new(ClientId::new(tokens.credentials.client_id.clone()))
            .set_auth_uri(AuthUrl::from_url(authorization_endpoint))
            .set_redirect_uri(redirect_uri.clone());
        let (code_challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = client
            .authorize_url(|| CsrfToken::new_random_len(STATE_BYTES))
            .set_pkce_challenge(code_challenge)
            .add_extra_param("resource", &tokens.resource);
        if !tokens.scope.is_empty() {
            request = request.add_scope(Scope::new(tokens.scope.clone()));
        }
        // OpenID Connect ignores `offline_access` unless the user is asked for consent.
        if tokens.scope.split(' ').any(|scope| scope == OFFLINE_ACCESS) && !names_prompt {
            request = request.add_extra_param("prompt", "consent");
        }
        let (url, state) = request.url();
        let requires_issuer = metadata.is_true("authorization_response_iss_parameter_supported");
        Ok(Self { url, server, tokens, redirect_uri, verifier, state, requires_issuer })
    }

    /// The scopes that the login requests, separated by spaces.
    pub fn scope(&self) -> &str {
        &self.tokens.scope
    }

    /// Whether `callback`, the URL that the browser was sent back to, belongs to this login.
    pub fn matches_callback(&self, callback: &str) -> bool {
        query_parameter(callback, "state").as_ref() == Some(self.state.secret())
    }

    /// Exchanges the code in `callback` for tokens.
    pub fn finish(self, callback: &str) -> Result<Tokens, Error> {
        if !self.matches_callback(callback) || !self.is_from_issuer(callback) {
            return Err(Violation::WrongCallback.into());
        }
        let Some(code) = query_parameter(callback, "code") else {
            let error = query_parameter(callback, "error");
            let description = query_parameter(callback, "error_description");
            let refusal = Refusal::new(400, error.as_deref(), description.as_deref());
            return Err(Error::Refused(refusal));
        };
        let mut tokens = self.tokens;
        let response = tokens.endpoint(self.server).exchange_code(
            AuthorizationCode::new(code),
            self.verifier,
            self.redirect_uri,
        )?;
        tokens.update(&response);
        Ok(tokens)
    }

    fn is_from_issuer(&self, callback: &str) -> bool {
        match query_parameter(callback, "iss") {
            Some(issuer) => issuer == self.tokens.issuer,
            None => !self.requires_issuer,
        }
    }
}

/// The scopes to request, sorted and separated by spaces.
fn choose_scope(discovered: &Discovered, previous: &Login, options: &LoginOptions) -> String {
    let metadata = &discovered.issuer_metadata;
    let mut scopes: Vec<&str> = options.scopes.iter().map(String::as_str).collect();
    if scopes.is_empty() {
        scopes.extend(discovered.scopes.iter().map(String::as_str));
        // A challenge may name only the missing scope, so the previous login's scopes are kept.
        if let Some(tokens) = &previous.tokens
            && metadata.string("issuer") == Some(&tokens.issuer)
        {
            scopes.extend(tokens.scope.split_whitespace());
        }
    }
    // Requested alone, `offline_access` would take the place of the issuer's default scopes.
    if !scopes.is_empty() && metadata.lists("scopes_supported", OFFLINE_ACCESS) {
        scopes.push(OFFLINE_ACCESS);
    }
    scopes.sort_unstable();
    scopes.dedup();
    scopes.join(" ")
}

fn query_parameter(url: &str, name: &str) -> Option<String> {
    let url = Url::parse(url.trim()).ok()?;
    let (_, value) = url.query_pairs().find(|(key, _)| key == name)?;
    Some(value.into_owned())
}
