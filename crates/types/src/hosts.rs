//! The hosts that an addon may reach, and which addresses are public.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use stockade_diagnostics::text;
use stockade_document::{Problem, stored_as_text};
use url::Url;

pub const HTTPS_PORT: u16 = 443;
const LOCALHOST: &str = "localhost";
/// Never a host's name: written down as a rule, that would grant every public address.
const PUBLIC: &str = "public";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostRule {
    /// Any public address, on any port.
    Public,
    At(Host, u16),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Host {
    Name(String),
    /// Every name that ends in this one, at any depth, but not this one itself.
    Below(String),
    Address(IpAddr),
}

impl Host {
    /// One name or address, as a URL, a `Host` header or a lookup gives it.
    pub fn parse(text: &str) -> Option<Self> {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Some(Self::Address(address.to_canonical()));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && label.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-' || c == b'_')
        };
        // Resolvers take `127.1` and `0x7f000001` for addresses.
        let last = name.rsplit('.').next()?;
        let is_number = last.bytes().all(|c| c.is_ascii_digit()) || last.starts_with("0x");
        (name.len() <= 253 && name.split('.').all(is_label) && !is_number && name != PUBLIC)
            .then_some(Self::Name(name))
    }

    pub fn is_localhost(&self) -> bool {
        matches!(self, Self::Name(name) if name == LOCALHOST)
    }

    /// Whether granting this grants `other`.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::Below(domain), Self::Name(name) | Self::Below(name)) => {
                !other.is_localhost()
                    && name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
            }
            (_, Self::Address(address)) => self.is_localhost() && LOOPBACK.contains(address),
            _ => false,
        }
    }
}

/// What `localhost` stands for.
pub const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

impl HostRule {
    /// The host and port that an address leads to. A scheme with no usual port gets that of HTTPS.
    pub fn of_url(url: &Url) -> Option<Self> {
        let host = Host::parse(url.host_str()?)?;
        Some(Self::At(host, url.port_or_known_default().unwrap_or(HTTPS_PORT)))
    }

    /// Whether granting this grants all that `other` does. A name never leads to a private
    /// address by itself, so `public` covers every name but `localhost`.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Public, Self::At(Host::Address(address), _)) => is_public(*address),
            (Self::Public, Self::At(host, _)) => !host.is_localhost(),
            (Self::At(own, port), Self::At(host, other)) => port == other && own.covers(host),
            (own, Self::Public) => *own == Self::Public,
        }
    }
}

/// `None` if what stands for the port is not one.
pub fn split_port(text: &str) -> Option<(&str, Option<u16>)> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
            let port = port.parse().ok().filter(|number| *number > 0 && !port.starts_with('+'))?;
            Some((host, Some(port)))
        }
        _ => Some((text, None)),
    }
}

impl FromStr for HostRule {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let text = text.trim();
        let refuse = |hint: &str| {
            // What comes before an `@` may be a password.
            let shown = text::shorten(text.rsplit('@').next().unwrap_or(text), 80).into_owned();
            Problem::new(format!("`{shown}` is not a host")).with_hint(hint)
        };
        if text.eq_ignore_ascii_case(PUBLIC) {
            return Ok(Self::Public);
        }
        if let Ok(url) = Url::parse(text)
            && let Some(meant) = Self::of_url(&url)
        {
            return Err(refuse(&format!("leave out the scheme and the path: `{meant}`")));
        }
        let (host, port) = split_port(text).ok_or_else(|| refuse("a port is from 1 to 65535"))?;
        let host = match (host.strip_prefix("*.").map(Host::parse), Host::parse(host)) {
            (Some(Some(Host::Name(domain))), _) => Host::Below(domain),
            _ if host.eq_ignore_ascii_case(PUBLIC) => {
                return Err(refuse("`public` covers every port, so give none"));
            }
            (None, Some(host)) => host,
            _ if host == "*" => return Err(refuse("`public` stands for any public address")),
            _ if !host.is_ascii() => return Err(refuse("write it in its `xn--` form")),
            _ => {
                return Err(refuse(
                    "write NAME, *.NAME, ADDRESS or `public`, with :PORT unless that is 443",
                ));
            }
        };
        Ok(Self::At(host, port.unwrap_or(HTTPS_PORT)))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Below(domain) => write!(f, "*.{domain}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
            Self::Address(address) => address.fmt(f),
        }
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Public => f.write_str(PUBLIC),
            Self::At(host, HTTPS_PORT) => host.fmt(f),
            Self::At(host, port) => write!(f, "{host}:{port}"),
        }
    }
}

