//! The `limits` table.

use serde::Serialize;
use serde_json::Value;
use stockade_document::{FromValue, Problem, Table};
use stockade_types::ByteSize;

/// The limit of a tree that sets none.
pub const DEFAULT_PROCESSES: u32 = 4096;

const MIN_MEMORY: ByteSize = ByteSize(1 << 20);
/// Threads count too, and Node starts about a dozen.
const MIN_PROCESSES: u32 = 16;
const MAX_PROCESSES: u32 = 100_000;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Limits {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) memory: Option<ByteSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) total_memory: Option<ByteSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) processes: Option<u32>,
}

impl Limits {
    pub(crate) fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        Ok(Self {
            memory: table.checked("memory", check_memory)?,
            total_memory: read_total_memory(table, "total_memory")?,
            processes: read_processes(table, "processes")?,
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

pub fn read_total_memory(
    table: &mut Table<'_>,
    key: &'static str,
) -> Result<Option<ByteSize>, Problem> {
    Ok(table.optional(key)?.map(|TotalMemory(size)| size))
}

pub fn read_processes(table: &mut Table<'_>, key: &'static str) -> Result<Option<u32>, Problem> {
    Ok(table.optional(key)?.map(|Processes(count)| count))
}

/// The lower of two limits, where `None` is no limit.
pub fn lower<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}

struct TotalMemory(ByteSize);

impl FromValue for TotalMemory {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let size = ByteSize::from_value(value)?;
        let has_unit = value.as_str().is_some_and(|text| text.contains(char::is_alphabetic));
        if !has_unit {
            return Err(Problem::new(format!("{} has no unit", size.0))
                .with_hint("give one, as in \"512MiB\" or \"2GiB\""));
        }
        check_memory(&size)?;
        Ok(Self(size))
    }
}

struct Processes(u32);

impl FromValue for Processes {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let count = u64::from_value(value)?;
        let problem = match u32::try_from(count) {
            Ok(count @ MIN_PROCESSES..=MAX_PROCESSES) => return Ok(Self(count)),
            Ok(..MIN_PROCESSES) => format!("{count} is too few, since each thread counts too"),
            _ => format!("{count} is too many to limit anything"),
        };
        Err(Problem::new(problem)
            .with_hint(format!("give {MIN_PROCESSES} to {MAX_PROCESSES}, such as 512")))
    }
}

fn check_memory(memory: &ByteSize) -> Result<(), Problem> {
    if *memory < MIN_MEMORY {
        return Err(Problem::new(format!("no program starts in {memory}"))
            .with_hint("give a larger size with its unit, such as \"512MiB\""));
    }
    Ok(())
}
