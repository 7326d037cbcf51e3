//! `stockade pack …`

use serde_json::json;
use stockade_install::packs::{self, BuildOrder};
use stockade_launch::UserContext;
use stockade_store::{file, read_signing_key};

use crate::args::Consent;
use crate::args::admin::Pack;
use crate::failure::{DONE, Failure, Outcome};
use crate::{audit, consent, ui};

pub(super) fn run(command: Pack) -> Outcome {
    let user = &UserContext::detect()?;
    match command {
        Pack::Build { path, name, version, description, key, out } => {
            let key = key.map_or_else(
                || user.store.signing_key("publisher"),
                |path| read_signing_key(&path),
            )?;
            let order = BuildOrder {
                path: &path,
                name: &name,
                version: version.as_deref(),
                description: description.as_deref(),
            };
            let built = packs::build(&order, &key)?;
            let base = built.name.rsplit('/').next().unwrap_or_default();
            let out = out.unwrap_or_else(|| format!("{base}-{}.ctxpkg", built.version).into());
            file::write_public(&out, &built.bytes)?;
            ui::status(&format!(
                "Built {}@{}, signed by {}.",
                built.name,
                built.version,
                key.public_key()
            ));
            ui::say(&out.display().to_string());
        }
        Pack::Publish { packs, to } => {
            for pack in packs {
                ui::say(&format!("Published {} to {}.", packs::publish(&pack, &to)?, to.display()));
            }
        }
        Pack::Unpin { publisher, consent } => return unpin(user, &publisher, consent),
    }
    DONE
}

fn unpin(user: &UserContext, publisher: &str, consent: Consent) -> Outcome {
    let publisher = format!("@{}", publisher.trim_start_matches('@').to_lowercase());
    let Some(key) = user.store.publisher_pins()?.remove(&publisher) else {
        return Err(Failure::new(
            format!("no key is pinned for {publisher}"),
            "check the namespace",
        ));
    };
    consent::confirm_widening(
        &user.store.rules()?,
        &format!("Accept another key than {key} from {publisher}?"),
        consent,
    )?;
    let store = user.store.lock()?;
    let mut pins = store.publisher_pins()?;
    pins.remove(&publisher);
    store.save_publisher_pins(pins)?;
    drop(store);
    audit::record(user, "unpin", &json!({ "publisher": publisher, "public_key": key }));
    ui::say(&format!("The next key that {publisher} signs with will be pinned."));
    DONE
}
