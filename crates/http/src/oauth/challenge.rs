//! The `WWW-Authenticate` header, in which a server says what login it wants (RFC 6750).

use http_auth::ChallengeRef;
use reqwest::Response;
use reqwest::header::WWW_AUTHENTICATE;

/// The parameters of a server's `Bearer` challenge.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Challenge {
    parameters: Vec<Parameter>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Parameter {
    name: String,
    value: String,
}

impl Challenge {
    /// The response's `WWW-Authenticate` header. Several lines are joined into one list.
    pub fn header_of(response: &Response) -> Option<String> {
        let values = response.headers().get_all(WWW_AUTHENTICATE);
        let lines: Vec<_> = values.iter().filter_map(|value| value.to_str().ok()).collect();
        if lines.is_empty() { None } else { Some(lines.join(", ")) }
    }

    /// Reads a `WWW-Authenticate` header. Parsing never fails: a malformed header gives whichever
    /// parameters can be made out.
    pub fn parse(header: &str) -> Self {
        let parameters = match http_auth::parse_challenges(header) {
            Ok(challenges) => bearer_parameters(challenges),
            Err(_) => salvage_parameters(header),
        };
        Self { parameters }
    }

    /// Whether the token is valid, but lacks a scope that the request needs.
    pub fn lacks_scope(&self) -> bool {
        self.parameter("error") == Some("insufficient_scope")
    }

    /// The URL of the server's metadata (RFC 9728).
    pub fn resource_metadata(&self) -> Option<&str> {
        self.parameter("resource_metadata")
    }

    /// The scopes that the server asks for, separated by spaces.
    pub fn scope(&self) -> Option<&str> {
        self.parameter("scope")
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        let found = self.parameters.iter().find(|found| found.name.eq_ignore_ascii_case(name))?;
        Some(&found.value)
    }
}

/// The parameters of the `Bearer` challenges. If the server names only other schemes, such as
/// `DPoP`, the parameters of those schemes still say where to log in.
fn bearer_parameters(mut challenges: Vec<ChallengeRef<'_>>) -> Vec<Parameter> {
    let is_bearer = |challenge: &ChallengeRef<'_>| challenge.scheme.eq_ignore_ascii_case("bearer");
    if challenges.iter().any(is_bearer) {
        challenges.retain(is_bearer);
    }
    challenges
        .iter()
        .flat_map(|challenge| &challenge.params)
        .map(|(name, value)| Parameter { name: (*name).to_owned(), value: value.to_unescaped() })
        .collect()
}

/// Finds each `name=value` in a header that `http_auth` refuses, whichever scheme it belongs to.
/// Real servers leave out the quotes around a URL, or the commas between parameters.
fn salvage_parameters(header: &str) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    let mut rest = header;
    while let Some((before, after)) = rest.split_once('=') {
        let name = before.rsplit([' ', ',']).next().unwrap_or(before);
        let (value, after_value) = split_value(after);
        parameters.push(Parameter { name: name.to_owned(), value });
        rest = after_value;
    }
    parameters
}

/// Splits `text` into the quoted or bare value at its start, and the text after the value.
fn split_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once([' ', ',']).unwrap_or((text, ""));
        return (value.to_owned(), rest);
    };
    let mut value = String::new();
    let mut characters = quoted.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.push(characters.next().unwrap_or(character)),
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bearer_challenge_is_read_by_the_grammar() {
        for (header, scope) in [
            (r#"Bearer scope="read write""#, Some("read write")),
            ("bearer SCOPE = read", Some("read")),
            (r#"Bearer realm="a, scope=admin", scope="read""#, Some("read")),
            (r#"Bearer realm="a\", scope=\"admin", scope="a\"b""#, Some("a\"b")),
            (r#"Basic scope="admin", Bearer scope="read", DPoP scope="x""#, Some("read")),
            (r#"Basic scope="admin", Bearer realm="a""#, None),
            (r#"DPoP scope="read""#, Some("read")),
            (r#"Bearer other_scope="admin""#, None),
            ("Bearer", None),
            ("", None),
        ] {
            assert_eq!(Challenge::parse(header).scope(), scope, "{header}");
        }
    }

    #[test]
    fn the_mistakes_of_real_servers_are_tolerated() {
        let url = "https://a.test/.well-known/x?y=z";
        for header in [
            "Bearer resource_metadata=URL, scope=files:read",
            "Bearer scope=files:read,resource_metadata=URL",
            r#"Bearer realm="a" resource_metadata="URL" scope="files:read""#,
            r#"Bearer resource_metadata="URL"; scope="files:read""#,
            r#"Bearer, resource_metadata="URL", scope="files:read","#,
            r#"Bearer  realm=, resource_metadata="URL", scope="files:read"#,
            r#"resource_metadata="URL", scope="files:read""#,
            r#"Negotiate YWI=, Bearer resource_metadata="URL", scope="files:read""#,
            r#"Bearer realm="a 5" disk", resource_metadata="URL", scope="files:read""#,
            r#"Bearer realm="\" scope=admin", resource_metadata=URL, Scope="files:read""#,
        ] {
            let challenge = Challenge::parse(&header.replace("URL", url));
            assert_eq!(challenge.resource_metadata(), Some(url), "{header}");
            assert_eq!(challenge.scope(), Some("files:read"), "{header}");
        }
    }

    #[test]
    fn only_the_error_parameter_says_that_a_scope_is_lacking() {
        for (header, lacks_scope) in [
            (r#"Bearer error="insufficient_scope", scope="write""#, true),
            ("Bearer error=insufficient_scope, resource_metadata=https://a.test/", true),
            (r#"Bearer error="invalid_token", error_description="not insufficient_scope""#, false),
            (r#"Bearer realm="error=insufficient_scope""#, false),
        ] {
            assert_eq!(Challenge::parse(header).lacks_scope(), lacks_scope, "{header}");
        }
    }
}
