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
    InvalidRequest(Malformed),
    #[error("its answer is not valid HTTP: {0}")]
    InvalidResponse(Malformed),
    #[error("it compressed an answer, in which the key could not be masked")]
    CompressedResponse,
    #[error("it asked for a tunnel, in which Stockade could check nothing")]
    Tunnel,
    #[error("its TLS handshake with Stockade, which adds its key, failed: {0}")]
    Handshake(io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What is wrong with an HTTP message.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum Malformed {
    #[error(transparent)]
    Syntax(#[from] httparse::Error),
    #[error("invalid method, target or status")]
    FirstLine,
    #[error("invalid header")]
    Field,
    #[error("the headers are too long")]
    TooLong,
    #[error("the length of the body is unclear")]
    Length,
    #[error("invalid chunk")]
    Chunk,
    #[error("invalid frame")]
    Frame,
    #[error("a switch of protocols that was not asked for")]
    Upgrade,
}
