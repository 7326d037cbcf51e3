//! Logins that are written into addresses.

/// Removes `user:password@` from every address in a text, and from the start of the text.
///
/// The text may be a list or a whole file, and a proxy's address may have no scheme. A URL parser
/// reads none of those.
pub(crate) fn without_userinfo(text: &str) -> String {
    let parts: Vec<_> = text.split("://").map(skip_userinfo).collect();
    parts.join("://")
}

fn skip_userinfo(text: &str) -> &str {
    let ends_authority = |c: char| c.is_whitespace() || matches!(c, '/' | '"' | '\'');
    let authority = text.split(ends_authority).next().unwrap_or_default();
    match authority.rfind('@') {
        Some(index) => &text[index + 1..],
        None => text,
    }
}
