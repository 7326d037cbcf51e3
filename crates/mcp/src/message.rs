//! A message's envelope, borrowed from its text. Every `&str` in it is raw JSON.

use std::borrow::Cow;

use stockade_json::{Error, Reader, string};

use crate::broken::{Broken, Fault, Malformation};
use crate::params::{Envelope, Params, RawResult};
use crate::reply::{Reply, ResultFlags};
use crate::skim::Skim;
use crate::write;

#[derive(Debug)]
pub enum Message<'a> {
    Request(Request<'a>),
    Notification(Notification<'a>),
    Response(Response<'a>),
}

/// `id` and the parts of `params` are slices of `text`.
#[derive(Debug)]
pub struct Request<'a> {
    pub text: &'a str,
    pub id: &'a str,
    pub method: Cow<'a, str>,
    pub params: Params<'a>,
}

#[derive(Debug)]
pub struct Notification<'a> {
    pub text: &'a str,
    pub method: Cow<'a, str>,
    pub params: Params<'a>,
}

#[derive(Debug)]
pub struct Response<'a> {
    pub id: &'a str,
    pub reply: Reply<'a>,
    /// An error has none set.
    pub flags: ResultFlags,
    /// `None` if a result stands beside the error. That result takes no checks, so the text around
    /// the reply must not be forwarded.
    pub wrapping: Option<Wrapping<'a>>,
    /// Whether `jsonrpc` is missing or wrong, or the response has a member of JSON-RPC too many.
    pub has_odd_envelope: bool,
}

impl Response<'_> {
    /// Whether this is an error, or a tool's result that reports one.
    pub fn is_failure(&self) -> bool {
        matches!(self.reply, Reply::Error(_)) || self.flags.is_error
    }
}

/// The text of a response around its id and its reply.
#[derive(Debug, Clone, Copy)]
pub struct Wrapping<'a> {
    text: &'a str,
    id: &'a str,
    reply: &'a str,
    /// Whether the text holds more than JSON-RPC's own members.
    pub has_extras: bool,
}

impl Wrapping<'_> {
    /// The response with null in place of its reply.
    pub fn without_reply(&self) -> String {
        write::replaced(self.text, self.reply, "null")
    }

    /// Appends the response, byte for byte but for its id and its reply.
    pub fn write(&self, out: &mut Vec<u8>, id: &str, reply: &str) {
        write::spliced(out, self.text, &mut [(self.id, id), (self.reply, reply)]);
    }
}

impl<'a> Message<'a> {
    pub fn parse(line: &'a [u8]) -> Result<Self, Broken> {
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        Self::read(line).map_err(|fault| Broken::new(fault, Skim::of(line)))
    }

    fn read(line: &'a [u8]) -> Result<Self, Fault> {
        let text = str::from_utf8(line).map_err(|_| Fault::NotUtf8)?;
        if !text.starts_with('{') {
            return Err(fault_of(text, Malformation::NotAnObject));
        }
        let mut envelope = Envelope::default();
        match Reader::whole(text, |reader| envelope.read(reader)) {
            Ok(()) => Self::from_envelope(text, envelope).map_err(Fault::Malformed),
            Err(Error::WrongType) => Err(fault_of(text, Malformation::WrongType)),
            Err(_) => Err(fault_of(text, Malformation::RepeatedKey)),
        }
    }

    fn from_envelope(text: &'a str, envelope: Envelope<'a>) -> Result<Self, Malformation> {
        // Many libraries write every member, with null for those that do not apply.
        let method = envelope.method.filter(|raw| *raw != "null");
        let error = envelope.error.filter(|raw| *raw != "null");
        let has_result = envelope.result.as_ref().is_some_and(|result| result.json != "null");

        if let Some(method) = method {
            let method = string(method).ok_or(Malformation::BadMethod)?;
            let params = envelope.params.unwrap_or_default();
            return match envelope.id {
                // A notification is forwarded whole, and its reply would take no checks.
                None if has_result || error.is_some() => Err(Malformation::NotificationWithReply),
                None => Ok(Self::Notification(Notification { text, method, params })),
                Some(id) if is_id(id) => Ok(Self::Request(Request { text, id, method, params })),
                Some(_) => Err(Malformation::BadId),
            };
        }
        let id = envelope.id.ok_or(Malformation::Empty)?;
        let has_extras = envelope.has_unknown_members
            || envelope.params.is_some()
            || envelope.version.is_some_and(|version| version != "\"2.0\"");
        let has_odd_envelope = envelope.version != Some("\"2.0\"")
            || envelope.method.is_some()
            || envelope.params.is_some()
            || envelope.error.is_some() && envelope.result.is_some();
        let around = |reply| Some(Wrapping { text, id, reply, has_extras });
        let response = match (error, envelope.result) {
            (Some(error), _) => {
                let wrapping = if has_result { None } else { around(error) };
                let flags = ResultFlags::default();
                Response {
                    id,
                    reply: Reply::Error(error.into()),
                    flags,
                    wrapping,
                    has_odd_envelope,
                }
            }
            (None, Some(RawResult { json, flags })) => Response {
                id,
                reply: Reply::result(json),
                flags,
                wrapping: around(json),
                has_odd_envelope,
            },
            (None, None) => return Err(Malformation::Empty),
        };
        Ok(Self::Response(response))
    }
}

