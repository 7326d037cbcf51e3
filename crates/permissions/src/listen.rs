//! The ports in `listen`.

use serde_json::Value;
use stockade_diagnostics::text;
use stockade_document::{FromValue, Problem, Table};

use crate::list::check_list;

const HINT: &str = "give one number from 1 to 65535, such as 9009";

struct Ports(Vec<u16>);

impl FromValue for Ports {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let Some(items) = value.as_array() else {
            return Err(Problem::expected("an array", value).with_hint("write it as [9009]"));
        };
        let mut ports = Vec::new();
        for item in items {
            if !item.is_number() {
                return Err(Problem::expected("a number, without quotes", item).with_hint(HINT));
            }
            ports.push(parse_port(&item.to_string())?);
        }
        check_list(&ports)?;
        Ok(Self(ports))
    }
}

pub fn read_ports(table: &mut Table<'_>, key: &'static str) -> Result<Option<Vec<u16>>, Problem> {
    Ok(table.optional(key)?.map(|Ports(ports)| ports))
}

pub fn parse_port(typed: &str) -> Result<u16, Problem> {
    match typed.parse() {
        Ok(0) => Err(Problem::new("port 0 means any free port, which cannot be granted")
            .with_hint("set the server to a fixed port, and give that")),
        Ok(port) => Ok(port),
        Err(_) => {
            let shown = text::shorten(typed, 40);
            Err(Problem::new(format!("`{shown}` is not a port")).with_hint(HINT))
        }
    }
}
