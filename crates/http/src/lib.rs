//! Stockade's HTTP client, with the system's certificates, the user's proxy, timeouts and size
//! limits.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod body;
mod client;
mod cookies;
mod decoder;
mod download;
mod error;
#[doc(hidden)]
pub mod for_fuzzing;
pub mod oauth;
mod origin_client;
mod response;
mod runtime;

pub use body::{ACCEPTED_ENCODINGS, Body};
pub use client::is_private_channel;
pub use cookies::CookieJar;
pub use download::Download;
pub use error::Error;
pub use origin_client::{OriginClient, is_within_origin};
pub use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
pub use reqwest::{Method, RequestBuilder, Response, Url};
pub use response::successful;

#[cfg(test)]
mod tests {
    use std::fmt::{Debug, Display};

    use serde_json::json;
    use static_assertions::assert_not_impl_any;

    use crate::oauth::{Authorization, Login, LoginOptions, ResourceServer, Tokens};
    use crate::{CookieJar, Download, Error};

    #[test]
    fn no_type_prints_a_secret() {
        assert_not_impl_any!(Authorization<'_>: Debug, Display);
        assert_not_impl_any!(CookieJar: Debug, Display);
        assert_not_impl_any!(Download<'_>: Debug, Display);
        assert_not_impl_any!(ResourceServer<'_>: Debug, Display);
        assert_not_impl_any!(Login: Display);
        assert_not_impl_any!(LoginOptions: Display);
        assert_not_impl_any!(Tokens: Display);

        let secret = "hunter2";
        let tokens =
            json!({ "client_secret": secret, "access_token": secret, "refresh_token": secret });
        let login: Login = serde_json::from_value(json!({ "grant": tokens })).unwrap();
        let options = LoginOptions { client_secret: Some(secret.into()), ..Default::default() };
        let error = Error::Status {
            host: "a.test".into(),
            status: 401,
            body: format!("the key {secret} is wrong"),
            retry_after: None,
        };
        let printed = format!("{login:?} {options:?} {error:?} {error}");
        assert!(!printed.contains(secret), "{printed}");
    }
}
