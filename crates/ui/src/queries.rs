//! The page's data, each kind from a thread of its own.

use std::io;
use std::time::{Duration, Instant};

use stockade_ops::addons::{self, InventoryWatch};
use stockade_ops::{Error, Ops, status};

use crate::activity::Periods;
use crate::period::Period;
use crate::response::to_json;
use crate::worker::{Failure, Worker};

/// A change of the rules is seen at once. This is for the rest, such as a first list of tools.
const INVENTORY_LIFETIME: Duration = Duration::from_secs(20);

/// Each method returns JSON.
pub(crate) struct Queries {
    status: Worker<()>,
    addons: Worker<Option<KeptInventory>>,
    activity: Worker<Periods>,
}

struct KeptInventory {
    watch: InventoryWatch,
    taken: Instant,
    json: String,
}

impl Queries {
    pub(crate) fn start() -> io::Result<Self> {
        Ok(Self {
            status: Worker::start("status")?,
            addons: Worker::start("addons")?,
            activity: Worker::start("activity")?,
        })
    }

    pub(crate) async fn status(&self) -> Result<String, Failure> {
        self.status.run(|ops, ()| Ok(status_to_show(ops))).await
    }

    pub(crate) async fn addons(&self) -> Result<String, Failure> {
        self.addons.run(inventory).await
    }

    pub(crate) async fn addon(&self, name: String) -> Result<String, Failure> {
        self.addons.run(move |ops, _| Ok(to_json(&addons::particulars(ops, &name)?))).await
    }

    pub(crate) async fn activity(
        &self,
        period: Period,
        addon: Option<String>,
    ) -> Result<String, Failure> {
        self.activity.run(move |ops, periods| periods.summary(ops, period, addon)).await
    }
}

/// Others may see the page. Each gateway has already masked and shortened its waiting calls.
fn status_to_show(ops: &Ops) -> String {
    let mut status = status::status(ops);
    for session in &mut status.sessions {
        session.workspace = ops.abbreviate(session.workspace.as_ref());
        for addon in &mut session.addons {
            addon.status.problem = addon.status.problem.as_deref().map(addons::mask_text);
        }
    }
    to_json(&status)
}

fn inventory(ops: &Ops, kept: &mut Option<KeptInventory>) -> Result<String, Error> {
    kept.take_if(|kept| kept.watch.has_changed() || kept.taken.elapsed() > INVENTORY_LIFETIME);
    if let Some(kept) = kept {
        return Ok(kept.json.clone());
    }
    let watch = InventoryWatch::start(ops);
    let json = to_json(&addons::inventory(ops)?);
    *kept = Some(KeptInventory { watch, taken: Instant::now(), json: json.clone() });
    Ok(json)
}