stored_as_text!(HostRule);

/// IANA's special-purpose blocks, multicast, and the one public-looking address at which a cloud
/// serves its machines their settings.
const NOT_PUBLIC_V4: &[([u8; 4], u32)] = &[
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !NOT_PUBLIC_V4.iter().any(|(block, bits)| {
            (address.to_bits() ^ u32::from_be_bytes(*block)) >> (32 - bits) == 0
        }),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 leads to the IPv4 address that it ends in.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
            }
            // Tunnels and examples.
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] | [0x3fff, 0..0x1000, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// Where clouds hand a machine's credentials to whoever asks.
pub fn is_metadata_service(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            address.is_link_local()
                || [[168, 63, 129, 16], [100, 100, 100, 200], [192, 0, 0, 192]]
                    .contains(&address.octets())
        }
        IpAddr::V6(address) => {
            address.is_unicast_link_local()
                || matches!(address.segments(), [0xfd00, 0xec2, ..] | [0xfd20, 0xce, ..])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(text: &str) -> HostRule {
        text.parse().unwrap()
    }

    #[test]
    fn no_address_or_lookup_turns_into_the_public_rule() {
        let of_url = |text| HostRule::of_url(&Url::parse(text).unwrap());
        assert_eq!(of_url("https://public.test/x").unwrap().to_string(), "public.test");
        assert_eq!(of_url("https://public/x"), None);
        assert_eq!(Host::parse("Public."), None);
    }

    #[test]
    fn a_rule_is_stored_in_one_form() {
        for (typed, stored) in [
            (" API.Example.org. ", "api.example.org"),
            ("example.org:443", "example.org"),
            ("*.example.org:8443", "*.example.org:8443"),
            ("::1", "[::1]"),
            ("[::ffff:10.0.0.1]:5432", "10.0.0.1:5432"),
            ("Public", "public"),
        ] {
            assert_eq!(rule(typed).to_string(), stored);
            assert_eq!(rule(stored), rule(typed));
        }
    }

    #[test]
    fn a_mistake_gets_its_own_hint() {
        for (typed, hint) in [
            ("https://user:hunter2@example.org/v1", "`example.org`"),
            ("http://example.org", "`example.org:80`"),
            ("example.org:0", "1 to 65535"),
            ("example.org:*", "1 to 65535"),
            ("public:80", "every port"),
            ("*", "`public`"),
            ("bücher.example", "xn--"),
            ("a.*.example", "*.NAME"),
            ("*.10.0.0.1", "*.NAME"),
            ("127.1", "ADDRESS"),
            ("0x7f000001", "ADDRESS"),
            ("10.0.0.0/8", "ADDRESS"),
            ("", "NAME"),
        ] {
            let problem = typed.parse::<HostRule>().unwrap_err();
            assert!(problem.hint.as_ref().unwrap().contains(hint), "{typed}: {problem:?}");
            assert!(!problem.to_string().contains("hunter2"));
        }
    }

    #[test]
    fn a_rule_covers_only_what_it_names() {
        for (granted, covered, not_covered) in [
            ("example.org", "example.org:443", "example.org:80"),
            ("example.org", "example.org", "www.example.org"),
            ("*.example.org", "a.b.example.org", "example.org"),
            ("*.example.org", "*.a.example.org", "badexample.org"),
            ("localhost:5432", "[::1]:5432", "127.0.0.2:5432"),
            ("127.0.0.1:80", "127.0.0.1:80", "localhost:80"),
            ("public", "*.example.org:22", "localhost:22"),
            ("public", "8.8.8.8:53", "10.0.0.1"),
            ("*.org", "example.org", "public"),
        ] {
            assert!(rule(granted).covers(&rule(covered)), "{granted} {covered}");
            assert!(!rule(granted).covers(&rule(not_covered)), "{granted} {not_covered}");
        }
    }

    #[test]
    fn only_the_open_internet_is_public() {
        let public = "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 \
            172.32.0.0 198.20.0.0 223.255.255.255 2606:4700::1 2001:4860::8888 ::ffff:8.8.8.8 \
            64:ff9b::808:808";
        let closed = "0.0.0.0 0.1.2.3 10.255.255.255 100.64.0.0 127.9.9.9 168.63.129.16 \
            169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 198.19.255.255 \
            203.0.113.7 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 fc00::1 \
            fd00:ec2::254 fe80::1 fec0::1 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: \
            2001::1 2001:db8::1";
        for (addresses, expected) in [(public, true), (closed, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
