//! What the user named, and the manifest that it stands for.

use std::path::{Path, PathBuf};

use semver::VersionReq;
use stockade_diagnostics::text;
use stockade_document::Problem;
use stockade_manifest::addon::{Manifest, Metadata};
use stockade_manifest::runner::program_name;
use stockade_manifest::transport::{LocalCommand, RemoteEndpoint, Transport};
use stockade_permissions::{Capabilities, Grants};
use stockade_store::file;
use stockade_types::package::Package;
use stockade_types::{HttpUrl, slug, split_pack};

use crate::forms::{Form, bundle, listing, official};
use crate::packs::{Fetched, Payload, check_addon_pack};
use crate::paths::manifest_in;
use crate::{Context, Error};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Package(Package),
    Pack {
        name: String,
        version: Option<String>,
    },
    Url(HttpUrl),
    /// A server in the official MCP Registry.
    Official {
        name: String,
        version: Option<String>,
    },
    /// A manifest or its folder, a `server.json` or a bundle.
    Path(PathBuf),
    /// A local program.
    Command(String),
    Registry(String),
}

/// Where a manifest came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// The entry of this name.
    Registry(String),
    /// The pack of this name.
    Pack(String),
    /// The real path of its file.
    File(PathBuf),
    /// A `server.json` or a bundle, as `addon add` would take it again.
    Form(String),
    /// Stockade wrote it for this package.
    Package(Package),
    /// Stockade wrote it for a local program or an address.
    Typed,
}

#[derive(Debug, Clone)]
pub struct Loaded {
    pub manifest: Manifest,
    pub origin: Origin,
    pub warnings: Vec<String>,
    /// The pack that held the manifest.
    pub(crate) pack: Option<Fetched>,
    pub(crate) form: Option<Form>,
}

impl Loaded {
    /// The address of a bundle that has to be downloaded before it can be shown.
    pub fn unfetched(&self) -> Option<&str> {
        match &self.form {
            Some(Form::Unfetched { url, .. }) => Some(url),
            _ => None,
        }
    }

    pub fn fetched(self, context: Context<'_>) -> Result<Self, Error> {
        let Some(Form::Unfetched { url, sha256 }) = &self.form else { return Ok(self) };
        let bundle = bundle::load(bundle::fetch(context, url, *sha256)?, self.origin)?;
        // A listing's own name and version stand.
        let manifest = if sha256.is_some() { self.manifest } else { bundle.manifest };
        Ok(Self { manifest, warnings: self.warnings, ..bundle })
    }
}

fn is_bundle(name: &str) -> bool {
    name.ends_with(".mcpb") || name.ends_with(".dxt")
}

impl Source {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let is_path = text.ends_with(".toml")
            || text.ends_with(".json")
            || is_bundle(text)
            || text.contains('/')
            || text.starts_with('.');
        if text.starts_with("npm:") || text.starts_with("pypi:") {
            Ok(Self::Package(text.parse()?))
        } else if let Some(listed) = text.strip_prefix("mcp:") {
            let (name, version) = listed.split_once('@').unzip();
            Ok(Self::Official {
                name: name.unwrap_or(listed).to_owned(),
                version: version.map(str::to_owned),
            })
        } else if text.contains("://") {
            Ok(Self::Url(text.parse()?))
        } else if text.starts_with('@') {
            let (name, version) = split_pack(text)?;
            Ok(Self::Pack { name: name.to_string(), version: version.map(str::to_owned) })
        } else if is_path || Path::new(text).is_file() {
            Ok(Self::Path(text.into()))
        } else {
            Ok(Self::Registry(text.to_owned()))
        }
    }

    /// Only a pack and an entry of the official registry take the network.
    pub fn load(&self, context: Context<'_>) -> Result<Loaded, Error> {
        match self {
            Self::Path(path) => load_file(&context.user.directory.join(path)),
            Self::Package(package) => {
                Ok(written_for(package.base_name(), Origin::Package(package.clone())))
            }
            Self::Command(command) => Ok(written_for(command, Origin::Typed)),
            Self::Official { name, version } => official::load(context, name, version.as_deref()),
            Self::Url(url) if is_bundle(url.as_str()) => {
                let form = Some(Form::Unfetched { url: url.to_string(), sha256: None });
                Ok(Loaded { form, ..written_for("bundle", Origin::Form(url.to_string())) })
            }
            Self::Url(url) => {
                let host =
                    url.as_str().split(['/', '?']).nth(2).and_then(|rest| rest.rsplit('@').next());
                let mut loaded = written_for(host.unwrap_or_default(), Origin::Typed);
                loaded.manifest.mcp = Some(Transport::Http(RemoteEndpoint::new(url.clone())));
                let any_address = Grants { network: true, ..Grants::default() };
                loaded.manifest.capabilities = Some(Capabilities::granting(&any_address));
                Ok(loaded)
            }
            Self::Pack { name, version } => load_pack(context, name, version.as_deref()),
            Self::Registry(name) => load_listed(context, name),
        }
    }
}

