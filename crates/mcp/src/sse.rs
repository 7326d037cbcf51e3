//! Server-sent events, as far as MCP uses them: each event's data is one message.

/// An event was larger than the limit.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge;

#[derive(Debug, Default)]
pub struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
}

impl Events {
    /// Returns the data of each event that these bytes complete. Its lines are joined by a
    /// space, which JSON reads as it would a line end.
    pub fn feed(&mut self, mut bytes: &[u8], limit: usize) -> Result<Vec<Vec<u8>>, TooLarge> {
        let mut events = Vec::new();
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
            if let Some(data) = self.line.strip_prefix(b"data:") {
                self.data.extend(data.iter().chain(b" "));
            } else if self.line.is_empty() {
                let data = std::mem::take(&mut self.data);
                events.extend(Some(data.trim_ascii().to_vec()).filter(|data| !data.is_empty()));
            }
            self.line.clear();
        }
        Ok(events)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_do_not_depend_on_line_ends_or_on_how_input_is_cut() {
        let stream = b": hello\r\nid: 1\r\ndata:\r\n\r\nevent: message\ndata: {\"a\":\ndata:1}\n\ndata: 2\r\rdata: 3";
        for size in 1..stream.len() {
            let mut events = Events::default();
            let seen: Vec<_> =
                stream.chunks(size).flat_map(|chunk| events.feed(chunk, 99).unwrap()).collect();
            assert_eq!(seen, [&b"{\"a\": 1}"[..], b"2"]);
        }
        assert_eq!(Events::default().feed(b"data: 12345", 4), Err(TooLarge));
    }
}
