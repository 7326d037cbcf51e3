//! The denials of one running process.

mod harmless;
mod proposal;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

pub(crate) use self::proposal::Explainer;
use stockade_egress::Refused;
use stockade_permissions::denial::Denial;
use stockade_redact::Redactor;
use stockade_store::AddonLog;

/// Of one launch. A search of a closed tree is refused without end.
const MOST_KEPT: usize = 200;

struct Seen {
    denial: Denial,
    /// The last time.
    at: Instant,
    is_told: bool,
}

#[derive(Clone, Default)]
pub struct Denials(Arc<Mutex<Vec<Seen>>>);

impl Denials {
    /// Those from `since` on or, if there are none, the earlier ones that nobody was told of.
    pub fn take(&self, since: Instant) -> Vec<Denial> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let has_recent = all.iter().any(|seen| seen.at >= since);
        let wanted =
            all.iter_mut().filter(|seen| if has_recent { seen.at >= since } else { !seen.is_told });
        let tell = |seen: &mut Seen| {
            seen.is_told = true;
            seen.denial.clone()
        };
        wanted.map(tell).collect()
    }

    pub(crate) fn recorder(
        &self,
        explainer: Explainer,
        redactor: Redactor,
        log: Option<AddonLog>,
    ) -> impl Fn(Refused) + Send + use<> {
        let (all, logged) = (Arc::clone(&self.0), std::cell::Cell::new(0));
        move |refused| {
            let Some(mut denial) = explainer.explain(refused) else { return };
            // It could spell a secret into a name that it asks for.
            let masked = redactor.text(&denial.what).into_owned();
            if masked != denial.what {
                (denial.what, denial.grants) = (masked, Default::default());
            }
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            let earlier = all.iter().position(|seen| seen.denial == denial);
            // A flood of others must not push out a warning.
            if earlier.is_none() && (denial.is_warning || logged.get() < MOST_KEPT) {
                logged.update(|count| count + 1);
                let line = serde_json::to_string(&denial).unwrap_or_default() + "\n";
                log.iter()
                    .filter(|_| logged.get() <= 2 * MOST_KEPT)
                    .for_each(|log| drop(log.append(&line)));
            }
            let oldest = || all.iter().position(|seen| !seen.denial.is_warning).unwrap_or(0);
            if let Some(at) = earlier.or_else(|| (all.len() == MOST_KEPT).then(oldest)) {
                all.remove(at);
            }
            all.push(Seen { denial, at: Instant::now(), is_told: false });
        }
    }
}
