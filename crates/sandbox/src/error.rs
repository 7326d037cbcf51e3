use std::io;

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not start the keeper process")]
    StartKeeper(#[source] io::Error),
    #[error("the keeper process ended unexpectedly")]
    KeeperLost(#[source] io::Error),
    #[error("could not {step}")]
    Setup {
        step: Step,
        #[source]
        cause: io::Error,
    },
}

/// The step of a launch that failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Step {
    #[error("prepare the process")]
    Prepare,
    #[error("drop capabilities")]
    DropCapabilities,
    #[error("open the granted path `{0}`")]
    OpenGrant(String),
    #[error("grant `{0}`, which now leads to another place")]
    RedirectedGrant(String),
    #[error("apply the Landlock rules")]
    Landlock,
    #[error("set up `bwrap`")]
    Bubblewrap,
    #[error("apply the seccomp filter")]
    Seccomp,
    #[error("supervise its connections, which needs a seccomp listener")]
    Supervise,
    #[error("apply the resource limits")]
    Limits,
    #[error("enter the working directory `{0}`")]
    EnterDirectory(String),
    #[error("execute `{0}`")]
    Execute(String),
}

/// A failed step, in the form that crosses from the keeper to its owner.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) step: Step,
    errno: Option<i32>,
    text: String,
}

impl Failure {
    pub(crate) fn new(step: Step, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        Self { step, errno: cause.raw_os_error(), text: cause.to_string() }
    }
}

impl From<Failure> for Error {
    fn from(Failure { step, errno, text }: Failure) -> Self {
        let cause = errno.map_or_else(|| io::Error::other(text), io::Error::from_raw_os_error);
        Self::Setup { step, cause }
    }
}

pub(crate) trait During<T> {
    fn during(self, step: Step) -> Result<T, Failure>;
}

impl<T, E: Into<io::Error>> During<T> for Result<T, E> {
    fn during(self, step: Step) -> Result<T, Failure> {
        self.map_err(|cause| Failure::new(step, cause))
    }
}
