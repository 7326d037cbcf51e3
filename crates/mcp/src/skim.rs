//! Skims JSON that cannot be parsed whole, in constant memory, to learn which call it was for.

/// Longer than any key of interest, and than any sensible id.
const LONGEST_MEMBER: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Scan {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The start of the top-level member being read, without whitespace outside strings.
    member: Vec<u8>,
    pub(crate) id: Option<String>,
    pub(crate) has_method: bool,
    /// Whether it has a member that only a JSON-RPC message would.
    pub(crate) is_rpc: bool,
}

impl Scan {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut scan = Self::default();
        scan.feed(bytes);
        scan.end_member();
        scan
    }

    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.in_string && !self.escaped && byte != b'"' && byte != b'\\' {
                let (inside, rest) = bytes.split_at(inside_string(bytes));
                self.keep(inside);
                bytes = rest;
            } else {
                self.step(byte);
                bytes = rest;
            }
        }
    }

    fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            b'{' | b'[' => {
                self.depth += 1;
                return;
            }
            b'}' | b']' => {
                if self.depth == 1 {
                    self.end_member();
                }
                self.depth = self.depth.saturating_sub(1);
                return;
            }
            b',' if self.depth == 1 => return self.end_member(),
            _ if byte.is_ascii_whitespace() => return,
            _ => {}
        }
        self.keep(&[byte]);
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth == 1 {
            self.member.extend(bytes.iter().take(LONGEST_MEMBER - self.member.len()));
        }
    }

    fn end_member(&mut self) {
        let is = |key: &str| self.member.starts_with(key.as_bytes());
        self.has_method |= is("\"method\":");
        self.is_rpc |= is("\"jsonrpc\":") || is("\"result\":") || is("\"error\":");
        if let Some(id) = self.member.strip_prefix(b"\"id\":") {
            let id = str::from_utf8(id).ok().filter(|_| self.member.len() < LONGEST_MEMBER);
            let valid = |id: &&str| {
                serde_json::from_str(id)
                    .is_ok_and(|id: serde_json::Value| id.is_string() || id.is_number())
            };
            self.id = id.filter(valid).map(str::to_owned);
        }
        self.member.clear();
    }
}

/// How many bytes, from a place that no escape spans, are surely still in the string. Source code has
/// many escapes, so only those before a quote are looked at.
fn inside_string(bytes: &[u8]) -> usize {
    let is_escaped =
        |at: &usize| bytes[..*at].iter().rev().take_while(|c| **c == b'\\').count() % 2 == 1;
    let end = memchr::memchr_iter(b'"', bytes).find(|at| !is_escaped(at));
    end.unwrap_or_else(|| bytes.len() - usize::from(is_escaped(&bytes.len())))
}
