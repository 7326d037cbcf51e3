//! `stockade addon logs`

use serde_json::json;
use stockade_launch::Host;
use stockade_policy::server::check_name;
use stockade_store::file::{self, Follower};

use crate::args::Logs;
use crate::failure::{DONE, Outcome};
use crate::ui;

pub(super) fn run(host: &Host, args: &Logs) -> Outcome {
    let (name, log) = (&args.name, host.store.addon_log(&args.name));
    if check_name(name).is_err() || !log.current.exists() && !log.previous.exists() {
        let config = host.store.config()?;
        config.entry(name).ok_or_else(|| stockade_install::Error::not_installed(name, &config))?;
        check_name(name)?;
        ui::status(&format!("{name} has printed nothing yet."));
    }
    let mut follower = Follower::new(&log.current);
    let older = file::read_if_present(&log.previous)?.unwrap_or_default();
    let text = String::from_utf8_lossy(&older).into_owned() + &follower.new_lines()?;
    let skipped = args.lines.map_or(0, |last| text.lines().count().saturating_sub(last));
    text.lines().skip(skipped).for_each(|line| print(line, args.format.json));
    while args.follow && ui::wait_unless_output_closed() {
        follower.new_lines()?.lines().for_each(|line| print(line, args.format.json));
    }
    DONE
}

fn print(line: &str, as_json: bool) {
    if !as_json {
        return ui::say(line);
    }
    let (time, rest) = line.split_once(' ').unwrap_or_default();
    let (source, text) = rest.split_once(": ").unwrap_or(("", rest));
    ui::raw_json(&json!({ "time": time, "source": source, "text": text }).to_string());
}
