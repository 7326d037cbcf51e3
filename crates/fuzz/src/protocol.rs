//! What clients and addons send.

use serde_json::Value;
use serde_json::value::RawValue;
use stockade_mcp::broken::Fault;
use stockade_mcp::framing::Lines;
use stockade_mcp::message::Message;
use stockade_mcp::sse::Events;
use stockade_mcp::write;
use stockade_redact::Redactor;

use crate::{Target, owned, piece_length};

const LIMIT: usize = 400;

pub(crate) const FRAMING: Target = Target {
    name: "framing",
    check: framing,
    seeds: || {
        owned(&[
            r#"{"jsonrpc":"2.0","id":"a\"b","method":"tools/call","params":{"name":"n","arguments":{"a":[1]},"_meta":{"progressToken":1}}}"#,
            "\u{FEFF}{\"result\":{\"isError\":true},\"id\":7}\r\n\n{\"id\":1.5,\"error\":{\"code\":-1}}\n",
            r#"{"method":"notifications/cancelled","params":{"requestId":"\u00e9"}}"#,
        ])
    },
};

fn lines(input: &[u8], piece: usize) -> Vec<Result<Vec<u8>, Option<String>>> {
    let (mut lines, mut all) = (Lines::new(LIMIT), Vec::new());
    for piece in input.chunks(piece).map(Some).chain([None]) {
        match piece {
            Some(piece) => lines.input().extend(piece),
            None => lines.finish(),
        }
        while let Some(line) = lines.next_line() {
            all.push(line.map(<[u8]>::to_vec).map_err(|broken| broken.id));
        }
    }
    all
}

/// A whole parser agrees on what is JSON, and on a message that is passed on with another id.
fn framing(input: &[u8]) -> Option<()> {
    let whole = lines(input, usize::MAX);
    assert_eq!(whole, lines(input, piece_length(input)));
    for line in whole.iter().flatten().filter(|line| !line.starts_with("\u{FEFF}".as_bytes())) {
        let is_json =
            str::from_utf8(line).is_ok_and(|line| serde_json::from_str::<&RawValue>(line).is_ok());
        match Message::parse(line).map_err(|broken| broken.fault) {
            Ok(_) | Err(Fault::Malformed(_)) => assert!(is_json),
            Err(fault) => assert!(!is_json || fault == Fault::TooDeep),
        }
    }
    let mut used = None;
    for line in whole.iter().flatten() {
        let Ok(message) = Message::parse(line) else { continue };
        used = Some(());
        let mut out = Vec::new();
        match message {
            Message::Notification(_) => continue,
            Message::Request(request) => {
                write::spliced(&mut out, request.text, &mut [(request.id, "77")]);
            }
            Message::Response(response) => {
                let Some(wrapping) = response.wrapping else { continue };
                wrapping.write(&mut out, "77", response.reply.json());
            }
        }
        assert_eq!(out.iter().position(|byte| b"\r\n".contains(byte)), Some(out.len() - 1));
        if let Ok(mut expected) = serde_json::from_slice::<Value>(line) {
            expected["id"] = 77.into();
            assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), expected);
        }
    }
    used
}

pub(crate) const SSE: Target = Target {
    name: "sse",
    check: sse,
    seeds: || {
        owned(&[
            ": hi\r\nid: 1\r\nretry: 5\r\nevent: message\r\ndata: {\"a\":\r\ndata:1}\r\n\r\n",
            "event: endpoint\ndata: /post\n\ndata: 2\r\r",
        ])
    },
};

fn sse(input: &[u8]) -> Option<()> {
    let read = |piece: usize| {
        let mut events = Events::default();
        let all: Result<Vec<_>, _> =
            input.chunks(piece).map(|part| events.feed(part, LIMIT)).collect();
        all.map(|all| (all.concat(), events.last_id, events.retry, events.endpoint))
    };
    let whole = read(usize::MAX);
    assert_eq!(whole, read(piece_length(input)));
    let (events, ..) = whole.ok()?;
    assert!(events.iter().flatten().all(|byte| !b"\r\n".contains(byte)));
    events.first().map(drop)
}

pub(crate) const REDACTION: Target = Target {
    name: "redaction",
    check: redaction,
    seeds: || {
        let (run, title) = ("A1b2".repeat(12), "PRIVATE KEY");
        owned(&[
            &format!("a ghp_{run}, sk-ant-{run} é eyJ{run}.eyJ{run}.{run}"),
            &format!("-----BEGIN RSA {title}-----\n{run}\nQUJD\n-----END RSA {title}-----"),
            &format!("Authorization: Bearer {run}\nPrivate-Lines: 1\n{run}\nPrivate-MAC"),
            "postgres://me:hunter22@db DB_PASSWORD=hunter22\npassword: 'hunter22' known-value",
            r#"{"password" : "hunter22","a":"\ud83d\ude00\ud800 \u006bnown-value\/\n"}"#,
        ])
    },
};

fn redaction(input: &[u8]) -> Option<()> {
    let (text, mut redactor) = (str::from_utf8(input).ok()?, Redactor::default());
    redactor.add_known("known-value");
    let is_json = |text: &str| serde_json::from_str::<&RawValue>(text).is_ok();
    let json = if is_json(text) { text.to_owned() } else { Value::from(text).to_string() };
    let masked = redactor.json(&json);
    assert!(is_json(&masked) && !masked.contains(" known-value"), "{masked}");
    assert_eq!(redactor.json(&masked), masked);
    if json != text {
        assert_eq!(serde_json::from_str::<Value>(&masked).unwrap(), *redactor.text(text));
    }
    (masked != json).then_some(())
}
