//! Reads a list page by page, and keeps what it has if the list goes wrong.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use serde_json::{Value, json};
use stockade_json::{Object, elements};

/// A server that filters each page may send a few with nothing on them.
const MAX_PAGES_WITHOUT_NEWS: usize = 100;

pub struct Pages {
    key: &'static str,
    max_items: usize,
    bytes_left: usize,
    /// As raw JSON, not masked.
    items: Vec<String>,
    hasher: RandomState,
    /// The hashes of the items on the earlier pages.
    earlier_items: HashSet<u64>,
    pages_without_news: usize,
}

/// What follows a page.
#[derive(Debug, PartialEq, Eq)]
pub enum Turn {
    /// The parameters of the request for the next page.
    Next(Value),
    /// The list is over. If it was odd, this has a note for the user.
    End(Option<String>),
    NotAList,
    /// There are more items than the limit. Those up to it are kept.
    TooLong,
}

impl Pages {
    /// `key` is where a result has its items.
    pub fn new(key: &'static str, max_items: usize, max_bytes: usize) -> Self {
        Self {
            key,
            max_items,
            bytes_left: max_bytes,
            items: Vec::new(),
            hasher: RandomState::new(),
            earlier_items: HashSet::new(),
            pages_without_news: 0,
        }
    }

    pub fn into_items(self) -> Vec<String> {
        self.items
    }

    /// Takes one result, as raw JSON.
    pub fn add(&mut self, result: &str) -> Turn {
        let key = self.key;
        let end = |how: &str| Turn::End(Some(format!("its list of {key} {how}")));
        let page = Object::parse(result).unwrap_or_default();
        let listed = match page.get(key) {
            None if result.starts_with('[') => result,
            None if !result.starts_with('{') => return Turn::NotAList,
            // Go writes null for an empty list, and Lua writes an object.
            None | Some("null" | "{}") if self.items.is_empty() => {
                return end("is no array, and is taken as empty");
            }
            None | Some("null" | "{}") => "[]",
            Some(listed) => listed,
        };
        let Ok(listed) = elements(listed) else { return Turn::NotAList };
        let Some(bytes_left) = self.bytes_left.checked_sub(result.len()) else {
            return end("is cut off at `gateway.max_message_size`");
        };
        self.bytes_left = bytes_left;

        let has_news = self.take_new(&listed);
        if self.items.len() > self.max_items {
            self.items.truncate(self.max_items);
            return Turn::TooLong;
        }
        let cursor = page.value("nextCursor");
        if !cursor.is_number() && cursor.as_str().is_none_or(str::is_empty) {
            return Turn::End(None);
        }
        // The cursor cannot tell: some servers give the same one for each page of a real list.
        self.pages_without_news += usize::from(!has_news);
        if !has_news && !listed.is_empty() || self.pages_without_news > MAX_PAGES_WITHOUT_NEWS {
            return end("repeats a page, and is cut off there");
        }
        Turn::Next(json!({ "cursor": cursor }))
    }

    /// Keeps the items that no earlier page had, and returns whether there were any.
    fn take_new(&mut self, listed: &[&str]) -> bool {
        let mut hashes = Vec::new();
        for item in listed {
            let hash = self.hasher.hash_one(item);
            if !self.earlier_items.contains(&hash) {
                hashes.push(hash);
                self.items.push((*item).to_owned());
            }
        }
        self.earlier_items.extend(&hashes);
        !hashes.is_empty()
    }
}
