//! A legacy server's question outside any call: once it is initialized, and again when its client's
//! roots have changed. The tool `answered` tells the last answer.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::client::{self, has_capability};
use crate::flags::{flag_value, has_flag};
use crate::questions;

/// A real server looks at each root on the disk before it takes them.
const TIME_TO_TAKE_AN_ANSWER: Duration = Duration::from_millis(5);
const LATENESS: Duration = Duration::from_millis(150);
const ASKING_INTERVAL: Duration = Duration::from_millis(40);

static LAST_ANSWER: Mutex<Value> = Mutex::new(Value::Null);

pub(crate) fn on_notification(method: &str) {
    let question = match (flag_value("--ask-at-start").as_deref(), method) {
        (Some("roots"), "notifications/initialized" | "notifications/roots/list_changed")
            if has_capability(&Value::Null, "roots") =>
        {
            questions::roots()
        }
        (Some("name"), "notifications/initialized") => questions::field("name", "string"),
        _ => return,
    };
    if has_flag("--ask-late") {
        thread::spawn(move || {
            thread::sleep(LATENESS);
            ask(question);
        });
    } else if has_flag("--keep-asking") {
        thread::spawn(move || {
            loop {
                ask(question.clone());
                thread::sleep(ASKING_INTERVAL);
            }
        });
    } else {
        ask(question);
    }
}

fn ask(question: Value) {
    let response = client::start_asking(question);
    thread::spawn(move || {
        let response = response.recv().unwrap();
        thread::sleep(TIME_TO_TAKE_AN_ANSWER);
        *LAST_ANSWER.lock().unwrap() = response;
    });
}

pub(crate) fn last_answer() -> Value {
    LAST_ANSWER.lock().unwrap().clone()
}
