//! Why the relay could not use a host that the rules allow.

use std::io;

/// The cause that [`Refused::Unreachable`](crate::Refused::Unreachable) shows to the user.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the name does not resolve on this machine")]
    Unresolved,
    #[error("it has used {0} names")]
    TooManyNames(usize),
    #[error("it has looked up {0} services, which is the limit")]
    TooManyServices(usize),
    #[error("no name server answered")]
    Unanswered,
    #[error("it has {0} connections open, which is the limit")]
    TooManyConnections(usize),
    #[error("your HTTPS proxy cannot be reached: {0}")]
    ProxyUnreachable(io::Error),
    #[error("your HTTPS proxy hung up")]
    ProxyHungUp,
    /// The status is 0 if the response is not HTTP.
    #[error("your HTTPS proxy answered {status}")]
    ProxyRefused { status: u16 },
    #[error("it did not accept the certificate with which Stockade adds its key: {0}")]
    CertificateRejected(io::Error),
    #[error("its request is not valid HTTP: {0}")]
    InvalidRequest(hyper::Error),
    #[error("its answer is not valid HTTP: {0}")]
    InvalidResponse(hyper::Error),
    #[error("it compressed an answer, in which the key could not be masked")]
    CompressedResponse,
    #[error(transparent)]
    Handshake(hyper::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}
