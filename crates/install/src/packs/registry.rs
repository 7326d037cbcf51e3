//! Which pack registry to use, and whether that registry gets the user's token.

use stockade_launch::UserContext;
use stockade_policy::addon_policy::PUBLIC_PACK_REGISTRY;

/// A pack registry, and the token to send to the registry.
///
/// This type has no `Debug`, which would print the token.
#[derive(Clone, PartialEq, Eq)]
pub struct PackRegistry {
    /// The address, without a slash at the end. The address is checked before each request.
    pub url: String,
    pub(super) token: Option<String>,
}

impl PackRegistry {
    /// Chooses the first of `typed` (from `--registry`), `recorded` (from an entry or a team file),
    /// `CTXPKG_REGISTRY` and the public registry.
    ///
    /// Somebody else may have written `recorded`. That registry gets the user's token only if the
    /// user would have used the same registry anyway.
    pub fn choose(user: &UserContext, typed: Option<&str>, recorded: Option<&str>) -> Self {
        let variable = |name| user.variable(name)?.to_str();
        let users_choice = typed.or(variable("CTXPKG_REGISTRY")).unwrap_or(PUBLIC_PACK_REGISTRY);
        let url = typed.or(recorded).unwrap_or(users_choice).trim_end_matches('/');
        let is_users_choice = url == users_choice.trim_end_matches('/');
        let token = if is_users_choice { variable("CTXPKG_TOKEN") } else { None };
        Self { url: url.to_owned(), token: token.map(str::to_owned) }
    }
}
