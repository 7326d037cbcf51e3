//! Turns limits on how new a release may be into points in time.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use stockade_types::ReleaseAge;

use super::runner_context::Setting;

pub(super) const HINT: &str = "check the package's name and version, and your registry settings. \
    A cooldown also hides the newest releases, and with uv every release that has no date";

/// The newest time of release that `addons.min_release_age` allows. `None` if it allows any.
pub(super) fn cutoff(age: ReleaseAge) -> Option<Timestamp> {
    if age.is_zero() { None } else { ago(age.duration().try_into().ok()?) }
}

pub(super) fn days_ago(days: &str) -> Option<Timestamp> {
    let seconds = days.parse::<f64>().ok()? * 24.0 * 60.0 * 60.0;
    ago(SignedDuration::try_from_secs_f64(seconds).ok()?)
}

/// Reads a time, a date or an age such as `3 days`. Text without a zone is taken to be in UTC.
pub(super) fn parse(text: &str) -> Option<Timestamp> {
    if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time);
    }
    if let Ok(time) = text.parse::<DateTime>().or_else(|_| text.parse::<Date>().map(Into::into)) {
        return TimeZone::UTC.to_timestamp(time).ok();
    }
    ago(text.parse::<Span>().ok()?.abs().to_duration(SpanRelativeTo::days_are_24_hours()).ok()?)
}

fn ago(duration: SignedDuration) -> Option<Timestamp> {
    let time = Timestamp::now().checked_sub(duration).ok()?;
    Timestamp::from_second(time.as_second()).ok()
}

/// Returns `own`, which is a package manager's limit, if that is at least as strict as `cutoff`.
/// `None` if `own` cannot be read.
pub(super) fn stricter(own: &str, cutoff: Timestamp) -> Option<String> {
    if own == "false" || parse(own)? > cutoff {
        Some(cutoff.to_string())
    } else {
        Some(own.to_owned())
    }
}

pub(super) fn describe(key: &str, setting: &Setting) -> String {
    format!("{key} = {}, from {}", setting.value, setting.set_by.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stricter_limit_holds_however_it_is_written() {
        let cutoff = days_ago("3").unwrap();
        for older in ["2020-01-01", "2020-01-01T00:00:00Z", "1 week", "P4D", "100 hours"] {
            assert_eq!(stricter(older, cutoff).unwrap(), older);
        }
        for newer in ["2999-01-01", "2 days", "PT1H", "false"] {
            assert_eq!(stricter(newer, cutoff).unwrap(), cutoff.to_string(), "{newer}");
        }
        assert_eq!(stricter("last spring", cutoff), None);
    }
}
