//! The console under a separate account, and an oracle in another language. These checks need root.

mod go;
mod guide;
mod privacy;

pub(super) use self::go::go_oracle;
pub(super) use self::guide::guide;
pub(super) use self::privacy::two_accounts;
