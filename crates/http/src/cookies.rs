//! The cookies that one server has set (RFC 6265). They are kept in memory only.

use std::cell::RefCell;
use std::cmp::Reverse;

use cookie_store::Cookie;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue, SET_COOKIE};

/// Both limits are the least that RFC 6265 asks a client to keep.
const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;

/// Holds the oldest cookie first. This type has no `Debug`, since a cookie may be a credential.
#[derive(Default)]
pub struct CookieJar(RefCell<Vec<Cookie<'static>>>);

impl CookieJar {
    /// Takes the cookies of a response from `url`. One that is malformed, too large or for another
    /// host is ignored. A full jar gives up its oldest cookie.
    pub(crate) fn store(&self, url: &Url, headers: &HeaderMap) {
        let mut jar = self.0.borrow_mut();
        for line in headers.get_all(SET_COOKIE) {
            let Some(new) = parse(line, url) else { continue };
            jar.retain(|old| !old.is_expired() && !is_same_cookie(old, &new));
            if new.is_expired() {
                continue;
            }
            if jar.len() == MAX_COOKIES {
                jar.remove(0);
            }
            jar.push(new);
        }
    }

    /// The `Cookie` header for `url`, if the jar adds anything to the user's `own`. The server's
    /// cookie is the newer one, so it replaces the user's of the same name.
    pub(crate) fn header_for(&self, url: &Url, own: Option<&HeaderValue>) -> Option<HeaderValue> {
        let jar = self.0.borrow();
        let mut matching: Vec<_> =
            jar.iter().filter(|cookie| !cookie.is_expired() && cookie.matches(url)).collect();
        if matching.is_empty() {
            return None;
        }
        matching.sort_by_key(|cookie| Reverse(cookie.path.len()));

        let mut pairs = Vec::new();
        let own = String::from_utf8_lossy(own.map_or(&[], HeaderValue::as_bytes));
        for pair in own.split(';').map(str::trim).filter(|pair| !pair.is_empty()) {
            let name = pair.split_once('=').map_or(pair, |(name, _)| name);
            if !matching.iter().any(|cookie| cookie.name() == name) {
                pairs.push(pair.to_owned());
            }
        }
        pairs.extend(matching.iter().map(|cookie| format!("{}={}", cookie.name(), cookie.value())));
        let mut header = HeaderValue::from_bytes(pairs.join("; ").as_bytes()).ok()?;
        header.set_sensitive(true);
        Some(header)
    }
}

fn parse(line: &HeaderValue, url: &Url) -> Option<Cookie<'static>> {
    if line.len() > MAX_COOKIE_BYTES {
        return None;
    }
    Some(Cookie::parse(str::from_utf8(line.as_bytes()).ok()?, url).ok()?.into_owned())
}

fn is_same_cookie(one: &Cookie<'_>, other: &Cookie<'_>) -> bool {
    one.name() == other.name()
        && one.domain.as_cow() == other.domain.as_cow()
        && *one.path == *other.path
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(jar: &CookieJar, lines: &[&str]) {
        let headers = lines.iter().map(|line| (SET_COOKIE, line.parse().unwrap())).collect();
        jar.store(&Url::parse("https://mcp.a.test/v1/mcp").unwrap(), &headers);
    }

    fn sent(jar: &CookieJar, url: &str, own: Option<&'static str>) -> String {
        let own = own.map(HeaderValue::from_static);
        let header = jar.header_for(&Url::parse(url).unwrap(), own.as_ref());
        header.map(|header| header.to_str().unwrap().to_owned()).unwrap_or_default()
    }

    #[test]
    fn a_cookie_goes_where_its_scope_says() {
        let jar = CookieJar::default();
        set(&jar, &["root=\"1\"; Path=/; Domain=a.test", "near=a%20b==; Secure; HttpOnly"]);
        set(&jar, &["other=3; Path=/v2", "foreign=4; Domain=b.test", "nameless", "=5"]);
        assert_eq!(sent(&jar, "https://mcp.a.test/v1/mcp", None), "near=a%20b==; root=\"1\"");
        assert_eq!(sent(&jar, "http://mcp.a.test/v1/mcp", None), "root=\"1\"");
        assert_eq!(sent(&jar, "https://mcp.a.test/v10", None), "root=\"1\"");
        assert_eq!(sent(&jar, "https://b.test/v1/mcp", None), "");
    }

    #[test]
    fn a_cookie_is_replaced_and_expires() {
        let jar = CookieJar::default();
        set(&jar, &["a=1", "b=1", "c=1", "d=1; Max-Age=99999999999999999999999"]);
        set(&jar, &["a=2", "b=; Max-Age=0", "c=; Expires=Thu, 01-Jan-1970 00:00:01 GMT"]);
        let url = "https://mcp.a.test/v1/mcp";
        assert_eq!(sent(&jar, url, None), "d=1; a=2");
        assert_eq!(sent(&jar, url, Some("mine=x; a=0")), "mine=x; d=1; a=2");
    }

    #[test]
    fn the_jar_is_bounded() {
        let jar = CookieJar::default();
        for number in 0..=MAX_COOKIES {
            set(&jar, &[&format!("c{number}=1")]);
        }
        set(&jar, &[&format!("large={}", "x".repeat(MAX_COOKIE_BYTES))]);
        let sent = sent(&jar, "https://mcp.a.test/v1/mcp", None);
        assert!(sent.starts_with("c1=1; ") && sent.ends_with("; c50=1"), "{sent}");
    }
}
