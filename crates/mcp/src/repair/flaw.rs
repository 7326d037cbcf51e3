//! Why clients cannot use a schema. Each message follows the schema's name.

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum Flaw {
    #[error("is no JSON Schema")]
    NotASchema,
    #[error("does not describe an object")]
    NotForAnObject,
    #[error("is in a dialect that clients do not know")]
    Dialect,
    #[error("has an invalid `{0}`")]
    Keyword(&'static str),
    #[error("has a `$ref` that leads to no schema")]
    Reference,
    #[error("has a pattern that JavaScript refuses")]
    Pattern,
}
