//! `stockade oracle run`

use std::io::{self, BufRead, Read};

use serde_json::json;
use stockade_launch::UserContext;
use stockade_launch::oracle::{Cause, Oracle};
use stockade_manifest::oracle::{Input, Typed};
use stockade_store::{Error as StoreError, file};
use zeroize::Zeroizing;

use crate::args::oracle::Run;
use crate::failure::{DONE, Failure, Outcome};
use crate::locked;
use crate::ui::{self, Echo, Keyboard};

pub(super) fn run(user: &UserContext, args: &Run) -> Outcome {
    let rules = &user.store.rules()?;
    let oracle = match super::folder(user, &args.oracle) {
        Some(folder) => Oracle::read(&folder)?,
        None => locked::catalog(user).get(&args.oracle)?,
    };
    oracle.admit(user, rules)?;
    let content = file::read(&args.file, rules.config.console.max_object_bytes.0).map_err(
        |error| match error {
            StoreError::Invalid { .. } => {
                Failure::new(error.to_string(), "`console.max_object_bytes` sets it")
            }
            other => other.into(),
        },
    )?;
    if !oracle.origin.is_official() {
        ui::warn(&format!("`{}/{}` is unofficial", oracle.origin.label(), oracle.manifest.name));
    }
    let values = read_values(&oracle.manifest.meaning.inputs, &args.input)?;
    let ran = oracle.run((user, rules), &content, &values, None)?;

    let (name, result) = (&oracle.manifest.name, ran.answer.ok().map(u8::from));
    if args.format.json {
        ui::json(&json!({
            "oracle": name, "version": oracle.manifest.version, "official": oracle.origin.is_official(),
            "result": result, "error": result.is_none().then_some("plugin_error"),
            "cause": ran.answer.err().map(Cause::label), "detail": ran.detail,
        }));
    } else {
        result.inspect(|result| ui::say(&result.to_string()));
        ran.detail.lines().for_each(ui::status);
    }
    let Err(cause) = ran.answer else { return DONE };
    let hint = match cause {
        Cause::ExitCode(_) => {
            "the file may be of another type, damaged, or otherwise outside the question"
        }
        Cause::Signal(_) | Cause::Timeout => {
            "it may have passed a limit; `stockade oracle info` shows them"
        }
        Cause::InvalidOutput | Cause::OutputTooLong => {
            "an oracle writes exactly 1 or 0, and exits with status 0"
        }
    };
    Err(Failure::new(format!("plugin_error: `{name}` gave no answer: {cause}"), hint))
}

/// Never from an argument, which other processes can read. Those that are `named` come first.
fn read_values(inputs: &[Input], named: &[String]) -> Result<Typed, Failure> {
    let position = |input: &&Input| named.iter().position(|name| *name == input.name);
    if named.iter().any(|name| inputs.iter().all(|input| input.name != *name)) {
        let names: Vec<_> = inputs.iter().map(|input| input.name.as_str()).collect();
        let hint = match names[..] {
            [] => "this oracle has no inputs".to_owned(),
            _ => format!("give a name alone ({}), and its value is asked for", names.join(", ")),
        };
        return Err(Failure::usage("--input does not name one of the oracle's inputs", hint));
    }
    let mut ordered: Vec<_> = inputs.iter().collect();
    ordered.sort_by_key(|input| position(input).unwrap_or(usize::MAX));
    let mut keyboard = if inputs.is_empty() { None } else { Keyboard::open() };
    let read = |input: &Input| {
        let value = match &mut keyboard {
            Some(keyboard) => {
                keyboard.line(&format!("{} ({}): ", input.name, input.describe()), Echo::Off)?
            }
            None => next_line().ok_or_else(|| {
                Failure::new(
                    format!("no value for `{}`", input.name),
                    "run it in a terminal, or give a line of UTF-8 on standard input",
                )
            })?,
        };
        Ok((input.name.clone(), value))
    };
    ordered.into_iter().map(read).collect()
}

fn next_line() -> Option<Zeroizing<String>> {
    let mut line = Zeroizing::new(String::new());
    io::stdin().lock().take(4096).read_line(&mut line).ok().filter(|length| *length > 0)?;
    Some(line.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']).to_owned().into())
}
