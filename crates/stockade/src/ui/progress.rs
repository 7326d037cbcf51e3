//! Long steps: a spinner on a terminal, and a line each elsewhere.

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use stockade_diagnostics::text;
use stockade_install::Progress;

#[derive(Default)]
pub(crate) struct Steps(RefCell<Option<ProgressBar>>);

impl Steps {
    pub(crate) fn finish(&self) {
        if let Some(spinner) = self.0.take() {
            spinner.finish_and_clear();
            super::status(&format!(
                "  {} ({:.1} s)",
                spinner.message(),
                spinner.elapsed().as_secs_f32()
            ));
        }
    }
}

impl Progress for Steps {
    fn step(&self, what: &str) {
        self.finish();
        if !io::stderr().is_terminal() {
            return super::status(&format!("{what}..."));
        }
        let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_message(text::one_line(what).into_owned());
        spinner.enable_steady_tick(Duration::from_millis(100));
        self.0.replace(Some(spinner));
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        self.finish();
    }
}
