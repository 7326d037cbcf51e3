//! One level of a JSON object, for changing some members and leaving the rest byte for byte.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// A key, borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Its values are raw JSON.
#[derive(Debug, Clone, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        serde_json::Deserializer::from_str(json).deserialize_map(Self::default()).ok()
    }

    /// `json` after a change. What is no object is taken for an empty one.
    pub fn edited(json: &str, change: impl FnOnce(&mut Object<'_>)) -> String {
        let mut object = Object::parse(json).unwrap_or_default();
        change(&mut object);
        object.to_string()
    }

    /// Of a repeated key, the last value, which is the one that most parsers take.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == key).map(|(_, value)| &**value)
    }

    pub fn string(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.get(key)?).ok()
    }

    pub fn value(&self, key: &str) -> Value {
        self.get(key).and_then(|raw| serde_json::from_str(raw).ok()).unwrap_or_default()
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    /// `json` must be JSON.
    pub fn set(&mut self, key: &str, json: impl fmt::Display) {
        let at = self.0.iter().position(|(own, _)| own == key).unwrap_or(self.0.len());
        self.remove(|own| own == key);
        self.0.insert(at, (key.to_owned().into(), json.to_string().into()));
    }

    pub fn set_if_absent(&mut self, key: &str, json: impl fmt::Display) {
        if self.get(key).is_none() {
            self.set(key, json);
        }
    }

    pub fn remove(&mut self, is_unwanted: impl Fn(&str) -> bool) {
        self.0.retain(|(key, _)| !is_unwanted(key));
    }

    /// Changes the object under a key, which is made if it is absent.
    pub fn edit(&mut self, key: &str, change: impl FnOnce(&mut Object<'_>)) {
        self.set(key, Self::edited(self.get(key).unwrap_or("{}"), change));
    }

    /// Changes the object under a key, or each one in the array there.
    pub fn edit_each(&mut self, key: &str, mut change: impl FnMut(&mut Object<'_>)) {
        let Some(value) = self.get(key) else { return };
        let mut edited = |json: &str| {
            if json.starts_with('{') { Self::edited(json, &mut change) } else { json.to_owned() }
        };
        let new = match elements(value) {
            Some(all) => format!("[{}]", all.into_iter().map(edited).collect::<Vec<_>>().join(",")),
            None => edited(value),
        };
        self.set(key, new);
    }
}

/// An array's elements, as raw JSON.
pub fn elements(json: &str) -> Option<Vec<&str>> {
    Some(
        serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(RawValue::get).collect(),
    )
}

impl<'a> Visitor<'a> for Object<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((Key(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get().into()));
        }
        Ok(self)
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (key, value)) in self.members().enumerate() {
            write!(f, "{}{}:{value}", if index == 0 { "" } else { "," }, Value::from(key))?;
        }
        f.write_str("}")
    }
}

#[cfg(test)]
mod tests {
    use super::Object;

    #[test]
    fn only_what_is_changed_changes() {
        let edited = Object::edited(
            r#"{"a":1,"n":1.50e400,"\u0061":2,"l":[{"s":"\u00e9"}, 7]}"#,
            |object| {
                assert_eq!(object.get("a"), Some("2"));
                object.set("a", 3);
                object.edit_each("l", |inner| inner.set_if_absent("t", true));
            },
        );
        assert_eq!(edited, r#"{"a":3,"n":1.50e400,"l":[{"s":"\u00e9","t":true},7]}"#);
    }
}
