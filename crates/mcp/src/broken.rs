//! A line that is not a usable message.

use stockade_json::MAX_DEPTH;

use crate::code;
use crate::skim::Skim;

/// What is wrong with a line, and what could still be learnt from it.
#[derive(Debug, PartialEq, Eq)]
pub struct Broken {
    pub fault: Fault,
    /// The message's id, as raw JSON.
    pub id: Option<String>,
    pub is_request: bool,
}

impl Broken {
    pub(crate) fn new(fault: Fault, skim: Skim) -> Self {
        // A line of a server's JSON log may well have an `id` too.
        let is_message = skim.has_rpc_member || skim.has_method;
        let id = if is_message { skim.id } else { None };
        Self { fault, id, is_request: skim.has_method }
    }
}

/// Messages put "the message" or "an answer that" before a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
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
    Malformed(Malformation),
}

/// Why valid JSON is not a JSON-RPC message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Malformation {
    #[error("it is not one object")]
    NotAnObject,
    #[error("a member has the wrong type")]
    WrongType,
    #[error("a key is repeated")]
    RepeatedKey,
    #[error("its method is no string")]
    BadMethod,
    #[error("its id is no string or number")]
    BadId,
    #[error("it is a notification with a result or an error")]
    NotificationWithReply,
    #[error("it has no method, result or error")]
    Empty,
    #[error("its result is not an object")]
    BareResult,
}

impl Fault {
    pub fn code(&self) -> i32 {
        match self {
            Self::NotUtf8 | Self::NotJson => code::PARSE_ERROR,
            Self::TooLarge(_) | Self::TooDeep | Self::Malformed(_) => code::INVALID_REQUEST,
        }
    }
}
