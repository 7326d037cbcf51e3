//! Logs in to a remote addon with OAuth, and out again.

use std::ffi::OsStr;

use stockade_http::oauth::{self, Authorization, LoginOptions, ResourceServer, Tokens};
use stockade_launch::{FilledEndpoint, Launch, Secrets};
use stockade_policy::server::ServerEntry;
use stockade_store::audit::ChangeEvent;
use stockade_store::file;
use stockade_types::AddonName;

use super::callback::{AddressSender, Callback};
use super::entry::installed_entry;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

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

        let callback = Callback::bind(request.port).map_err(Error::CallbackPort)?;
        let options = LoginOptions {
            redirect_uri: callback.redirect_uri(),
            client_id: request.client_id,
            client_secret: client_secret(ops, request.client_secret_variable)?,
            scopes: request.scopes,
        };
        let previous = ops.store().login(&server)?;
        let authorization =
            Authorization::start(remote, &previous, options).map_err(Error::Login)?;
        show(LoginPage {
            url: authorization.url.to_string(),
            scope: authorization.scope().to_owned(),
            pasted: callback.address_sender(),
        });
        let answer = callback.wait(ops, |address| authorization.matches_callback(address))?;
        let tokens = authorization.finish(&answer).map_err(Error::Login)?;
        Ok(Self { server, tokens })
    }
}

impl Plan for SaveLogin {
    type Outcome = ();

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        let Self { server, tokens } = self;
        ops.store().change_login(&server, |login| {
            *login = oauth::Login { tokens: Some(tokens), challenge: None };
        })?;
        ops.store().signal_gateways_to_reload()?;
        Ok(Done::logged((), [ChangeEvent::LoggedIn { addon: server.name }]))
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
        file::remove_if_present(&ops.store().login_file(&addon))?;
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
