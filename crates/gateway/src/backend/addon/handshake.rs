//! Finds an addon's era, and asks what it offers.

use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use stockade_diagnostics::text;
use stockade_json::{Object, elements};
use stockade_mcp::headers::Mirrors;
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::tool::{MOST_TOOLS, Tool};
use stockade_mcp::{code, translate, write};
use stockade_policy::offer::{Definitions, Offer};
use tokio::time::{sleep, timeout};

use super::offer::era_of;
use super::session::Session;

/// A legacy server may ignore a probe, so after this it is sent `initialize` as well.
const PROBE_ALONE: Duration = Duration::from_secs(1);
/// Or it may never recover from one. A slow starter loses this much, once.
const PROBE_PATIENCE: Duration = Duration::from_secs(15);

pub(super) enum Failure {
    /// It should be started again, and not be probed.
    Unsettled,
    Because(String),
}

impl Session<'_> {
    /// Returns its offer without the lists.
    pub(super) async fn handshake(&self) -> Result<Offer, Failure> {
        let addon = self.addon;
        let is_remote = addon.server.transport.is_remote();
        let is_legacy = addon.shuns_probes.get()
            || addon.known().is_some_and(|served| served.era == Era::Legacy);
        // A failure to reach it says nothing of its era.
        let is_final = |error: &str| {
            matches!(code::of(error), Some(code::GATEWAY_FAILED | code::LOGIN_NEEDED))
        };
        let found = if is_legacy {
            match self.initialize().await {
                Err(error) if !is_final(&error) => self.discover().await.or(Err(error)),
                found => found,
            }
        } else if is_remote {
            match self.discover().await {
                Err(error) if !is_final(&error) => self.initialize().await,
                found => found,
            }
        } else {
            self.is_probing.set(true);
            let patience = PROBE_PATIENCE.min(addon.deadlines.get().start / 2);
            timeout(patience, self.probe()).await.map_err(|_| Failure::Unsettled)?
        };
        self.is_probing.set(false);
        found.map_err(|error| Failure::Because(self.explain("initialize", &error)))
    }

    async fn probe(&self) -> Result<Offer, String> {
        let mut discovering = std::pin::pin!(self.discover());
        tokio::select! {
            found = &mut discovering => return if found.is_ok() { found } else { self.initialize().await },
            () = sleep(PROBE_ALONE) => {}
        }
        let mut initializing = std::pin::pin!(self.initialize());
        tokio::select! {
            biased;
            found = &mut discovering => if found.is_ok() { found } else { initializing.await },
            found = &mut initializing => found,
        }
    }

    async fn discover(&self) -> Result<Offer, String> {
        let date = Revision::MODERN.date();
        let mut welcome = self.ask(Era::Modern, "server/discover", &json!({})).await;
        // One that refuses the version and lists it as supported is asked once more.
        if welcome.as_ref().is_err_and(|error| code::of(error) == Some(code::UNSUPPORTED_VERSION)) {
            welcome = self.ask(Era::Modern, "server/discover", &json!({})).await;
        }
        let welcome = welcome?;
        let versions = Object::parse(&welcome).unwrap_or_default().value("supportedVersions");
        let speaks_it = versions.as_array().is_some_and(|all| all.contains(&date.into()));
        self.offer_in(&welcome, date)
            .filter(|_| speaks_it)
            .ok_or_else(|| "its answer is not MCP".to_owned())
    }

    async fn initialize(&self) -> Result<Offer, String> {
        let newest = Revision::NEWEST_LEGACY.date();
        let hello = json!({ "protocolVersion": newest, "capabilities": self.addon.announced_capabilities(), "clientInfo": translate::own_info() });
        let welcome = self.ask(Era::Legacy, "initialize", &hello).await?;
        let agreed =
            Object::parse(&welcome).ok().and_then(|welcome| welcome.string("protocolVersion"));
        let offer = self
            .offer_in(&welcome, Revision::for_handshake(agreed.as_deref()).date())
            .ok_or("its answer is not MCP")?;
        self.outbox.push(|out| write::notification(out, "notifications/initialized", None));
        Ok(offer)
    }

    fn offer_in(&self, welcome: &str, version: &str) -> Option<Offer> {
        let masked = self.masked(welcome);
        let welcome = Object::parse(&masked).ok()?;
        let instructions = welcome.string("instructions").filter(|text| !text.is_empty());
        Some(Offer {
            protocol_version: version.to_owned(),
            capabilities: welcome.value("capabilities"),
            instructions,
            ..Offer::default()
        })
    }

    fn explain(&self, method: &str, error: &str) -> String {
        let error = self.masked(error);
        let own = Object::parse(&error).ok().filter(|_| {
            code::of(&error)
                .is_some_and(|code| (code::HTTP_REFUSED..=code::GATEWAY_FAILED).contains(&code))
        });
        own.and_then(|own| own.string("message"))
            .unwrap_or_else(|| format!("`{method}` failed: {}", text::shorten(&error, 500)))
    }

    /// `bare` is what the handshake returned.
    pub(super) async fn list_all(&self, bare: &Offer) -> Result<Offer, String> {
        let (era, mut offer) = (era_of(bare), bare.clone());
        // Some have tools and do not say so.
        offer.tools = self
            .list(era, "tools")
            .await
            .or_else(|why| if bare.has("tools") { Err(why) } else { Ok(Vec::new()) })?;
        if era == Era::Modern && self.addon.server.transport.is_remote() {
            offer.tools.retain(|tool| Mirrors::of(tool.get()).is_some());
        }
        if bare.has("prompts") {
            offer.prompts = self.list(era, "prompts").await.unwrap_or_default();
        }
        Ok(offer)
    }

    async fn list(&self, era: Era, key: &str) -> Result<Definitions, String> {
        let (method, mut all, mut params, mut bytes) =
            (&format!("{key}/list"), Vec::new(), json!({}), 0);
        for _ in 0..MOST_TOOLS {
            let answer = self
                .ask(era, method, &params)
                .await
                .map_err(|error| self.explain(method, &error))?;
            let page = Object::parse(&answer).unwrap_or_default();
            let listed = page.get(key).map(|listed| self.masked(listed));
            let listed = listed
                .as_deref()
                .and_then(|json| elements(json).ok())
                .ok_or_else(|| format!("its answer to `{method}` is not a list of {key}"))?;
            let named = listed
                .into_iter()
                .filter_map(|one| Tool::new(RawValue::from_string(one.to_owned()).ok()?));
            all.extend(named.map(|one| one.definition));
            bytes += answer.len();
            match page.string("nextCursor").filter(|cursor| !cursor.is_empty()).map(Value::from) {
                _ if all.len() > MOST_TOOLS => break,
                _ if bytes > self.addon.shared.message_limit() => {
                    return Err(format!("its {key} take more than `gateway.max_message_size`"));
                }
                Some(cursor) if params["cursor"] != cursor => params["cursor"] = cursor,
                Some(_) => return Err(format!("its list of {key} repeats a page")),
                None => return Ok(all),
            }
        }
        Err(format!("it lists more than the limit of {MOST_TOOLS} {key}"))
    }
}
