//! Which IP addresses are on the open internet, and which lead to a cloud's credentials.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The addresses that `localhost` stands for.
pub const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// The blocks that are not public, each with its prefix length: IANA's special-purpose blocks,
/// multicast, and the one public-looking address at which a cloud serves its machines' settings.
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

/// The metadata services that are not link-local: Azure's, Alibaba's and Oracle's.
const METADATA_V4: [[u8; 4]; 3] = [[168, 63, 129, 16], [100, 100, 100, 200], [192, 0, 0, 192]];

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    !NOT_PUBLIC_V4.iter().any(|(block, prefix_length)| {
        let host_bits = 32 - prefix_length;
        address.to_bits() >> host_bits == u32::from_be_bytes(*block) >> host_bits
    })
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // A NAT64 address leads to the IPv4 address in its last 32 bits.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
            is_public_v4(Ipv4Addr::from_bits(address.to_bits() as u32))
        }
        // These blocks hold the Teredo and 6to4 tunnels, which can lead to a private address.
        [0x2001, 0..0x200, ..] | [0x2002, ..] => false,
        // These blocks are reserved for documentation.
        [0x2001, 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
        // The global unicast addresses are 2000::/3.
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// Whether a cloud may hand its machine's credentials to whoever connects to this address.
pub fn is_metadata_service(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local() || METADATA_V4.contains(&address.octets()),
        IpAddr::V6(address) => {
            let is_amazons_or_googles =
                matches!(address.segments(), [0xfd00, 0xec2, ..] | [0xfd20, 0xce, ..]);
            address.is_unicast_link_local() || is_amazons_or_googles
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
