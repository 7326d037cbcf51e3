//! `stockade addon logs`

use serde_json::json;
use stockade_launch::Host;
use stockade_policy::server::check_name;

use crate::args::addon::Logs;
use crate::commands::log::print_tail;
use crate::failure::Outcome;
use crate::ui;

pub(super) fn run(host: &Host, Logs { name, tail }: &Logs) -> Outcome {
    let log = host.store.addon_log(name);
    if check_name(name).is_err() || !log.current.exists() && !log.previous.exists() {
        super::installed_entry(host, &host.store.config()?, name)?;
        ui::status(&format!("{name} has printed nothing yet."));
    }
    print_tail(&[log.previous], &log.current, tail, |line| {
        let (time, rest) = line.split_once(' ').unwrap_or_default();
        let (source, text) = rest.split_once(": ").unwrap_or(("", rest));
        Some(if tail.format.json {
            json!({ "time": time, "source": source, "text": text }).to_string()
        } else {
            line.to_owned()
        })
    })
}
