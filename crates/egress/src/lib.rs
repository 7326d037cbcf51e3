//! The relay: the far side of a confined program's network. The relay answers the program's DNS
//! lookups, makes the connections that the host rules allow, and adds the keys that the program
//! never sees.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod authority;
mod certificate;
mod client;
mod connection;
mod destination;
mod dns;
mod egress;
mod ending;
mod error;
mod failure;
mod front;
mod front_connection;
mod http;
mod intercept;
mod key;
mod late_errors;
mod mask;
mod name_servers;
mod opening;
mod proxy;
mod reached;
mod refused;
mod resolver;
mod router;
mod service;
mod service_names;
mod shared;
mod stream;
mod synthetic;

pub use authority::Authority;
pub use certificate::RENEW_AFTER;
pub use dns::{Transport, reply as dns_reply};
pub use egress::Egress;
pub use error::{CertificateError, Error};
pub use front::Front;
pub use http::{HttpVersion, relay_in_memory};
pub use key::Key;
pub use name_servers::Found;
pub use opening::Opening;
pub use proxy::Proxy;
pub use reached::OnReached;
pub use refused::Refused;

#[cfg(test)]
mod tests {
    use std::fmt::{Debug, Display};

    use static_assertions::assert_not_impl_any;

    use crate::certificate::Issued;
    use crate::mask::Mask;
    use crate::{Authority, Egress, Front, Key, Proxy};

    #[test]
    fn no_type_prints_a_secret() {
        assert_not_impl_any!(Authority: Debug, Display);
        assert_not_impl_any!(Egress: Debug, Display);
        assert_not_impl_any!(Front: Debug, Display);
        assert_not_impl_any!(Issued: Debug, Display);
        assert_not_impl_any!(Key: Debug, Display);
        assert_not_impl_any!(Mask: Debug, Display);
        assert_not_impl_any!(Proxy: Debug, Display);

        let bad_key = Key::new("KEY", "a.test".parse().unwrap(), "hunter2\n".to_owned().into());
        let bad_proxy = Proxy::from_variables(|_| Some("socks5://me:hunter2@a.test".to_owned()));
        for error in [bad_key.err().unwrap(), bad_proxy.err().unwrap()] {
            assert!(!format!("{error} {error:?}").contains("hunter2"));
        }
    }
}
