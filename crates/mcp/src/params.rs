//! The members of a message that routing and checks read.

use stockade_json::{Error, Object, Reader, could_be_read_as};

use crate::reply::ResultFlags;

/// Declares a struct that holds some members of an object. Those before the `;` are kept as raw
/// JSON, and each one after it is read by its own type.
///
/// A member that is repeated, even in another case, is an error. Otherwise the gateway and a
/// server could read one message in two ways.
macro_rules! members {
    ($(#[$doc:meta])* $vis:vis struct $name:ident {
        $($field:ident = $key:expr),+ $(; $nested:ident: $kind:ident = $nested_key:expr)*
    }) => {
        $(#[$doc])*
        #[derive(Debug, Default)]
        $vis struct $name<'a> {
            /// The whole object, as raw JSON.
            $vis json: &'a str,
            $vis has_unknown_members: bool,
            $($vis $field: Option<&'a str>,)+
            $($vis $nested: Option<$kind<'a>>,)*
        }

        impl<'a> $name<'a> {
            pub(crate) fn read(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
                if !reader.is_at_object() {
                    return if reader.value()? == "null" { Ok(()) } else { Err(Error::WrongType) };
                }
                self.json = reader.raw(|reader| {
                    reader.members(|reader, key| self.read_member(reader, &key.text))
                })?;
                Ok(())
            }

            fn read_member(&mut self, reader: &mut Reader<'a>, key: &str) -> Result<(), Error> {
                $(if key == $key && self.$field.is_none() {
                    self.$field = Some(reader.value()?);
                    return Ok(());
                })+
                $(if key == $nested_key && self.$nested.is_none() {
                    return self.$nested.get_or_insert_default().read(reader);
                })*
                let known_keys = [$($key,)+ $($nested_key,)*];
                if known_keys.iter().any(|known| could_be_read_as(key, known)) {
                    return Err(Error::RepeatedKey { offset: reader.offset() });
                }
                self.has_unknown_members = true;
                reader.skip()
            }
        }
    };
}

pub const META_PREFIX: &str = "io.modelcontextprotocol/";
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

members! {
    /// The `params` of a request or a notification.
    pub struct Params {
        name = "name",
        arguments = "arguments",
        uri = "uri",
        reference = "ref",
        level = "level",
        request_id = "requestId",
        request_state = "requestState",
        progress_token = "progressToken";
        meta: Meta = "_meta"
    }
}

members! {
    /// The `_meta` inside `params`.
    pub struct Meta {
        progress_token = "progressToken",
        protocol_version = PROTOCOL_VERSION,
        client_capabilities = CLIENT_CAPABILITIES,
        client_info = CLIENT_INFO,
        log_level = LOG_LEVEL
    }
}

members! {
    pub(crate) struct Envelope {
        version = "jsonrpc",
        id = "id",
        method = "method",
        error = "error";
        params: Params = "params";
        result: RawResult = "result"
    }
}

impl<'a> Params<'a> {
    /// Every member, where the fields have only those that most requests are routed by.
    pub fn all(&self) -> Object<'a> {
        Object::parse(self.json).unwrap_or_default()
    }

    /// The token by which a request wants to hear of its progress, as raw JSON.
    pub fn requested_progress_token(&self) -> Option<&'a str> {
        self.meta.as_ref()?.progress_token.filter(|token| *token != "null")
    }

    /// The revision that a modern request names, as raw JSON.
    pub fn protocol_version(&self) -> Option<&'a str> {
        self.meta.as_ref()?.protocol_version
    }
}

#[derive(Debug, Default)]
pub(crate) struct RawResult<'a> {
    pub(crate) json: &'a str,
    pub(crate) flags: ResultFlags,
}

impl<'a> RawResult<'a> {
    fn read(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        self.json = reader.raw(|reader| {
            self.flags = ResultFlags::read(reader)?;
            Ok(())
        })?;
        Ok(())
    }
}
