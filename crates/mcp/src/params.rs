//! The members of a message that routing and policy read.

use stockade_json::{Error, Reader, could_be_read_as};

/// A struct of an object's members: some as raw JSON, and at most one as another such struct. A
/// member that is repeated, even in another case, is an error, so that the gateway and a server
/// cannot take one message two ways.
macro_rules! members {
    ($vis:vis struct $name:ident {
        $($field:ident = $key:expr),+ $(; $inner:ident: $kind:ident = $inner_key:expr)?
    }) => {
        #[derive(Debug, Default)]
        $vis struct $name<'a> {
            $($vis $field: Option<&'a str>,)+
            $($vis $inner: Option<$kind<'a>>,)?
        }

        impl<'a> $name<'a> {
            pub(crate) fn read(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
                if !reader.is_at_object() {
                    return if reader.value()? == "null" { Ok(()) } else { Err(Error::WrongType) };
                }
                reader.members(|reader, key| match &*key.text {
                    $(key if key == $key && self.$field.is_none() => {
                        reader.value().map(|value| self.$field = Some(value))
                    })+
                    $(key if key == $inner_key && self.$inner.is_none() => {
                        self.$inner.get_or_insert_default().read(reader)
                    })?
                    key if [$($key,)+ $($inner_key)?].iter().any(|known| could_be_read_as(key, known)) => {
                        Err(Error::RepeatedKey { offset: reader.offset() })
                    }
                    _ => reader.skip(),
                })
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
    pub struct Meta {
        progress_token = "progressToken",
        protocol_version = PROTOCOL_VERSION,
        client_capabilities = CLIENT_CAPABILITIES,
        log_level = LOG_LEVEL
    }
}

members! {
    pub(crate) struct Envelope {
        version = "jsonrpc",
        id = "id",
        method = "method",
        result = "result",
        error = "error";
        params: Params = "params"
    }
}

impl<'a> Params<'a> {
    pub fn meta(&self) -> Option<&Meta<'a>> {
        self.meta.as_ref()
    }

    /// A request's own, as raw JSON.
    pub fn asks_progress_by(&self) -> Option<&'a str> {
        self.meta()?.progress_token.filter(|token| *token != "null")
    }
}
