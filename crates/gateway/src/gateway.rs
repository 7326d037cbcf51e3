//! One gateway, as its transport holds it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use stockade_mcp::search::Index;

use crate::backend::addon::Launcher;
use crate::catalog::Extensions;
use crate::pipeline::Pipeline;
use crate::session::Transport;
use crate::setup::Setup;
use crate::shared::Shared;

pub(crate) struct Gateway {
    pub(crate) shared: Rc<Shared>,
    pub(crate) extensions: Rc<Extensions>,
    pub(crate) pipeline: Rc<Pipeline>,
    /// Whether two tools, one to find and one to call, are offered in place of all the tools.
    pub(crate) searches: bool,
    pub(crate) search_index: RefCell<Option<SearchIndex>>,
    pub(crate) is_tidying_due: Cell<bool>,
}

pub(crate) struct SearchIndex {
    /// The stamp of the tools that the index was made from.
    pub(crate) stamp: u64,
    pub(crate) index: Index,
}

impl Gateway {
    /// Must be called inside the runtime.
    pub(crate) fn open(
        setup: Setup,
        transport: Transport,
        launcher: impl Launcher + 'static,
    ) -> Rc<Self> {
        let searches = setup.searches;
        let extensions = Rc::new(Extensions::open(setup, transport, Rc::new(launcher)));
        Rc::new(Self {
            shared: Rc::clone(&extensions.shared),
            pipeline: Pipeline::new(&extensions),
            extensions,
            searches,
            search_index: RefCell::default(),
            is_tidying_due: Cell::new(false),
        })
    }
}
