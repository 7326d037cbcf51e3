//! `stockade oracle run`

use std::io::{self, BufRead, Read};

use serde_json::json;
use stockade_manifest::oracle::{Input, InputValues};
use stockade_ops::Ops;
use stockade_ops::oracles::{LocalRun, NoAnswer};
use zeroize::Zeroizing;

use crate::args::oracle::Run;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Echo, Keyboard};

const MAX_LINE_BYTES: u64 = 4096;

pub(super) fn run(ops: &Ops, args: &Run) -> Outcome {
    let oracle = LocalRun::prepare(ops, &args.oracle, &args.file)?;
    let manifest = oracle.manifest();
    let values = read_values(&in_reading_order(&manifest.meaning.inputs, &args.input)?)?;
    let outcome = oracle.run(ops, &values)?;

    let result = outcome.bit().map(u8::from);
    if args.format.json {
        ui::json(&json!({
            "oracle": manifest.name,
            "version": manifest.version,
            "official": oracle.is_official(),
            "result": result,
            "error": result.is_none().then_some("plugin_error"),
            "cause": outcome.answer.as_ref().err().map(NoAnswer::label),
            "reason": outcome.answer.as_ref().err().map(NoAnswer::to_string),
            "detail": outcome.detail,
        }));
    } else {
        if let Some(result) = result {
            ui::say(&result.to_string());
        }
        for line in outcome.detail.lines() {
            ui::status(line);
        }
    }
    match outcome.answer {
        Ok(_) => DONE,
        Err(cause) => Err(no_answer(&manifest.name, &cause)),
    }
}

fn no_answer(name: &str, cause: &NoAnswer) -> Failure {
    let hint = match cause {
        NoAnswer::Declined(_) => {
            "no answer is not a 0; `stockade oracle list --type TYPE` suggests what to ask first"
        }
        NoAnswer::ExitCode(_) => {
            "the file may be of another type, damaged, or otherwise outside the question"
        }
        NoAnswer::OutOfMemory | NoAnswer::Signal(_) | NoAnswer::Timeout => {
            "it may have passed a limit; `stockade oracle info` shows them"
        }
        NoAnswer::InvalidOutput | NoAnswer::OutputTooLong => {
            "an oracle writes exactly 1 or 0, and exits with status 0"
        }
    };
    Failure::new(format!("plugin_error: `{name}` gave no answer: {cause}"), hint)
}

/// The inputs that are `named` come first, in that order.
fn in_reading_order<'a>(inputs: &'a [Input], named: &[String]) -> Result<Vec<&'a Input>, Failure> {
    let names: Vec<_> = inputs.iter().map(|input| input.name.as_str()).collect();
    if named.iter().any(|name| !names.contains(&name.as_str())) {
        let hint = if names.is_empty() {
            "this oracle has no inputs".to_owned()
        } else {
            format!("give a name alone ({}), and its value is asked for", names.join(", "))
        };
        return Err(Failure::usage("--input does not name one of the oracle's inputs", hint));
    }
    let mut ordered: Vec<_> = inputs.iter().collect();
    ordered.sort_by_key(|input| {
        named.iter().position(|name| *name == input.name).unwrap_or(usize::MAX)
    });
    Ok(ordered)
}

/// A value never comes from an argument, which other processes can read.
fn read_values(inputs: &[&Input]) -> Result<InputValues, Failure> {
    let mut keyboard = if inputs.is_empty() { None } else { Keyboard::open() };
    let mut values = InputValues::new();
    for input in inputs {
        let value = match &mut keyboard {
            Some(keyboard) => {
                keyboard.line(&format!("{} ({}): ", input.name, input.describe()), Echo::Off)?
            }
            None => read_piped_value(&input.name)?,
        };
        values.insert(input.name.clone(), value);
    }
    Ok(values)
}

fn read_piped_value(name: &str) -> Result<Zeroizing<String>, Failure> {
    let mut line = Zeroizing::new(String::new());
    if let Ok(0) | Err(_) = io::stdin().lock().take(MAX_LINE_BYTES).read_line(&mut line) {
        let hint = "run it in a terminal, or give a line of UTF-8 on standard input";
        return Err(Failure::new(format!("no value for `{name}`"), hint));
    }
    Ok(line.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']).to_owned().into())
}
