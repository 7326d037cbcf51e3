//! Prints the results as a Markdown table, one row at a time.

/// What the ratio of Stockade's figure to the other side's figure should be.
#[derive(Clone, Copy)]
pub(super) enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// The ratio is only reported.
    None,
}

/// One row's cells. A row with an empty `target` shows no verdict.
#[derive(Default)]
pub(super) struct Row<'a> {
    pub(super) measure: &'a str,
    pub(super) stockade: &'a str,
    pub(super) beside: &'a str,
    pub(super) ratio: &'a str,
    pub(super) target: &'a str,
    pub(super) is_missed: bool,
}

pub(super) struct Table {
    all_met: bool,
}

impl Table {
    /// Prints the header.
    pub(super) fn start() -> Self {
        println!("| Measure | Stockade | Beside | Ratio | Target | |\n|---|---|---|---|---|---|");
        Self { all_met: true }
    }

    pub(super) fn all_targets_are_met(&self) -> bool {
        self.all_met
    }

    /// Prints a row that compares two figures: first Stockade's, and then the figure of `peer`.
    pub(super) fn compare(
        &mut self,
        measure: &str,
        figures: [f64; 2],
        unit: &str,
        peer: &str,
        target: Target,
    ) {
        let [stockade, other] = figures;
        let ratio = stockade / other;
        let (target, is_met) = match target {
            Target::AtMost(max) => (format!("≤ {max}×"), ratio <= max),
            Target::AtLeast(min) => (format!("≥ {min:.2}×"), ratio >= min),
            Target::None => (String::new(), true),
        };
        let decimals = if ratio < 0.05 { 3 } else { 2 };
        self.print(Row {
            measure,
            stockade: &format!("{stockade:.0} {unit}"),
            beside: &format!("{other:.0} {unit} ({peer})"),
            ratio: &format!("{ratio:.decimals$}×"),
            target: &target,
            is_missed: !is_met,
        });
    }

    pub(super) fn print(&mut self, row: Row<'_>) {
        let Row { measure, stockade, beside, ratio, target, is_missed } = row;
        let verdict = if target.is_empty() {
            ""
        } else if is_missed {
            "MISSED"
        } else {
            "met"
        };
        println!("| {measure} | {stockade} | {beside} | {ratio} | {target} | {verdict} |");
        if is_missed {
            self.all_met = false;
        }
    }
}
