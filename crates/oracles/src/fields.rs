//! Reads the fields of a binary record in order. Reading past the end means damage.

use crate::answer::{NoAnswer, Result};

/// The bytes that are still to be read.
pub(crate) struct Fields<'a>(pub(crate) &'a [u8]);

impl<'a> Fields<'a> {
    pub(crate) fn at(file: &'a [u8], offset: u64) -> Result<Self> {
        let mut fields = Self(file);
        fields.bytes(offset)?;
        Ok(fields)
    }

    pub(crate) fn bytes(&mut self, length: impl Into<u64>) -> Result<&'a [u8]> {
        let length = usize::try_from(length.into()).map_err(|_| NoAnswer::Damaged)?;
        self.0.split_off(..length).ok_or(NoAnswer::Damaged)
    }

    pub(crate) fn bytes_while(&mut self, test: fn(&u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().take_while(|byte| test(byte)).count();
        self.0.split_off(..length).unwrap_or_default()
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or(NoAnswer::Damaged)?;
        self.0 = rest;
        Ok(*array)
    }

    pub(crate) fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub(crate) fn u16_le(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub(crate) fn u32_le(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }
}
