//! An addon whose manifest comes in a signed pack.

use stockade_document::Problem;
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_manifest::addon::Manifest;
use stockade_types::PackName;

use super::{Loaded, Origin};
use crate::packs::{self, Pack, Payload, Selection};
use crate::{Context, Error};

/// Downloads the given version of the pack, or else its newest version.
pub(super) fn load(
    context: Context<'_>,
    name: &PackName,
    version: Option<&str>,
) -> Result<Loaded, Error> {
    let selection = match version {
        Some(version) => Selection::Exact(version),
        None => Selection::newest(),
    };
    let fetched = packs::fetch(context, name, selection)?;
    let title = format!("{name}@{}", fetched.pack.version);
    let (manifest, problems) = read_manifest(&fetched.pack)
        .map_err(|problem| Error::BadPack { name: title.clone(), problem })?;

    let mut loaded = Loaded::new(manifest, Origin::Pack(name.clone()));
    loaded.warnings = problems.iter().map(|problem| problem.as_warning_in(&title)).collect();
    if fetched.is_yanked {
        loaded.warnings.push(format!("its publisher has yanked {title}"));
    }
    loaded.pack = Some(fetched);
    Ok(loaded)
}

/// Returns the manifest and its warnings.
fn read_manifest(pack: &Pack) -> Result<(Manifest, Vec<Problem>), Problem> {
    let Payload::Addon(text) = &pack.payload else {
        return Err(Problem::new("it holds skills, not an addon")
            .with_hint("an addon names it under [[dependencies]]"));
    };
    if text.len() as u64 > MAX_MANIFEST_BYTES {
        return Err(Problem::new("its manifest is larger than the limit of 1 MiB"));
    }
    let (manifest, warnings) = Manifest::parse(text.as_bytes())?;
    packs::check_manifest_fits_pack(&manifest, &pack.name, &pack.version)?;
    Ok((manifest, warnings))
}
