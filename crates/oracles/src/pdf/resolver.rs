//! Copies a small object, with each reference in it replaced by its target.

use std::mem;

use lopdf::{Object, ObjectId};

use crate::answer::{NoAnswer, Result};

const MAX_DEPTH: usize = 8;
const MAX_REFERENCES: usize = 64;

pub(super) struct Resolver<F> {
    look_up: F,
    /// How many references have been followed.
    pub(super) references: usize,
}

impl<F: Fn(ObjectId) -> Option<Object>> Resolver<F> {
    pub(super) fn new(look_up: F) -> Self {
        Self { look_up, references: 0 }
    }

    pub(super) fn resolve(&mut self, object: Object) -> Result<Object> {
        self.resolve_at(0, object)
    }

    fn resolve_at(&mut self, depth: usize, mut object: Object) -> Result<Object> {
        if depth > MAX_DEPTH || self.references > MAX_REFERENCES {
            return Err(NoAnswer::LimitExceeded);
        }
        let values: Vec<&mut Object> = match &mut object {
            Object::Reference(id) => {
                self.references += 1;
                let target = (self.look_up)(*id).ok_or(NoAnswer::Damaged)?;
                return self.resolve_at(depth + 1, target);
            }
            Object::Array(elements) => elements.iter_mut().collect(),
            Object::Dictionary(keys) => keys.iter_mut().map(|(_, value)| value).collect(),
            _ => Vec::new(),
        };
        for value in values {
            *value = self.resolve_at(depth + 1, mem::replace(value, Object::Null))?;
        }
        Ok(object)
    }
}
