//! Which names resolve, and where a connection may go.
//!
//! A granted name resolves to a *token*: an address that stands for that name and leads nowhere.
//! So a connection tells which name was meant, even where many names share an address.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use stockade_permissions::Network;
use stockade_types::hosts::{Host, HostRule, LOOPBACK, is_public};

use crate::{Egress, Proxy, Refused};

/// The block that is set aside for benchmarks, and a private IPv6 one.
const FIRST_TOKEN_V4: u32 = Ipv4Addr::new(198, 18, 0, 1).to_bits();
const FIRST_TOKEN_V6: u128 = Ipv6Addr::new(0xfd73, 0x746f, 0x636b, 0, 0, 0, 0, 1).to_bits();
const MOST_NAMES: usize = 16 * 1024;
const FRESH_FOR: Duration = Duration::from_secs(30);
const DNS_PORT: u16 = 53;

pub(crate) struct Router {
    pub(crate) egress: Egress,
    report: Box<dyn Fn(Refused)>,
    tokens: RefCell<Vec<String>>,
    resolved: RefCell<HashMap<String, (Instant, Vec<IpAddr>)>>,
}

pub(crate) enum Route {
    /// DNS over TCP.
    Resolver,
    To(Destination),
}

#[derive(Clone)]
pub(crate) struct Destination {
    /// A name or an address.
    pub(crate) host: Host,
    pub(crate) port: u16,
}

impl Destination {
    pub(crate) fn as_rule(&self) -> HostRule {
        HostRule::At(self.host.clone(), self.port)
    }
}

impl Router {
    pub(crate) fn new(egress: Egress, report: Box<dyn Fn(Refused)>) -> Self {
        Self { egress, report, tokens: RefCell::default(), resolved: RefCell::default() }
    }

    pub(crate) fn report(&self, refused: Refused) {
        (self.report)(refused);
    }

    pub(crate) fn refuse(&self, refused: Refused) -> io::Error {
        self.report(refused);
        Errno::ACCESS.into()
    }

    pub(crate) fn unreachable(&self, at: impl ToString, cause: io::Error) -> io::Error {
        self.report(Refused::Unreachable { at: at.to_string(), why: cause.to_string() });
        cause
    }

    fn grants(&self, host: &Host, port: u16) -> bool {
        let wanted = HostRule::At(host.clone(), port);
        self.egress.network.covers(&wanted)
    }

    /// Whether it may be reached on any port and by any name.
    pub(crate) fn is_open(&self, address: IpAddr) -> bool {
        let network = &self.egress.network;
        *network == Network::Any
            || network.hosts().contains(&HostRule::Public) && is_public(address)
    }

    pub(crate) fn proxy_for(&self, host: &Host) -> Option<&Proxy> {
        self.egress.proxy.as_ref().filter(|proxy| proxy.is_for(host))
    }

    /// The addresses that the program is told. None, if the name is not to resolve.
    pub(crate) async fn answer(&self, name: &str) -> Vec<IpAddr> {
        let (host, rules) = (
            Host::Name(name.to_owned()),
            (self.egress.network != Network::Any).then(|| self.egress.network.hosts()),
        );
        if host.is_localhost() {
            return LOOPBACK.into();
        }
        let names = |rule: &HostRule| matches!(rule, HostRule::At(own, _) if own.covers(&host));
        let is_named = rules.is_some_and(|rules| rules.iter().any(names));
        if !is_named && rules.is_some_and(|rules| !rules.contains(&HostRule::Public)) {
            self.report(Refused::Name(name.to_owned()));
            return Vec::new();
        }
        let is_proxied = self.proxy_for(&host).is_some();
        let mut real = match self.resolve(name).await {
            Ok(real) => real,
            Err(_) if is_proxied => return self.token(name),
            Err(error) => {
                self.unreachable(name, error);
                return Vec::new();
            }
        };
        real.retain(|address| is_named || self.is_open(*address));
        if real.is_empty() {
            self.report(Refused::Name(name.to_owned()));
        }
        // Servers that guard against private addresses themselves would refuse a token.
        if real.is_empty() || !is_named && !is_proxied { real } else { self.token(name) }
    }

