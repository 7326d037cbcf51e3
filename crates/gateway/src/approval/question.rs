//! What a person is asked about one call.

use std::rc::Rc;

use stockade_types::ExtensionKind;

use super::inert::Shown;
use super::reason::Reason;
use super::{MARK, inert};
use crate::failure::{NotApproved, Refusal};
use crate::table::Definition;

pub(crate) struct Question {
    pub(crate) kind: ExtensionKind,
    pub(crate) tool: Rc<Definition>,
    /// Raw JSON, as it will be sent.
    pub(crate) arguments: String,
    pub(crate) reasons: Vec<Reason>,
}

impl Question {
    /// Such as "addon db to run `drop_table`".
    pub(crate) fn subject(&self) -> String {
        let Self { kind, tool, .. } = self;
        let owner = inert::prose(tool.id.owner());
        format!("{} {owner} to run {}", kind.label(), inert::name(&tool.own_name))
    }

    pub(crate) fn why(&self) -> String {
        self.reasons.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn refusal(&self, why: NotApproved) -> Refusal {
        let owner = Some((self.kind, self.tool.id.owner().to_owned()));
        Refusal::NotApproved { owner, tool: self.tool.full_name.clone(), why }
    }

    /// The flow rule is named if it is among the reasons, since it is the graver one.
    pub(super) fn gravest_reason(&self) -> Option<&Reason> {
        let of_flow = self.reasons.iter().find(|reason| matches!(reason, Reason::Flow { .. }));
        of_flow.or(self.reasons.first())
    }

    /// One line, since Claude Code wraps only a message without line ends, and cuts the lines of
    /// any other at the window's edge.
    pub(super) fn for_client(&self) -> String {
        let (subject, why) = (self.subject(), self.why());
        let Shown { text, cut_chars, .. } = inert::shortened(&self.arguments);
        if cut_chars == 0 {
            return format!("{MARK} Allow {subject} with `{text}`? Why: {why}");
        }
        format!(
            "{MARK} Allow {subject} ({cut_chars} characters not shown) with `{text}`? Why: {why} \
             `stockade requests` shows the arguments in full."
        )
    }

    /// Nothing is cut or masked. The arguments come first, so that long ones cannot scroll the rest
    /// out of sight.
    pub(crate) fn for_terminal(&self) -> String {
        format!(
            "Arguments  {}\n{:<10} {}\nTool       {}\nWhy        {}",
            inert::whole(&self.arguments),
            if self.kind == ExtensionKind::Plugin { "Plugin" } else { "Addon" },
            inert::prose(self.tool.id.owner()),
            inert::name(&self.tool.own_name),
            self.why(),
        )
    }
}