impl Origin {
    /// In the form that `addon add` would take again.
    pub fn as_source(&self) -> Option<String> {
        match self {
            Self::Registry(name) | Self::Pack(name) | Self::Form(name) => Some(name.clone()),
            Self::File(path) => Some(path.display().to_string()),
            Self::Package(package) => Some(package.at(None).to_string()),
            Self::Typed => None,
        }
    }

    /// Whether somebody other than the user chose what it asks for.
    pub fn has_author(&self) -> bool {
        !matches!(self, Self::Package(_) | Self::Typed)
    }
}

fn load_file(path: &Path) -> Result<Loaded, Error> {
    let (is_bundle, path) = (is_bundle(&path.to_string_lossy()), file::resolve(path));
    let origin = Origin::Form(path.display().to_string());
    if is_bundle {
        return bundle::load(
            file::open_regular(&path).map_err(stockade_store::Error::io("read", &path))?,
            origin,
        );
    }
    if path.extension().is_some_and(|ending| ending == "json") {
        let listed =
            listing::load_file(&file::read(&path, stockade_manifest::MAX_MANIFEST_BYTES)?, origin);
        return Ok(listed.map_err(stockade_store::Error::invalid(&path))?);
    }
    // Reading another kind's manifest gives the error that points to its command.
    let other =
        Some(path.join(stockade_manifest::plugin::FILE_NAME)).filter(|other| other.exists());
    let path = manifest_in(&path).or(other).ok_or(Error::NoManifest(path))?;
    let bytes = file::read(&path, stockade_manifest::MAX_MANIFEST_BYTES)?;
    let (manifest, warnings) =
        Manifest::parse(&bytes).map_err(stockade_store::Error::invalid(&path))?;
    Ok(Loaded {
        warnings: described(&warnings, &path.to_string_lossy()),
        manifest,
        origin: Origin::File(path),
        pack: None,
        form: None,
    })
}

fn load_listed(context: Context<'_>, name: &str) -> Result<Loaded, Error> {
    let (registry, warning) = context.user.store.registry(context.rules)?;
    let folder = context.user.directory.join(name);
    match registry.get(name).cloned() {
        Some(manifest) => Ok(Loaded {
            manifest,
            origin: Origin::Registry(name.to_owned()),
            warnings: Vec::from_iter(warning),
            pack: None,
            form: None,
        }),
        None if folder.is_dir() && manifest_in(&folder).is_some() => load_file(&folder),
        None => {
            let closest =
                text::closest(name, registry.entries().map(|entry| entry.addon.name.as_str()));
            Err(Error::UnknownSource {
                name: name.to_owned(),
                closest: closest.map(str::to_owned),
                ignored: warning,
            })
        }
    }
}

fn load_pack(context: Context<'_>, name: &str, version: Option<&str>) -> Result<Loaded, Error> {
    let fetched = context.packs.fetch(context, name, &VersionReq::STAR, version)?;
    let title = format!("{name}@{}", fetched.pack.version);
    let bad = |problem| Error::BadPack { name: title.clone(), problem };
    let Payload::Addon(text) = &fetched.pack.payload else {
        return Err(bad(Problem::new("it holds skills, not an addon")
            .with_hint("an addon names it under [[dependencies]]")));
    };
    if text.len() as u64 > stockade_manifest::MAX_MANIFEST_BYTES {
        return Err(bad(Problem::new("its manifest is larger than the limit of 1 MiB")));
    }
    let (manifest, warnings) = Manifest::parse(text.as_bytes()).map_err(bad)?;
    check_addon_pack(&manifest, name, &fetched.pack.version).map_err(bad)?;
    let mut warnings = described(&warnings, &title);
    warnings.extend(fetched.is_yanked.then(|| format!("its publisher has yanked {title}")));
    Ok(Loaded {
        manifest,
        origin: Origin::Pack(name.to_owned()),
        warnings,
        pack: Some(fetched),
        form: None,
    })
}

fn described(warnings: &[Problem], file: &str) -> Vec<String> {
    warnings.iter().map(|warning| warning.as_warning_in(file)).collect()
}

/// A source without a manifest gets one that grants nothing.
fn written_for(command: &str, origin: Origin) -> Loaded {
    let manifest = Manifest {
        addon: Metadata { name: slug(program_name(command)), ..Metadata::default() },
        mcp: Some(Transport::Stdio(LocalCommand::new(command))),
        capabilities: Some(Capabilities::default()),
        ..Manifest::default()
    };
    Loaded { manifest, origin, warnings: Vec::new(), pack: None, form: None }
}
