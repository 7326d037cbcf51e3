// The shapes of the server's answers. Any string in them may be an extension's or a client's.

/**
 * `/api/status`
 * @typedef {{ sessions: LiveSession[], waiting: WaitingCall[], not_answering: number[], memory_bytes: number | null }} Status
 * @typedef {{ id: string, client: string | null, workspace: string, started: string,
 *   gateways: { outage: string | null, memory_bytes: number | null }[], addons: LiveAddon[] }} LiveSession
 * @typedef {{ name: string, state: string, problem: string | null, memory_bytes: number | null,
 *   open_calls: { tool: string, seconds: number }[] }} LiveAddon
 * @typedef {{ id: string, session: string, client: string | null, addon: string, tool: string,
 *   arguments: string, why: string, via: string, since: string }} WaitingCall
 */

/**
 * `/api/addons` and `/api/addon`
 * @typedef {{ gateway_enabled: boolean, flow_mode: string, addons: Addon[], plugins: Plugin[] }} Inventory
 * @typedef {{ name: string, version: string, status: string, problem: string | null, tools: number | null,
 *   labels: Record<string, string>, tool_labels: { tools: string, label: string, is_on: boolean }[],
 *   reach: Reach | null }} Addon
 * @typedef {Pick<Addon, "name" | "status" | "problem" | "labels" | "reach">} Plugin
 * @typedef {{ runs: string, reads: string[], writes: string[], read_only: string[], any_address: boolean,
 *   hosts: string[], sockets: string[], listens: number[], variables: string[], sets: string[],
 *   all_variables: boolean, secrets: { name: string, host: string | null }[] }} Reach
 * @typedef {{ description: string, tools: string[] | null, findings: { severity: string, message: string }[],
 *   enforcement: { controls: { control: string, state: string, detail: string }[], notes: string[] } }} Particulars
 */

/**
 * `/api/activity`
 * @typedef {{ attention: Attention[], totals: Counts, session_count: number, sessions: Session[], addons: Use[],
 *   denials: Denial[], flows: Flow[], timeline: Timeline, recent_calls: Entry[], recent_events: Entry[],
 *   records: number, period: { utc_offset_seconds: number, kept_since: string | null },
 *   calls_by_addon: Record<string, number[]> }} Activity
 * @typedef {{ calls: number, errors: number, refusals: number, denials: number, masked: number, flows: number,
 *   approvals: { asked: number, allowed: number, denied: number, unanswered: number } }} Counts
 * @typedef {{ kind: string, addon: string | null, last: string | null, count: number, message: string,
 *   next_step: string | null }} Attention
 * @typedef {Counts & { id: string | null, client: string | null, workspace: string | null, first: string,
 *   last: string, addons: (Counts & { name: string, hosts: string[] })[] }} Session
 * @typedef {Counts & { name: string, hosts: string[], has_more_hosts: boolean, hosts_seen: string | null,
 *   tools: { name: string, calls: number, errors: number, ms: number }[], buckets: Bucket[] }} Use
 * @typedef {{ addon: string, what: string, is_warning: boolean, grant: string | null, state: string,
 *   last: string, count: number }} Denial
 * @typedef {{ addon: string, tool: string, what: string | null }} FlowSource
 * @typedef {{ addon: string, tool: string, mode: string, message: string, session: string | null, last: string,
 *   count: number, untrusted: FlowSource | null, private: FlowSource | null, to: string | null }} Flow
 * @typedef {{ start: string, end: string, bucket_seconds: number, buckets: Bucket[] }} Timeline
 * @typedef {{ start: string, calls: number, errors: number, refusals: number, denials: number, flows: number }} Bucket
 * @typedef {{ time: string, event: string, addon: string | null, tool: string | null, session: string | null,
 *   client: string | null, outcome: string | null, ms: number, masked: number, detail: string | null }} Entry
 */

export {};
