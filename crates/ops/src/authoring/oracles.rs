//! Starts, tests and reviews oracles, and publishes marketplaces of them.

use std::path::{Path, PathBuf};

use stockade_install::authoring::{self, CargoLock, CaseResult, Publication, Published, Review};
use stockade_launch::oracle::{Oracle, read_manifest};
use stockade_store::file;
use stockade_types::{MarketplaceName, OracleName, slug};

use crate::context::Ops;
use crate::error::Error;
use crate::oracles::catalog;

pub use stockade_install::authoring::Signing;

/// Writes a working oracle in a new folder of that name.
pub fn new_oracle(ops: &Ops, name: &str) -> Result<(), Error> {
    let name: OracleName = name.parse()?;
    if catalog(ops.user()).is_bundled(&name) {
        return Err(stockade_launch::Error::OracleNameTaken(name).into());
    }
    Ok(authoring::new_oracle(Path::new(name.as_str()), &name)?)
}

pub struct OracleTest {
    pub folder: PathBuf,
    /// Tests this binary, and builds nothing.
    pub binary: Option<PathBuf>,
    pub cargo_lock: CargoLock,
    /// How many damaged copies of each fixture are tried.
    pub rounds: usize,
}

pub struct Tested {
    pub name: OracleName,
    pub cases: Vec<CaseResult>,
}

/// The build is not confined. The oracle itself is.
pub fn test_oracle(ops: &Ops, test: &OracleTest) -> Result<Tested, Error> {
    let rules = ops.rules()?;
    // A mistake in the manifest should be found before the build.
    read_manifest(&test.folder)?;
    let oracle = match &test.binary {
        Some(binary) => Oracle::with_binary(&test.folder, binary)?,
        None => {
            authoring::build(&test.folder, test.cargo_lock)?;
            Oracle::read(&test.folder)?
        }
    };
    let cases = authoring::test_oracle(ops.user(), &rules, &oracle, &test.folder, test.rounds)?;
    Ok(Tested { name: oracle.manifest.name, cases })
}

/// `previous` is the folder of an earlier version, for the version rule.
pub fn review_oracle(ops: &Ops, folder: &Path, previous: Option<&Path>) -> Result<Review, Error> {
    let previous = match previous {
        Some(previous) => Some(read_manifest(previous)?.0),
        None => None,
    };
    Ok(authoring::review(&catalog(ops.user()), folder, previous)?)
}

/// Writes the repository of a marketplace, which is named after its folder if that is a valid name.
pub fn new_marketplace(folder: &Path) -> Result<(), Error> {
    let name = slug(&file::resolve(folder).file_name().unwrap_or_default().to_string_lossy());
    let name: MarketplaceName = name.parse().or_else(|_| "oracles".parse())?;
    Ok(authoring::new_marketplace(folder, &name)?)
}

pub struct MarketplaceBuild {
    pub repository: PathBuf,
    /// The folder to serve, which also holds the earlier releases.
    pub site: PathBuf,
    pub signing: Signing,
    pub tag: Option<String>,
    /// Builds each oracle, and does not take its binary as it is.
    pub builds: bool,
}

pub fn build_marketplace(ops: &Ops, build: MarketplaceBuild) -> Result<Published, Error> {
    let publication = Publication {
        user: ops.user(),
        rules: &ops.rules()?,
        catalog: &catalog(ops.user()),
        repository: &build.repository,
        site: &build.site,
        signing: build.signing,
        tag: build.tag.as_deref(),
        builds: build.builds,
    };
    Ok(publication.publish()?)
}
