//! One level of a JSON object, for changing some members and leaving the rest byte for byte.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use crate::error::Error;
use crate::keys::could_be_read_as;
use crate::reader::Reader;
use crate::string::string;
use crate::value::to_value;

/// An object whose values are raw JSON. `Display` writes it as JSON.
#[derive(Debug, Clone, Default)]
pub struct Object<'a>(Vec<Member<'a>>);

#[derive(Debug, Clone)]
struct Member<'a> {
    key: Cow<'a, str>,
    raw_key: Cow<'a, str>,
    value: Cow<'a, str>,
}

impl Member<'_> {
    fn new(key: &str, json: impl fmt::Display) -> Self {
        Self {
            key: key.to_owned().into(),
            raw_key: Value::from(key).to_string().into(),
            value: json.to_string().into(),
        }
    }
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Result<Self, Error> {
        let mut members = Vec::new();
        Reader::whole(json, |reader| {
            reader.members(|reader, key| {
                let value = reader.value()?.into();
                members.push(Member { key: key.text, raw_key: key.raw.into(), value });
                Ok(())
            })
        })?;
        Ok(Self(members))
    }

    /// Returns `json` after a change. A value that is not an object is replaced by an empty one.
    pub fn edited(json: &str, change: impl FnOnce(&mut Object<'_>)) -> String {
        let mut object = Object::parse(json).unwrap_or_default();
        change(&mut object);
        object.to_string()
    }

    /// The raw value of a key. Of a repeated key this is the last value, as most parsers have it.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|member| member.key == key).map(|member| &*member.value)
    }

    /// The raw value of a key that a security check depends on. Fails if another parser could find
    /// a different value under that key.
    pub fn unambiguous(&self, key: &'static str) -> Result<Option<&str>, Error> {
        let mut found = self.0.iter().filter(|member| could_be_read_as(&member.key, key));
        match (found.next(), found.next()) {
            (None, _) => Ok(None),
            (Some(only), None) if only.key == key => Ok(Some(&only.value)),
            _ => Err(Error::AmbiguousKey(key)),
        }
    }

    /// The text under a key, if the value is a string.
    pub fn string(&self, key: &str) -> Option<String> {
        string(self.get(key)?).map(Cow::into_owned)
    }

    /// The value under a key, or null if there is none that a `Value` can hold.
    pub fn value(&self, key: &str) -> Value {
        self.get(key).and_then(|raw| to_value(raw).ok()).unwrap_or_default()
    }

    /// The object under a key, or an empty one if the value is missing or of another type.
    pub fn object(&self, key: &str) -> Object<'_> {
        self.get(key).and_then(|raw| Object::parse(raw).ok()).unwrap_or_default()
    }

    /// Each key with its raw value.
    pub fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|member| (&*member.key, &*member.value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives a key one value, in the place of its first. `json` must display as JSON.
    pub fn set(&mut self, key: &str, json: impl fmt::Display) {
        let place = self.0.iter().position(|member| member.key == key).unwrap_or(self.0.len());
        self.remove(key);
        self.0.insert(place, Member::new(key, json));
    }

    pub fn set_if_absent(&mut self, key: &str, json: impl fmt::Display) {
        if self.get(key).is_none() {
            self.push(key, json);
        }
    }

    /// Appends a member without looking for its key, which keeps building a large object linear.
    pub fn push(&mut self, key: &str, json: impl fmt::Display) {
        self.0.push(Member::new(key, json));
    }

    pub fn remove(&mut self, key: &str) {
        self.retain(|other| other != key);
    }

    pub fn retain(&mut self, keeps_key: impl Fn(&str) -> bool) {
        self.0.retain(|member| keeps_key(&member.key));
    }

    /// Changes the object under a key, which is made if it is absent.
    pub fn edit(&mut self, key: &str, change: impl FnOnce(&mut Object<'_>)) {
        self.set(key, Self::edited(self.get(key).unwrap_or("{}"), change));
    }

    /// Changes the object under a key, or each object in the array under that key.
    pub fn edit_each(&mut self, key: &str, mut change: impl FnMut(&mut Object<'_>)) {
        let Some(value) = self.get(key) else { return };
        let mut edited = |json: &str| {
            if json.starts_with('{') { Self::edited(json, &mut change) } else { json.to_owned() }
        };
        let new = match elements(value) {
            Ok(all) => format!("[{}]", all.into_iter().map(edited).collect::<Vec<_>>().join(",")),
            Err(_) => edited(value),
        };
        self.set(key, new);
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, member) in self.0.iter().enumerate() {
            if index > 0 {
                f.write_str(",")?;
            }
            write!(f, "{}:{}", member.raw_key, member.value)?;
        }
        f.write_str("}")
    }
}

/// An array's elements, as raw JSON.
pub fn elements(json: &str) -> Result<Vec<&str>, Error> {
    let mut all = Vec::new();
    Reader::whole(json, |reader| {
        reader.elements(|reader| {
            all.push(reader.value()?);
            Ok(())
        })
    })?;
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[test]
    fn a_key_with_half_a_surrogate_pair_hides_no_other_member() {
        let json = r#"{"\ud800":0,"kind":"x"}"#;
        let object = Object::parse(json).unwrap();
        assert_eq!(object.unambiguous("kind"), Ok(Some("\"x\"")));
        assert_eq!(object.to_string(), json);
    }

    #[test]
    fn a_check_gets_no_value_that_another_parser_could_read_differently() {
        for json in [r#"{"ask":1,"ask":2}"#, r#"{"Ask":1}"#, r#"{"ask":1,"aſk":2}"#] {
            let object = Object::parse(json).unwrap();
            assert_eq!(object.unambiguous("ask"), Err(Error::AmbiguousKey("ask")), "{json}");
            assert_eq!(object.unambiguous("other"), Ok(None));
        }
    }
}
