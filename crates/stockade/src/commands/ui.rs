//! `stockade ui`

use stockade_diagnostics::{Hint, with_causes};

use crate::args::Ui;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui;

pub(super) fn run(Ui { port, no_open }: Ui) -> Outcome {
    // Without a home there is nothing to show, and that is better said here than on the page.
    ui::open_ops()?;
    let opens_browser = !no_open && ui::has_browser();
    let served = stockade_ui::serve(port.unwrap_or(0), opens_browser, |addresses| {
        ui::say(&addresses.with_token);
        ui::status("Whoever has this address can see what your agents did. Ctrl-C ends it.");
        if let Some(address) = &addresses.with_ticket {
            ui::open_browser(address);
        }
    });
    match served {
        Ok(()) => DONE,
        Err(error) => Err(match error.hint() {
            Some(hint) => Failure::new(with_causes(&error), hint),
            None => Failure::plain(with_causes(&error)),
        }),
    }
}
