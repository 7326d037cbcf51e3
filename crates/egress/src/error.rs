//! Why a relay could not be set up.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the proxy in {0} is not an http:// address, the only kind that the relay can use")]
    Proxy(&'static str),
    #[error("the secret `{0}` has characters that cannot go in a header")]
    InvalidKey(String),
    #[error("could not make its certificate: {0}")]
    Certificate(CertificateError),
}

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error(transparent)]
    Issue(#[from] rcgen::Error),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}
