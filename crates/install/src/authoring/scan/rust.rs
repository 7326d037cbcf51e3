//! Scans Rust code by its tokens, so that a word in a comment or in a string does not count.

use proc_macro2::{TokenStream, TokenTree};

use crate::authoring::Finding;

const FORBIDDEN_WORDS: &[&str] = &[
    "unsafe",
    "asm",
    "global_asm",
    "naked_asm",
    "libc",
    "TcpStream",
    "TcpListener",
    "UdpSocket",
    "UnixStream",
    "UnixListener",
    "UnixDatagram",
    "ToSocketAddrs",
];

/// Returns the findings in the order of their lines. `None` if the source does not parse.
pub(super) fn scan(file: &str, source: &str) -> Option<Vec<Finding>> {
    let mut uses = Vec::new();
    let mut pending = vec![source.parse::<TokenStream>().ok()?];
    while let Some(stream) = pending.pop() {
        let mut tokens = stream.into_iter().peekable();
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Group(group) => pending.push(group.stream()),
                TokenTree::Ident(identifier) => {
                    let word = identifier.to_string().replace("r#", "");
                    if is_forbidden(&word, tokens.peek(), source) {
                        uses.push((identifier.span().start().line, word));
                    }
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
    }
    uses.sort();

    let findings = uses.iter().map(|(line, word)| {
        Finding::new("forbidden_import", format!("{file}:{line}"), format!("it uses `{word}`"))
    });
    Some(findings.collect())
}

fn is_forbidden(word: &str, next: Option<&TokenTree>, source: &str) -> bool {
    match word {
        // The macro `include!` can bring in code from a file that is not scanned.
        "include" => matches!(next, Some(TokenTree::Punct(mark)) if mark.as_char() == '!'),
        // Many types are named `Command`, and only `std::process::Command` starts a process.
        "Command" => source.contains("process"),
        _ => FORBIDDEN_WORDS.contains(&word),
    }
}
