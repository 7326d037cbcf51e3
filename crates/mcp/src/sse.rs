//! Server-sent events, as far as MCP uses them: each event's data is one message.

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// An event was larger than the limit.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge;

/// Gathers the bytes of a stream into events.
#[derive(Debug, Default)]
pub struct Events {
    /// The id from which a client resumes the stream.
    pub last_id: Option<String>,
    /// How many milliseconds a client should wait before it resumes.
    pub retry: Option<u64>,
    /// Where to post, as the transport of 2024-11-05 announces it.
    pub endpoint: Option<String>,
    kind: String,
    /// The id of the event that is being read. A stream that breaks off resumes before that event.
    id: Option<String>,
    is_past_first_line: bool,
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
}

impl Events {
    /// The state for the stream's next connection. Half an event does not carry over.
    pub fn resumed(self) -> Self {
        Self { last_id: self.last_id, retry: self.retry, ..Self::default() }
    }

    /// Returns the data of each event that these bytes complete. An event's lines are joined by a
    /// space, which JSON reads as it would a line end.
    pub fn feed(&mut self, mut bytes: &[u8], limit: usize) -> Result<Vec<Vec<u8>>, TooLarge> {
        let mut messages = Vec::new();
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) && bytes[0] == b'\n' {
                bytes = &bytes[1..];
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            self.line.extend(&bytes[..end.unwrap_or(bytes.len())]);
            if self.line.len() + self.data.len() > limit.saturating_add("data: ".len()) {
                return Err(TooLarge);
            }
            let Some(end) = end else { break };
            self.after_carriage_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];

            if !self.is_past_first_line && self.line.starts_with(BYTE_ORDER_MARK) {
                self.line.drain(..BYTE_ORDER_MARK.len());
            }
            self.is_past_first_line = true;
            if !self.line.is_empty() {
                self.end_field();
            } else if let Some(message) = self.end_event() {
                messages.push(message);
            }
        }
        Ok(messages)
    }

    fn end_field(&mut self) {
        let field =
            |name: &[u8]| Some(String::from_utf8_lossy(self.line.strip_prefix(name)?.trim_ascii()));
        if let Some(data) = self.line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b' ');
        } else if let Some(id) = field(b"id:") {
            // An id is sent back in a header, which cannot hold a control character.
            if !id.contains(char::is_control) {
                self.id = Some(id.into_owned());
            }
        } else if let Some(pause) = field(b"retry:") {
            self.retry = pause.parse().ok().or(self.retry);
        } else if let Some(kind) = field(b"event:") {
            self.kind = kind.into_owned();
        }
        self.line.clear();
    }

    /// Returns the event's data, if the event is a message.
    fn end_event(&mut self) -> Option<Vec<u8>> {
        if let Some(id) = self.id.take() {
            self.last_id = if id.is_empty() { None } else { Some(id) };
        }
        let data = std::mem::take(&mut self.data).trim_ascii().to_vec();
        match std::mem::take(&mut self.kind).as_str() {
            "endpoint" => {
                self.endpoint = String::from_utf8(data).ok();
                None
            }
            "" | "message" if !data.is_empty() => Some(data),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_do_not_depend_on_line_ends_or_on_how_input_is_cut() {
        let stream = b"\xEF\xBB\xBFid: 1\r\n: hello\r\ndata:\r\n\r\nevent: message\ndata: {\"a\":\ndata:1}\n\ndata: 2\rid: \0\r\rid: 3\ndata: 3";
        for size in 1..stream.len() {
            let mut events = Events::default();
            let seen: Vec<_> =
                stream.chunks(size).flat_map(|chunk| events.feed(chunk, 99).unwrap()).collect();
            assert_eq!(seen, [&b"{\"a\": 1}"[..], b"2"]);
            assert_eq!(events.last_id.as_deref(), Some("1"));
        }
        assert_eq!(Events::default().feed(b"data: 12345", 4), Err(TooLarge));
    }
}
