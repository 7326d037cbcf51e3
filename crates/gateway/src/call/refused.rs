//! The record of a request that the gateway did not pass on.

use crate::failure::Refusal;
use crate::records::{Event, Subject};

/// `called` is the name by which the request has called a tool.
pub(super) fn event<'a>(refusal: &'a Refusal, called: Option<&'a str>) -> Event<'a> {
    let (reason, extension, tool) = match refusal {
        Refusal::Blocked { plugin, tool, .. } | Refusal::RepeatedKey { plugin, tool } => {
            return Event::CallBlocked { plugin: Subject::plugin(plugin), tool };
        }
        Refusal::BrokenHook { plugin, tool } => {
            return Event::CallBlocked { plugin: Subject::plugin(&plugin.name), tool };
        }
        Refusal::Withheld { extension, tool } => {
            ("withheld", Some(Subject::new(extension.kind, &extension.name)), Some(tool))
        }
        Refusal::Unavailable { addon, tool, .. } => {
            ("unavailable", Some(Subject::addon(addon)), tool.as_ref())
        }
        Refusal::ReturnsMask { extension, tool, .. } => {
            ("returns_mask", Some(Subject::new(extension.kind(), extension.name())), tool.as_ref())
        }
        Refusal::HiddenTool { owner, name, .. } | Refusal::OnlyForPages { owner, name } => {
            ("hidden", Some(Subject::addon(owner)), Some(name))
        }
        Refusal::HiddenPrompt { owner, .. } => ("hidden", Some(Subject::addon(owner)), None),
        Refusal::NotOffered { addon, .. } => ("not_offered", Some(Subject::addon(addon)), None),
        Refusal::Flow(blocked) => {
            ("flow", Some(Subject::new(blocked.kind, &blocked.owner)), Some(&blocked.tool))
        }
        Refusal::UnknownTool(_) | Refusal::AmbiguousTool { .. } | Refusal::UnknownPrompt(_) => {
            ("unknown", None, None)
        }
        Refusal::NotApproved { owner, tool, why } => {
            let extension = owner.as_ref().map(|(kind, name)| Subject::new(*kind, name));
            (why.label(), extension, owner.as_ref().map(|_| tool))
        }
        Refusal::NoToolName => ("invalid", None, None),
        Refusal::TooManyTasks => ("too_many_tasks", None, None),
        Refusal::Outage(_) => ("outage", None, None),
    };
    Event::CallRefused { extension, tool: tool.map(String::as_str).or(called), reason }
}