impl<'a> Request<'a> {
    /// Reads a request that the gateway has kept or has written. `None` for any other text.
    pub fn parse(text: &'a str) -> Option<Self> {
        match Message::parse(text.as_bytes()) {
            Ok(Message::Request(request)) => Some(request),
            _ => None,
        }
    }

    /// The name of the tool or the prompt that is asked for.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        string(self.params.name?)
    }

    /// The address of the resource that is asked for.
    pub fn uri(&self) -> Option<Cow<'a, str>> {
        string(self.params.uri?)
    }

    /// The arguments, as raw JSON.
    pub fn arguments(&self) -> &'a str {
        self.params.arguments.unwrap_or("{}")
    }

    pub fn is_modern(&self) -> bool {
        self.method == "server/discover" || self.params.protocol_version().is_some()
    }
}

/// Whether a raw value is a string or a number, as an id must be.
fn is_id(raw: &str) -> bool {
    raw.starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit())
}

/// Reading stops at the first malformation, but an error in the JSON after it matters more.
fn fault_of(text: &str, malformation: Malformation) -> Fault {
    match stockade_json::check(text) {
        Ok(()) => Fault::Malformed(malformation),
        Err(Error::TooDeep) => Fault::TooDeep,
        Err(_) => Fault::NotJson,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn broken(line: impl AsRef<[u8]>) -> (Fault, Option<String>) {
        let Broken { fault, id, .. } = Message::parse(line.as_ref()).unwrap_err();
        (fault, id)
    }

    fn reply(line: &str) -> Reply<'_> {
        match Message::parse(line.as_bytes()).unwrap() {
            Message::Response(response) => response.reply,
            other => panic!("not a response: {other:?}"),
        }
    }

    #[test]
    fn ids_keep_their_exact_text() {
        for id in ["0", "\"1\"", "1.50", "123456789012345678901234567890", r#""\u00e9""#] {
            let line = format!(r#"{{"method":"tools\/call","id": {id}}}"#);
            let request = Request::parse(&line).unwrap();
            assert_eq!((request.id, &*request.method), (id, "tools/call"));
        }
    }

    #[test]
    fn an_error_beside_a_result_wins_unless_it_is_null() {
        assert_eq!(reply(r#"{"id":1,"result":[1],"error":{}}"#), Reply::Error("{}".into()));
        assert_eq!(reply(r#"{"id":1,"result":[1],"error":null}"#), Reply::result("[1]"));
    }

    #[test]
    fn a_broken_message_still_names_its_call() {
        let seven = Some("7".to_owned());
        let nested =
            |depth| format!(r#"{{"result":{}{},"id":7}}"#, "[".repeat(depth), "]".repeat(depth));
        assert!(Message::parse(nested(127).as_bytes()).is_ok());
        assert_eq!(broken(nested(128)), (Fault::TooDeep, seven.clone()));
        assert_eq!(broken(b"{\"id\":7,\"result\":\"\xFF\"}"), (Fault::NotUtf8, seven.clone()));
        assert_eq!(broken(r#"{"result":NaN,"id":7}"#), (Fault::NotJson, seven.clone()));
        let repeated = broken(r#"{"id":7,"method":"m","params":{"name":"a","n\u0061me":"b"}}"#);
        assert!(matches!(&repeated, (Fault::Malformed(_), id) if *id == seven));
        for look_alike in [r#""params":{"Name":"b"}"#, r#""METHOD":"n""#, r#""paramſ":{}"#] {
            assert_eq!(broken(format!(r#"{{"id":7,"method":"m",{look_alike}}}"#)).1, seven);
        }
        assert_eq!(broken(r#"{"level":"info","id":7}"#).1, None);
    }
}
