//! Keeps a call's progress rising, where the gateway has reported some before the addon does.

use std::borrow::Cow;

use stockade_json::Object;
use stockade_mcp::translate::with_params;

/// The gateway counts in millionths, so that nearly any value of the addon's is higher as it is.
const STEPS_IN_ONE: f64 = 1_000_000.0;

/// How many steps the gateway has reported.
#[derive(Default)]
pub(crate) struct OwnProgress(u32);

impl OwnProgress {
    /// Returns the next value to report.
    pub(crate) fn advance(&mut self) -> f64 {
        self.0 = self.0.saturating_add(1);
        self.value()
    }

    /// An addon's notification, with a value that is too low, such as 0, raised by just enough.
    pub(crate) fn keep_rising<'a>(&mut self, notification: &'a str) -> Cow<'a, str> {
        if self.0 == 0 {
            return notification.into();
        }
        let message = Object::parse(notification).unwrap_or_default();
        let reported = message.object("params").value("progress").as_f64();
        if reported.is_none_or(|reported| reported > self.value()) {
            return notification.into();
        }
        with_params(notification, |params| params.set("progress", self.advance())).into()
    }

    fn value(&self) -> f64 {
        f64::from(self.0) / STEPS_IN_ONE
    }
}
