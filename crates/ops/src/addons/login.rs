//! Logs in to a remote addon with OAuth, and out again.

use std::ffi::OsStr;

use stockade_http::oauth::{self, Authorization, LoginOptions, ResourceServer, Tokens};
use stockade_launch::{FilledEndpoint, Launch, Secrets};
use stockade_policy::server::ServerEntry;
use stockade_store::audit::ChangeEvent;
use stockade_store::{SecretRemoval, SecretStorage};
use stockade_types::AddonName;

use super::callback::{AddressSender, Callback};
use super::entry::installed_entry;
use super::redirect::{self, Redirect};
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};
use crate::secrets::Place;

#[derive(Debug, Clone, Default)]
pub struct LoginRequest {
    pub addon: String,
    /// In place of the scopes that the server names.
    pub scopes: Vec<String>,
    /// A client that is registered already, or the URL of its metadata document.
    pub client_id: Option<String>,
    /// The variable that holds that client's secret.
    pub client_secret_variable: Option<String>,
    /// The port that the browser returns to. With 0, any free port is taken.
    pub port: u16,
    /// The address that the browser returns to, where the client is registered for a certain one.
    pub redirect_uri: Option<String>,
    /// Whether the tokens go in a private file even where there is a keyring.
    pub keeps_in_file: bool,
}

/// Where the user has to log in.
pub struct LoginPage {
    pub url: String,
    pub scope: String,
    pub pasted: AddressSender,
}

/// Stores the tokens of a login. The user consented in the browser, so nothing more is asked.
pub struct SaveLogin {
    server: ServerEntry,
    tokens: Tokens,
    wanted: SecretStorage,
}

impl SaveLogin {
    /// Has the front end `show` the login page, and waits until the user has logged in there.
    pub fn plan(
        ops: &Ops,
        request: LoginRequest,
        show: impl FnOnce(LoginPage),
    ) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let server = installed_entry(ops, &rules.config, &request.addon)?;
        check_remote(&server)?;
        Launch::addon(ops.user(), &rules, &server).admit()?;
        let secrets = Secrets::of(ops.user(), &server)?;
        let url = FilledEndpoint::of(ops.user(), &server, &secrets).url;
        let roots = stockade_gateway::extra_root_certificates(ops.user(), &server)?;
        let remote =
            ResourceServer { url: url.as_str(), extra_root_certificates: roots.as_deref() };

        let previous = previous_login(ops, &server)?;
        let options = LoginOptions {
            redirect_uri: String::new(),
            client_id: request.client_id,
            client_secret: client_secret(ops, request.client_secret_variable)?,
            scopes: request.scopes,
        };
        let start = |uri| {
            let Redirect { uri, listeners } = Redirect::bind(uri, request.port)?;
            let options = LoginOptions { redirect_uri: uri, ..options.clone() };
            let started = Authorization::start(remote, &previous, options).map_err(Error::Login)?;
            Ok((started, Callback::new(listeners)))
        };
        let (authorization, callback) = match &request.redirect_uri {
            Some(uri) => start(uri.as_str())?,
            // Some issuers register only the number of loopback, and some only its name.
            None => match start(redirect::BY_NUMBER) {
                Err(Error::Login(error)) if error.may_be_about_redirect() => {
                    start(redirect::BY_NAME)?
                }
                other => other?,
            },
        };
        show(LoginPage {
            url: authorization.url.to_string(),
            scope: authorization.scope().to_owned(),
            pasted: callback.address_sender(),
        });
        let answer = callback.wait(ops, |address| authorization.matches_callback(address))?;
        let tokens = authorization.finish(&answer).map_err(Error::Login)?;
        let wanted =
            if request.keeps_in_file { SecretStorage::File } else { SecretStorage::Keyring };
        Ok(Self { server, tokens, wanted })
    }
}

/// The previous tokens only say which scopes to ask for again, so a keyring that does not give
/// them up stops no new login.
fn previous_login(ops: &Ops, server: &ServerEntry) -> Result<oauth::Login, Error> {
    let store = ops.store();
    let stored = store.login_with_tokens(server).or_else(|_| store.login(server))?;
    Ok(oauth::Login { tokens: stored.tokens, challenge: stored.challenge })
}

impl Plan for SaveLogin {
    type Outcome = Place;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Place>, Error> {
        let Self { server, tokens, wanted } = self;
        let storage = ops.store().save_login(&server, tokens, wanted)?;
        let place = Place::of(storage, wanted, ops.store().login_file(&server.name));
        ops.store().signal_gateways_to_reload()?;
        Ok(Done::logged(place, [ChangeEvent::LoggedIn { addon: server.name }]))
    }
}

pub struct LogOut(AddonName);

impl LogOut {
    pub fn plan(ops: &Ops, name: &str) -> Result<Self, Error> {
        let server = installed_entry(ops, &ops.config()?, name)?;
        check_remote(&server)?;
        Ok(Self(server.name))
    }
}

impl Plan for LogOut {
    type Outcome = ();

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        let Self(addon) = self;
        if let SecretRemoval::LeftInKeyring(error) = ops.store().remove_login(&addon)? {
            ops.warn(&format!(
                "the tokens are out of use but stay in the keyring, since {error}; delete \
                 \"Stockade: the login of {addon}\" there"
            ));
        }
        Ok(Done::logged((), [ChangeEvent::LoggedOut { addon }]))
    }
}

fn check_remote(server: &ServerEntry) -> Result<(), Error> {
    match server.transport.endpoint() {
        Some(_) => Ok(()),
        None => Err(Error::LocalHasNoLogin(server.name.clone())),
    }
}

fn client_secret(ops: &Ops, variable: Option<String>) -> Result<Option<String>, Error> {
    let Some(variable) = variable else { return Ok(None) };
    match ops.user().env.get(OsStr::new(&variable)).and_then(|value| value.to_str()) {
        Some(secret) => Ok(Some(secret.to_owned())),
        None => Err(Error::ClientSecretUnset(variable)),
    }
}
