/// Why no lockfile can vouch for a package's install.
#[derive(Debug, thiserror::Error)]
pub enum LockfileError {
    #[error("its command leads out of its own folder")]
    CommandLeadsOut,
    #[error("npm did not install it")]
    NotInstalledByNpm,
    #[error("its build did not make exactly one archive")]
    NotBuilt,
    #[error("it was not installed")]
    NotInstalled,
    #[error("its dependency `{0}` has no hash")]
    DependencyWithoutHash(String),
    #[error("it is not in a package index")]
    NotInIndex,
    #[error("a team's lock cannot hold {0}")]
    NotWritable(String),
}
