//! Synthetic addresses, each of which stands for one name and leads nowhere.
//!
//! The program is told a synthetic address for a granted name. The address that the program then
//! connects to tells the relay which name was meant, even where many names share a real address.

use std::cell::RefCell;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::failure::Failure;

/// The start of the IPv4 block that is reserved for benchmarks.
const FIRST_V4: u32 = Ipv4Addr::new(198, 18, 0, 1).to_bits();
/// The start of a private IPv6 block.
const FIRST_V6: u128 = Ipv6Addr::new(0xfd73, 0x746f, 0x636b, 0, 0, 0, 0, 1).to_bits();
const MAX_NAMES: usize = 16 * 1024;

#[derive(Default)]
pub(crate) struct SyntheticAddresses {
    /// A name's index is the offset of its addresses in the two blocks.
    names: RefCell<Vec<String>>,
}

impl SyntheticAddresses {
    /// Returns the IPv4 and the IPv6 address for `name`. A name keeps its addresses.
    pub(crate) fn assign(&self, name: &str) -> Result<[IpAddr; 2], Failure> {
        let mut names = self.names.borrow_mut();
        let index = match names.iter().position(|known| known == name) {
            Some(index) => index,
            None if names.len() >= MAX_NAMES => return Err(Failure::TooManyNames(MAX_NAMES)),
            None => {
                names.push(name.to_owned());
                names.len() - 1
            }
        };
        Ok([
            Ipv4Addr::from_bits(FIRST_V4 + index as u32).into(),
            Ipv6Addr::from_bits(FIRST_V6 + index as u128).into(),
        ])
    }

    pub(crate) fn name_of(&self, address: IpAddr) -> Option<String> {
        let index = match address {
            IpAddr::V4(address) => address.to_bits().checked_sub(FIRST_V4)?.into(),
            IpAddr::V6(address) => address.to_bits().checked_sub(FIRST_V6)?,
        };
        self.names.borrow().get(usize::try_from(index).ok()?).cloned()
    }
}
