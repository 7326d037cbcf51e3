//! Macros for types that users write as text. The calling crate needs `serde` and `serde_json`.

/// Defines an enum whose variants users write as words, as in `Pip = "pip" | "pip3"`. Any of a
/// variant's words is read, and the first is written.
#[macro_export]
macro_rules! choices {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal $(| $alias:literal)*),+ $(,)?
    }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl $crate::FromValue for $name {
            fn from_value(value: &serde_json::Value) -> Result<Self, $crate::Problem> {
                match value.as_str() {
                    $(Some($word $(| $alias)*) => Ok(Self::$variant),)+
                    _ => Err($crate::Problem::not_one_of(value, &[$($word),+])),
                }
            }
        }
    };
}

/// Reads and writes a type as one string, through its `FromStr` and `Display`.
#[macro_export]
macro_rules! stored_as_text {
    ($name:ty) => {
        impl $crate::FromValue for $name {
            fn from_value(value: &serde_json::Value) -> Result<Self, $crate::Problem> {
                <String as $crate::FromValue>::from_value(value)?.parse()
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(from)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
