//! The lines of an enforcement report for what Stockade applies itself, outside the kernel.

use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Exec, Permissions};
use stockade_sandbox::{Backend, Control, ControlReport, State, Support};

use crate::plan::Plan;

pub(crate) fn own_controls(plan: &Plan<'_>, support: Support) -> Vec<ControlReport> {
    let mut lines = Vec::new();
    if let Some(permissions) = plan.isolation.permissions() {
        let detail = "scrubbed, with a private HOME and TMPDIR";
        lines.push(line(Control::Environment, State::Enforced, detail));
        lines.push(exec_line(permissions, support));
    } else {
        lines.push(line(Control::Environment, State::Unavailable, "gets all your variables"));
    }
    for SecretGrant { name, host } in plan.secrets() {
        if let Some(host) = host {
            let detail =
                format!("{name} stays outside; Stockade adds it to HTTPS headers for {host} alone");
            lines.push(line(Control::Secrets, State::Enforced, detail));
        }
    }
    if let Some(hash) = plan.command.as_ref().and_then(|command| command.pin) {
        lines.push(line(Control::Pin, State::Enforced, format!("sha256 {hash}")));
    }
    lines
}

fn exec_line(permissions: &Permissions, support: Support) -> ControlReport {
    let programs = match &permissions.exec {
        Exec::Full => Some("any program".to_owned()),
        Exec::Only(programs) if !programs.is_empty() => Some(programs.join(", ")),
        Exec::Only(_) | Exec::None => None,
    };
    let can_enforce = matches!(support.backend, Backend::Landlock | Backend::Seatbelt);
    if permissions.enforce_exec && can_enforce {
        let and_programs = programs.map(|programs| format!(" and {programs}")).unwrap_or_default();
        let detail = format!(
            "starts directly only itself{and_programs}, with their interpreters; \
             that stops shell injection, not a server that runs code of its own"
        );
        return line(Control::Exec, State::Enforced, detail);
    }
    let programs = programs.as_deref().unwrap_or("none declared");
    let detail = format!("{programs}; whatever it starts has the same limits");
    line(Control::Exec, State::Declared, detail)
}

fn line(control: Control, state: State, detail: impl Into<String>) -> ControlReport {
    ControlReport { control, state, detail: detail.into() }
}
