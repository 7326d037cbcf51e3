//! `stockade addon logs`

use serde_json::json;
use stockade_launch::UserContext;

use crate::args::addon::Logs;
use crate::commands::log::print_tail;
use crate::failure::Outcome;
use crate::ui;

pub(super) fn run(user: &UserContext, Logs { name, tail }: &Logs) -> Outcome {
    let log = match name.parse() {
        Ok(name) => user.store.addon_log(&name),
        Err(_) => {
            user.store.addon_log(&super::installed_entry(user, &user.store.config()?, name)?.name)
        }
    };
    if !log.current.exists() && !log.previous.exists() {
        super::installed_entry(user, &user.store.config()?, name)?;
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
