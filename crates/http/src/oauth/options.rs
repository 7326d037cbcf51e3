//! What the user chooses for one login.

use std::fmt;

#[derive(Clone, Default)]
pub struct LoginOptions {
    pub redirect_uri: String,
    /// The id of a client that is registered already, or the URL of a client's metadata document.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The scopes to request. If there are none, the server's choice is used.
    pub scopes: Vec<String>,
}

/// Leaves out the client's secret.
impl fmt::Debug for LoginOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoginOptions")
            .field("redirect_uri", &self.redirect_uri)
            .field("client_id", &self.client_id)
            .field("scopes", &self.scopes)
            .finish_non_exhaustive()
    }
}