    fn token(&self, name: &str) -> Vec<IpAddr> {
        let mut tokens = self.tokens.borrow_mut();
        let index = tokens.iter().position(|known| known == name).unwrap_or(tokens.len());
        if index == MOST_NAMES {
            self.unreachable(name, io::Error::other(format!("it has used {MOST_NAMES} names")));
            return Vec::new();
        }
        if index == tokens.len() {
            tokens.push(name.to_owned());
        }
        vec![
            Ipv4Addr::from_bits(FIRST_TOKEN_V4 + index as u32).into(),
            Ipv6Addr::from_bits(FIRST_TOKEN_V6 + index as u128).into(),
        ]
    }

    fn name_of(&self, token: IpAddr) -> Option<String> {
        let index = match token {
            IpAddr::V4(token) => token.to_bits().checked_sub(FIRST_TOKEN_V4)?.into(),
            IpAddr::V6(token) => token.to_bits().checked_sub(FIRST_TOKEN_V6)?,
        };
        self.tokens.borrow().get(usize::try_from(index).ok()?).cloned()
    }

    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        if name.ends_with(".localhost") {
            return Ok(LOOPBACK.into());
        }
        if let Some(known) = self.lately_resolved(name) {
            return Ok(known);
        }
        let found = tokio::net::lookup_host((name, 0)).await;
        let found =
            found.map_err(|_| io::Error::other("the name does not resolve on this machine"))?;
        let addresses: Vec<_> = found.map(|at| at.ip().to_canonical()).collect();
        let mut resolved = self.resolved.borrow_mut();
        resolved.retain(|_, (when, _)| when.elapsed() < FRESH_FOR);
        resolved.insert(name.to_owned(), (Instant::now(), addresses.clone()));
        Ok(addresses)
    }

    fn lately_resolved(&self, name: &str) -> Option<Vec<IpAddr>> {
        let resolved = self.resolved.borrow();
        resolved
            .get(name)
            .filter(|(when, _)| when.elapsed() < FRESH_FOR)
            .map(|(_, all)| all.clone())
    }

    /// Decides at once, since the program's thread waits.
    pub(crate) fn route(&self, to: SocketAddr) -> Result<Route, Refused> {
        let (address, port) = (to.ip().to_canonical(), to.port());
        // The kernel takes 0.0.0.0 for this machine.
        let address = if address.is_unspecified() { LOOPBACK[0] } else { address };
        let host = self.name_of(address).map_or(Host::Address(address), Host::Name);
        match host {
            // Whichever server `resolv.conf` names.
            Host::Address(_) if port == DNS_PORT => Ok(Route::Resolver),
            host => self.destination(host, port).map(Route::To),
        }
    }

    pub(crate) fn destination(&self, host: Host, port: u16) -> Result<Destination, Refused> {
        let host = if host.is_localhost() { Host::Address(LOOPBACK[0]) } else { host };
        if !self.grants(&host, port) {
            return Err(Refused::Host(host, port));
        }
        if let Host::Name(name) = &host {
            self.lately_resolved(name).map(|all| self.permitted(name, all, port)).transpose()?;
        }
        Ok(Destination { host, port })
    }

    fn permitted(&self, name: &str, all: Vec<IpAddr>, port: u16) -> Result<Vec<IpAddr>, Refused> {
        let (permitted, closed): (Vec<_>, Vec<_>) = all.into_iter().partition(|address| {
            is_public(*address) || self.grants(&Host::Address(*address), port)
        });
        match closed.first() {
            Some(&address) if permitted.is_empty() => {
                Err(Refused::Address { name: name.to_owned(), address, port })
            }
            _ => Ok(permitted),
        }
    }

    /// The only addresses that a connection is made to. The inner error is a failed lookup.
    pub(crate) async fn addresses(&self, to: &Destination) -> io::Result<io::Result<Vec<IpAddr>>> {
        let all = match &to.host {
            Host::Address(address) if LOOPBACK.contains(address) => {
                // Its connect has succeeded by now, so it would not try the other one itself.
                let other = LOOPBACK.into_iter().filter(|other| other != address);
                let is_localhost = self.grants(&Host::Name("localhost".to_owned()), to.port);
                [*address].into_iter().chain(other.filter(|_| is_localhost)).collect()
            }
            Host::Address(address) => vec![*address],
            Host::Name(name) | Host::Below(name) => match self.resolve(name).await {
                Ok(all) => self.permitted(name, all, to.port).map_err(|why| self.refuse(why))?,
                Err(error) => return Ok(Err(error)),
            },
        };
        Ok(Ok(all))
    }

    /// Checks a TLS server name or an HTTP host against where the program connected.
    pub(crate) fn check_name(&self, to: &Destination, presented: Option<&str>) -> io::Result<()> {
        let is_granted = match (&to.host, presented.map(Host::parse)) {
            (Host::Address(address), _) if self.is_open(*address) => true,
            (Host::Address(_), None) => true,
            (Host::Address(_), Some(Some(host))) => {
                host.covers(&to.host) || self.grants(&host, to.port)
            }
            (name, Some(Some(host))) => *name == host,
            _ => false,
        };
        let presented = presented.map(str::to_owned);
        if is_granted {
            Ok(())
        } else {
            Err(self.refuse(Refused::OtherName { at: to.as_rule(), presented }))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No test here connects anywhere or looks anything up.
    fn router(rules: &[&str], resolved: &[(&str, &str)]) -> Router {
        let network = Network::Hosts(rules.iter().map(|rule| rule.parse().unwrap()).collect());
        let router = Router::new(Egress { network, ..Egress::default() }, Box::new(drop));
        for (name, address) in resolved {
            let known = (Instant::now(), vec![address.parse().unwrap()]);
            router.resolved.borrow_mut().insert((*name).to_owned(), known);
        }
        router
    }

    #[tokio::test]
    async fn a_name_leads_to_a_private_address_only_if_that_is_granted_too() {
        for (address, also) in [
            ("127.0.0.1", "localhost"),
            ("10.1.2.3", "10.1.2.3"),
            ("169.254.169.254", "169.254.169.254"),
            ("fd00::5", "fd00::5"),
        ] {
            for (rules, is_reached) in [
                (["a.test", "public"], false),
                (["a.test", &format!("[{address}]:80")], false),
                (["a.test", also], true),
            ] {
                let router = router(&rules, &[("a.test", address)]);
                for token in router.answer("a.test").await {
                    assert_eq!(router.route((token, 443).into()).is_ok(), is_reached, "{rules:?}");
                }
            }
        }
    }

    #[tokio::test]
    async fn a_granted_name_opens_neither_its_address_nor_another_port() {
        let router = router(&["a.test"], &[("a.test", "8.8.8.8"), ("b.test", "8.8.8.8")]);
        let token = router.answer("a.test").await[0];
        assert!(router.route((token, 443).into()).is_ok());
        assert!(router.route((token, 80).into()).is_err());
        assert!(router.route("8.8.8.8:443".parse().unwrap()).is_err());
        assert!(router.route("198.18.0.2:443".parse().unwrap()).is_err());
        assert!(router.answer("b.test").await.is_empty());
    }

    #[tokio::test]
    async fn public_shows_real_addresses_and_only_public_ones() {
        let router = router(&["public"], &[("a.test", "8.8.8.8"), ("lan.test", "192.168.0.9")]);
        assert_eq!(router.answer("a.test").await, ["8.8.8.8".parse::<IpAddr>().unwrap()]);
        assert!(router.answer("lan.test").await.is_empty());
        assert!(router.route("8.8.8.8:22".parse().unwrap()).is_ok());
        for closed in
            ["192.168.0.9:80", "0.0.0.0:80", "[::ffff:127.0.0.1]:80", "169.254.169.254:80"]
        {
            assert!(router.route(closed.parse().unwrap()).is_err(), "{closed}");
        }
    }
}
