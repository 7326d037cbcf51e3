//! One gateway's view of the state that a session's gateways share.
//!
//! The file is read once for each batch of requests. That misses nothing: a client has had all the
//! answers that a request can depend on before it sends that request.

use std::cell::RefCell;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use stockade_policy::flow::FlowMode;
use stockade_redact::Redactor;
use stockade_store::sessions::{FlowFile, FlowLine, FlowSnapshot};

use super::answer::Answer;
use super::source::Source;
use crate::session::Session;
use crate::shared::Shared;

/// A read that overlaps another gateway's write looks like damage, and is repeated.
const MAX_READS: usize = 8;
const READ_PAUSE: Duration = Duration::from_millis(1);
/// Past this many, the stories so far are forgotten, and each may be recorded once more.
const MAX_REMEMBERED_STORIES: usize = 4096;

pub(super) enum State {
    /// The session lacks a private answer, an untrusted one, or both.
    Clean,
    Met(Sources),
    /// The cause completes "the state …".
    Lost {
        cause: String,
    },
}

pub(super) struct Sources {
    pub(super) private: Source,
    pub(super) untrusted: Source,
    stamp: u64,
}

impl State {
    /// Differs between states that tell different stories.
    pub(super) fn stamp(&self) -> u64 {
        match self {
            Self::Met(sources) => sources.stamp,
            Self::Clean | Self::Lost { .. } => 0,
        }
    }

    fn lost(cause: &str) -> Rc<Self> {
        Rc::new(Self::Lost { cause: cause.to_owned() })
    }
}

/// It holds nothing until the session calls something that has a label.
#[derive(Default)]
pub(crate) struct Memory(RefCell<Option<Box<Known>>>);

#[derive(Default)]
struct Known {
    file: Option<FlowFile>,
    /// The state, with the batch in which it was read.
    current: Option<(u64, Rc<State>)>,
    decoded: Option<Decoded>,
    /// What this gateway last wrote in each line.
    written: [Option<Written>; 3],
    /// Whether each line has ever had a text.
    was_filled: [bool; 3],
    /// Set once this gateway has failed to write an answer.
    failure: Option<Rc<State>>,
    /// Keeps the session alive, if this gateway could join it only after its start.
    joined_late: Option<Rc<Session>>,
    stories: HashSet<u64>,
}

/// The bytes that were last read, with their meaning.
struct Decoded {
    snapshot: FlowSnapshot,
    /// Empty if the file is corrupt.
    lines: [String; 3],
    state: Rc<State>,
}

struct Written {
    answer: Answer,
    text: String,
    batch: u64,
}

impl Memory {
    pub(super) fn read(&self, shared: &Shared, session: &Session, mode: FlowMode) -> Rc<State> {
        let mut known = self.0.borrow_mut();
        let known = known.get_or_insert_default();
        let batch = shared.batch.get();
        if let Some(failure) = &known.failure {
            return Rc::clone(failure);
        }
        if let Some((read_in, state)) = &known.current
            && *read_in == batch
        {
            return Rc::clone(state);
        }
        // An open file still reads well once it is deleted or replaced.
        if mode >= FlowMode::Ask {
            known.file = None;
            known.decoded = None;
        }
        let state = known.read(session).unwrap_or_else(|error| match error.kind() {
            ErrorKind::NotFound => State::lost("is missing"),
            _ => State::lost(&format!("cannot be read ({error})")),
        });
        known.current = Some((batch, Rc::clone(&state)));
        state
    }

    pub(super) fn write(
        &self,
        shared: &Shared,
        session: &Session,
        line: FlowLine,
        answer: &Answer,
        redactor: Option<&Redactor>,
    ) {
        let mut known = self.0.borrow_mut();
        let known = known.get_or_insert_default();
        let batch = shared.batch.get();
        match &mut known.written[line as usize] {
            // No request has come in between, so the two calls were made together.
            Some(last) if last.batch == batch && !answer.says_more_than(&last.answer, line) => {
                return;
            }
            Some(last) if answer.adds_nothing_to(&last.answer, line) => {
                last.batch = batch;
                if known.still_has_own_text(session, line, batch) {
                    return;
                }
            }
            other => {
                let text = answer.to_line(shared, line, redactor);
                *other = Some(Written { answer: answer.clone(), text, batch });
            }
        }
        known.current = None;
        known.was_filled[line as usize] = true;
        if let Err(error) = known.write(session, line) {
            known.give_up(shared, session, &error);
        }
    }

