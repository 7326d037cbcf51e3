//! Skims a line that cannot be parsed whole, in constant memory, to learn which call it was for.
//!
//! Skimming only chooses the call that fails. Nothing from a skimmed line is forwarded.

/// Longer than any key of interest, and than any sensible id.
const MAX_MEMBER_BYTES: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Skim {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    /// The start of the top-level member being read, without whitespace.
    member: Vec<u8>,
    pub(crate) id: Option<String>,
    pub(crate) has_method: bool,
    /// Whether the line has a member that only a JSON-RPC message would have.
    pub(crate) has_rpc_member: bool,
}

impl Skim {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut skim = Self::default();
        skim.feed(bytes);
        skim.end_member();
        skim
    }

    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.in_string && !self.is_escaped && byte != b'"' && byte != b'\\' {
                let (inside, rest) = bytes.split_at(length_inside_string(bytes));
                self.keep(inside);
                bytes = rest;
            } else {
                self.step(byte);
                bytes = rest;
            }
        }
    }

    fn step(&mut self, byte: u8) {
        if self.is_escaped {
            self.is_escaped = false;
            return self.keep(&[byte]);
        }
        match byte {
            b'\\' if self.in_string => {
                self.is_escaped = true;
                self.keep(&[byte]);
            }
            b'"' => {
                self.in_string = !self.in_string;
                self.keep(&[byte]);
            }
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                if self.depth == 1 {
                    self.end_member();
                }
                self.depth = self.depth.saturating_sub(1);
            }
            b',' if self.depth == 1 => self.end_member(),
            b' ' | b'\t' | b'\n' | b'\x0C' | b'\r' => {}
            _ => self.keep(&[byte]),
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth == 1 {
            self.member.extend(bytes.iter().take(MAX_MEMBER_BYTES - self.member.len()));
        }
    }

    fn end_member(&mut self) {
        let starts_with = |key: &str| self.member.starts_with(key.as_bytes());
        self.has_method |= starts_with("\"method\":");
        self.has_rpc_member |=
            starts_with("\"jsonrpc\":") || starts_with("\"result\":") || starts_with("\"error\":");
        if let Some(id) = self.member.strip_prefix(b"\"id\":") {
            let is_whole = self.member.len() < MAX_MEMBER_BYTES;
            self.id = if is_whole { valid_id(id) } else { None };
        }
        self.member.clear();
    }
}

fn valid_id(bytes: &[u8]) -> Option<String> {
    let raw = str::from_utf8(bytes).ok()?;
    let id = stockade_json::to_value(raw).ok()?;
    (id.is_string() || id.is_number()).then(|| raw.to_owned())
}

/// How many bytes are surely still inside the string, counted from a place that no escape spans.
/// Source code has many escapes, so only those before a quote are looked at.
fn length_inside_string(bytes: &[u8]) -> usize {
    let is_escaped =
        |at: usize| bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    match memchr::memchr_iter(b'"', bytes).find(|at| !is_escaped(*at)) {
        Some(closing_quote) => closing_quote,
        None => bytes.len() - usize::from(is_escaped(bytes.len())),
    }
}
