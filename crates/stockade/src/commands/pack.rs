//! `stockade pack …`

use stockade_ops::Ops;
use stockade_ops::authoring::{self, BuiltPack, PackBuild};
use stockade_ops::publishers::ForgetKey;

use crate::args::admin::Pack;
use crate::failure::{DONE, Outcome};
use crate::ui;

pub(super) fn run(ops: &Ops, command: Pack) -> Outcome {
    match command {
        Pack::Build { path, name, version, description, key, out } => {
            let build = PackBuild { path, name, version, description, key, out };
            let BuiltPack { name, version, public_key, file } = authoring::build_pack(ops, build)?;
            ui::status(&format!("Built {name}@{version}, signed by {public_key}."));
            ui::say(&file.display().to_string());
        }
        Pack::Publish { packs, to } => {
            for pack in packs {
                let published = authoring::publish_pack(&pack, &to)?;
                ui::say(&format!("Published {published} to {}.", to.display()));
            }
        }
        Pack::Unpin { publisher, consent } => {
            let publisher =
                ui::approve_and_commit(ops, ForgetKey::plan(ops, &publisher)?, consent)?;
            ui::say(&format!("The next key that {publisher} signs with will be pinned."));
        }
    }
    DONE
}