    /// Returns whether the story is new in this session.
    pub(super) fn note_story(&self, stamp: u64) -> bool {
        let mut known = self.0.borrow_mut();
        let stories = &mut known.get_or_insert_default().stories;
        if stories.len() >= MAX_REMEMBERED_STORIES {
            stories.clear();
        }
        stories.insert(stamp)
    }
}

impl Known {
    fn read(&mut self, session: &Session) -> io::Result<Rc<State>> {
        let file = open(&mut self.file, session)?;
        let mut snapshot = file.snapshot()?;
        if let Some(decoded) = &self.decoded
            && decoded.snapshot == snapshot
        {
            return Ok(Rc::clone(&decoded.state));
        }
        let mut reads = 1;
        let (lines, state) = loop {
            if let Some(lines) = file.decode(&snapshot) {
                break (lines.map(str::to_owned), state_of(lines, &mut self.was_filled));
            }
            if reads == MAX_READS {
                break (Default::default(), State::lost("is corrupt"));
            }
            thread::sleep(READ_PAUSE);
            snapshot = file.snapshot()?;
            reads += 1;
        };
        self.decoded = Some(Decoded { snapshot, lines, state: Rc::clone(&state) });
        Ok(state)
    }

    /// Whether no other gateway has written this line since. Reading is cheaper than writing.
    fn still_has_own_text(&mut self, session: &Session, line: FlowLine, batch: u64) -> bool {
        let is_read = self.current.as_ref().is_some_and(|(read_in, _)| *read_in == batch);
        if !is_read && self.read(session).is_err() {
            return false;
        }
        match (&self.decoded, &self.written[line as usize]) {
            (Some(decoded), Some(written)) => decoded.lines[line as usize] == written.text,
            _ => false,
        }
    }

    fn write(&mut self, session: &Session, line: FlowLine) -> io::Result<()> {
        let Some(Written { text, .. }) = &self.written[line as usize] else { return Ok(()) };
        open(&mut self.file, session)?.write(line, text)
    }

    /// The other gateways must not go on believing the state, which lacks an answer.
    fn give_up(&mut self, shared: &Shared, session: &Session, error: &io::Error) {
        if session.folder().is_none() && self.joined_late.is_none() {
            self.joined_late = Session::join(&shared.user.store, shared.transport).ok();
        }
        if let Some(folder) = self.joined_late.as_deref().unwrap_or(session).folder() {
            FlowFile::invalidate(folder, self.file.take().as_ref());
        }
        if self.failure.is_none() {
            let cause = match error.kind() {
                ErrorKind::NotFound => "is missing".to_owned(),
                _ => format!("could not be written ({error})"),
            };
            shared.warn(format!("this session's state {cause}; restart the client for a new one"));
            self.failure = Some(State::lost(&cause));
        }
    }
}

fn open<'f>(file: &'f mut Option<FlowFile>, session: &Session) -> io::Result<&'f FlowFile> {
    match file {
        Some(file) => Ok(file),
        None => Ok(file.insert(FlowFile::open(session.folder().ok_or(ErrorKind::NotFound)?)?)),
    }
}

fn state_of(lines: [&str; 3], was_filled: &mut [bool; 3]) -> Rc<State> {
    for (line, was_filled) in lines.iter().zip(was_filled) {
        if line.is_empty() && *was_filled {
            return State::lost("has been set back");
        }
        *was_filled |= !line.is_empty();
    }
    // A local page stands in for either answer, but not for both: that would stop anyone who looks
    // at their own site.
    let pair = match lines {
        ["", "", _] => return Rc::new(State::Clean),
        ["", untrusted, local] => [local, untrusted],
        [private, "", local] => [private, local],
        [private, untrusted, _] => [private, untrusted],
    };
    if pair.contains(&"") {
        return Rc::new(State::Clean);
    }
    let mut hasher = DefaultHasher::new();
    pair.hash(&mut hasher);
    let [private, untrusted] = pair.map(Source::from_line);
    Rc::new(State::Met(Sources { private, untrusted, stamp: hasher.finish() }))
}
