//! What every step of an install needs.

use std::sync::atomic::{AtomicBool, Ordering};

use stockade_launch::UserContext;
use stockade_policy::rules::Rules;

use crate::Error;
use crate::packs::PackRegistry;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub user: &'a UserContext,
    pub rules: &'a Rules,
    pub packs: &'a PackRegistry,
    pub progress: &'a dyn Progress,
    /// Set when the user presses Ctrl-C.
    pub interrupted: &'a AtomicBool,
    /// Whether package scripts and source builds may run.
    pub allow_scripts: bool,
}

impl Context<'_> {
    pub fn check_interrupted(&self) -> Result<(), Error> {
        if self.interrupted.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    /// Prepares a download that sends no token and stops when the user interrupts.
    pub(crate) fn http_get<'a>(
        &'a self,
        url: &'a str,
        max_bytes: u64,
    ) -> stockade_http::Download<'a> {
        stockade_http::Download { url, bearer: None, max_bytes, interrupted: self.interrupted }
    }
}

/// Shows the user how far an install has come.
pub trait Progress {
    /// Announces a new step, which ends the previous step.
    fn step(&self, what: &str);

    fn warn(&self, message: &str);
}
