//! Tests of a whole gateway in one process, on a paused clock. Each test plays both the client and
//! the addon, so timeouts take no real time and every order of events can be forced.

mod any_answer;
mod life;
mod rig;
mod unaddressed;
