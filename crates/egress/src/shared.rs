//! What all the connections of one launch share.

use crate::authority::Authority;
use crate::front::Front;
use crate::router::Router;

pub(crate) struct Shared {
    pub(crate) router: Router,
    pub(crate) front: Option<Front>,
    pub(crate) authority: Option<Authority>,
}
