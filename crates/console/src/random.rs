//! Random bytes and ids.

use crate::error::Error;

pub(crate) fn bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(Error::Random)?;
    Ok(bytes)
}

pub(crate) fn id(prefix: &str) -> Result<String, Error> {
    Ok(format!("{prefix}_{}", hex::encode(bytes::<8>()?)))
}
