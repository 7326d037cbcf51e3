//! One login: the address that the user opens, and the one that their browser is sent back to.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::discovery::{Discovered, strings};
use super::{Error, Login, ResourceServer, Tokens, refusal};
use crate::Url;

/// What the user has chosen.
#[derive(Debug, Default)]
pub struct LoginOptions {
    pub redirect_uri: String,
    /// A client that is registered already, or the address of a client's metadata document.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// In place of those that the server asks for.
    pub scopes: Vec<String>,
}

pub struct Authorization<'a> {
    /// For the browser. It is https, or on loopback.
    pub url: Url,
    server: ResourceServer<'a>,
    grant: Tokens,
    redirect_uri: String,
    verifier: String,
    state: String,
    promises_issuer: bool,
}

fn random() -> Result<String, Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Unsound(format!("no random bytes: {error}")))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

impl<'a> Authorization<'a> {
    pub fn start(
        server: ResourceServer<'a>,
        earlier: &Login,
        options: LoginOptions,
    ) -> Result<Self, Error> {
        let Discovered { resource, scopes, issuer, metadata } =
            server.discover(earlier.challenge.as_deref())?;
        let endpoint = |key: &str| {
            server.check(&format!("its `{key}`"), metadata[key].as_str().unwrap_or_default())
        };
        let (mut url, token_endpoint) =
            (endpoint("authorization_endpoint")?, endpoint("token_endpoint")?.into());

        let mut wanted = options.scopes.clone();
        if wanted.is_empty() {
            // A refusal may name only the scope that is lacking.
            let held = earlier
                .grant
                .iter()
                .filter(|old| old.issuer == issuer)
                .flat_map(|old| old.scope.split_whitespace());
            wanted = held.map(Into::into).chain(scopes).collect();
        }
        let lasting = strings(&metadata["scopes_supported"])
            .into_iter()
            .find(|scope| scope == "offline_access");
        wanted.extend(lasting.filter(|_| !wanted.is_empty()));
        wanted.sort();
        wanted.dedup();

        let mut grant = Tokens {
            issuer,
            token_endpoint,
            resource,
            scope: wanted.join(" "),
            ..Tokens::default()
        };
        grant.identify(server, &metadata, &options)?;
        let (verifier, state) = (random()?, random()?);
        url.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &grant.client_id),
                ("redirect_uri", &options.redirect_uri),
            ])
            .extend_pairs([
                ("code_challenge", &*URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
                ("code_challenge_method", "S256"),
            ])
            .extend_pairs([("state", &state), ("resource", &grant.resource)])
            .extend_pairs(
                [("scope", &grant.scope)].into_iter().filter(|(_, scope)| !scope.is_empty()),
            );
        let promises_issuer = metadata["authorization_response_iss_parameter_supported"] == true;
        Ok(Self {
            url,
            server,
            grant,
            redirect_uri: options.redirect_uri,
            verifier,
            state,
            promises_issuer,
        })
    }

    pub fn scope(&self) -> &str {
        &self.grant.scope
    }

    /// Whether the browser was sent to this address by this login.
    pub fn is_answered_by(&self, address: &str) -> bool {
        parameter(address, "state").as_ref() == Some(&self.state)
    }

    pub fn finish(mut self, address: &str) -> Result<Tokens, Error> {
        let is_issuers = parameter(address, "iss")
            .map_or(!self.promises_issuer, |issuer| issuer == self.grant.issuer);
        if !self.is_answered_by(address) || !is_issuers {
            return Err(Error::Unsound(
                "the answer is not from the authorization server that was asked".into(),
            ));
        }
        let said: Value = ["error", "error_description"]
            .map(|key| (key, parameter(address, key)))
            .into_iter()
            .collect();
        let code = parameter(address, "code").ok_or_else(|| refusal(400, &said))?;
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", &self.redirect_uri),
            ("code_verifier", &self.verifier),
        ];
        self.grant.redeem(self.server, &fields).map(|()| self.grant)
    }
}

fn parameter(address: &str, name: &str) -> Option<String> {
    Url::parse(address.trim())
        .ok()?
        .query_pairs()
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into())
}

impl Tokens {
    /// Takes the client that the user named, or else registers one. Each login registers afresh, so
    /// no issuer ever sees what another gave out.
    fn identify(
        &mut self,
        server: ResourceServer<'_>,
        metadata: &Value,
        options: &LoginOptions,
    ) -> Result<(), Error> {
        let offered = strings(&metadata["token_endpoint_auth_methods_supported"]);
        let first_offered = |methods: &[&'static str]| {
            methods.iter().copied().find(|method| offered.iter().any(|one| one == method))
        };
        let with_secret = first_offered(&["client_secret_basic", "client_secret_post"]);
        if let Some(client_id) = &options.client_id {
            (self.client_id, self.client_secret) =
                (client_id.clone(), options.client_secret.clone());
            self.posts_secret = with_secret == Some("client_secret_post");
            return Ok(());
        }
        let endpoint = server.check(
            "its `registration_endpoint`",
            metadata["registration_endpoint"].as_str().ok_or(Error::NoRegistration)?,
        )?;
        let method = first_offered(&["none"]).or(with_secret).unwrap_or("none");
        let mut client = json!({
            "client_name": "Stockade",
            "application_type": "native",
            "redirect_uris": [options.redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        if !self.scope.is_empty() {
            client["scope"] = self.scope.as_str().into();
        }
        let (status, answer) = server.exchange(|http| {
            http.post(endpoint).header("content-type", "application/json").body(client.to_string())
        })?;
        let method = answer["token_endpoint_auth_method"].as_str().unwrap_or(method);
        self.client_id =
            answer["client_id"].as_str().ok_or_else(|| refusal(status, &answer))?.to_owned();
        self.client_secret =
            answer["client_secret"].as_str().filter(|_| method != "none").map(Into::into);
        self.posts_secret = method == "client_secret_post";
        Ok(())
    }
}
