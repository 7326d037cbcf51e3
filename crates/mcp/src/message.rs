//! A message's envelope, borrowed from its text.

use std::borrow::Cow;

pub use stockade_json::string;
use stockade_json::{Error, MAX_DEPTH, Reader};

use crate::code;
use crate::params::Envelope;
pub use crate::params::{
    CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, META_PREFIX, Meta, PROTOCOL_VERSION, Params,
    SERVER_INFO, SUBSCRIPTION_ID,
};
use crate::scan::Scan;

#[derive(Debug)]
pub struct Message<'a> {
    pub text: &'a str,
    pub body: Body<'a>,
}

/// Every `&str` in here is raw JSON, and a slice of [`Message::text`].
#[derive(Debug)]
pub enum Body<'a> {
    Request { id: &'a str, method: Cow<'a, str>, params: Params<'a> },
    Notification { method: Cow<'a, str>, params: Params<'a> },
    Response { id: &'a str, outcome: Result<&'a str, &'a str> },
}

/// A line that is no usable message, with what could still be learnt from it.
#[derive(Debug, PartialEq, Eq)]
pub struct Broken {
    pub fault: Fault,
    /// Raw JSON.
    pub id: Option<String>,
    pub is_request: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("is larger than the limit of {0} bytes (`gateway.max_message_size`)")]
    TooLarge(usize),
    #[error("is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("is not valid UTF-8")]
    NotUtf8,
    #[error("is not valid JSON")]
    NotJson,
    #[error("is not a JSON-RPC message: {0}")]
    Malformed(&'static str),
}

impl Fault {
    pub fn code(&self) -> i32 {
        match self {
            Self::NotUtf8 | Self::NotJson => code::PARSE_ERROR,
            Self::TooLarge(_) | Self::TooDeep | Self::Malformed(_) => code::INVALID_REQUEST,
        }
    }
}

impl Broken {
    pub(crate) fn new(fault: Fault, scan: Scan) -> Self {
        // A server's JSON log line may well have an `id` of its own.
        let id = scan.id.filter(|_| scan.is_rpc || scan.has_method);
        Self { fault, id, is_request: scan.has_method }
    }
}

impl<'a> Message<'a> {
    pub fn parse(line: &'a [u8]) -> Result<Self, Broken> {
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        Self::read(line).map_err(|fault| Broken::new(fault, Scan::of(line)))
    }

    fn read(line: &'a [u8]) -> Result<Self, Fault> {
        let text = str::from_utf8(line).map_err(|_| Fault::NotUtf8)?;
        let first_fault = |fault| match stockade_json::check(text) {
            Ok(()) => fault,
            Err(Error::TooDeep) => Fault::TooDeep,
            Err(_) => Fault::NotJson,
        };
        if !text.starts_with('{') {
            return Err(first_fault(Fault::Malformed("it is not one object")));
        }
        let mut envelope = Envelope::default();
        Reader::whole(text, |reader| envelope.read(reader)).map_err(|error| {
            first_fault(Fault::Malformed(if error == Error::WrongType {
                "a member has the wrong type"
            } else {
                "a key is repeated"
            }))
        })?;
        let Envelope { id, method, params, result, error, .. } = envelope;

        let [method, error] = [method, error].map(|member| member.filter(|raw| *raw != "null"));
        let method =
            method.map(|raw| string(raw).ok_or(Fault::Malformed("its method is no string")));
        let params = params.unwrap_or_default();
        let is_id = |id: &str| id.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit());
        let body = match (id, method.transpose()?, result, error) {
            (Some(id), Some(method), ..) if is_id(id) => Body::Request { id, method, params },
            (Some(_), Some(_), ..) => {
                return Err(Fault::Malformed("its id is no string or number"));
            }
            (None, Some(method), ..) => Body::Notification { method, params },
            (Some(id), None, _, Some(error)) => Body::Response { id, outcome: Err(error) },
            (Some(id), None, Some(result), _) => Body::Response { id, outcome: Ok(result) },
            _ => return Err(Fault::Malformed("it has no method, result or error")),
        };
        Ok(Self { text, body })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn broken(line: impl AsRef<[u8]>) -> (Fault, Option<String>) {
        let Broken { fault, id, .. } = Message::parse(line.as_ref()).unwrap_err();
        (fault, id)
    }

    #[test]
    fn ids_keep_their_exact_text() {
        for id in ["0", "\"1\"", "1.50", "123456789012345678901234567890", r#""\u00e9""#] {
            let line = format!(r#"{{"method":"tools\/call","id": {id}}}"#);
            let Body::Request { id: read, method, .. } =
                Message::parse(line.as_bytes()).unwrap().body
            else {
                panic!("not a request")
            };
            assert_eq!((read, &*method), (id, "tools/call"));
        }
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
