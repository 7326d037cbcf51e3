//! `stockade activity`

use clap::Args;
use stockade_ops::activity::Moment;

use super::Format;

#[derive(Args)]
#[command(after_help = "WHEN is today, yesterday, all, a length of time (2h, 3d), a date \
    (2026-12-01) or a time (09:00, '2026-12-01 09:00'), in your time zone unless it names another. \
    A day stands for its start.")]
pub(crate) struct Activity {
    /// The period's start [default: today]
    #[arg(long, value_name = "WHEN")]
    pub(crate) since: Option<Moment>,
    /// The period's end, written as for --since
    #[arg(long, value_name = "WHEN")]
    pub(crate) until: Option<Moment>,
    /// Only this addon, with its tools
    #[arg(long, value_name = "NAME")]
    pub(crate) addon: Option<String>,
    /// Only this session; the start of its id is enough
    #[arg(long, value_name = "ID")]
    pub(crate) session: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}
