//! The tree's flat buffers. Each is this rank's own, or lies in memory that a host's ranks share.
//!
//! Shared memory is never written. A rank that changes such a buffer first takes a copy.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use bytemuck::Pod;

/// Bytes that never change, and start at a multiple of 8.
pub(crate) type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

#[derive(Clone)]
pub(super) enum Flat<T> {
    Own(Vec<T>),
    Shared(SharedBytes, Range<usize>),
}

impl<T> Default for Flat<T> {
    fn default() -> Self {
        Self::Own(Vec::new())
    }
}

impl<T: Pod> Flat<T> {
    #[inline]
    pub fn own(&mut self) -> &mut Vec<T> {
        if let Self::Shared(..) = self {
            self.copy_shared();
        }
        let Self::Own(items) = self else { unreachable!("the items have just been copied") };
        items
    }

    #[cold]
    fn copy_shared(&mut self) {
        *self = Self::Own(self.to_vec());
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

impl<T: Pod> Deref for Flat<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Own(items) => items,
            Self::Shared(bytes, part) => items_in(bytes, part),
        }
    }
}

/// It is kept apart, so that the usual case is short enough to be inlined.
#[inline(never)]
fn items_in<'b, T: Pod>(bytes: &'b SharedBytes, part: &Range<usize>) -> &'b [T] {
    bytemuck::cast_slice(&(**bytes).as_ref()[part.clone()])
}

impl<T: Pod> DerefMut for Flat<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.own()
    }
}

/// Names and labels, end to end.
#[derive(Clone)]
pub(super) enum Text {
    Own(String),
    Shared(Flat<u8>),
}

impl Default for Text {
    fn default() -> Self {
        Self::Own(String::new())
    }
}

impl Text {
    #[inline]
    pub fn own(&mut self) -> &mut String {
        if let Self::Shared(bytes) = self {
            *self = Self::Own(String::from_utf8_lossy(bytes).into_owned());
        }
        let Self::Own(text) = self else { unreachable!("the text has just been copied") };
        text
    }

    #[inline]
    pub fn part(&self, start: usize, len: usize) -> &str {
        match self {
            Self::Own(text) => &text[start..start + len],
            Self::Shared(bytes) => {
                str::from_utf8(&bytes[start..start + len]).expect("the bytes were a string")
            }
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Own(text) => text.as_bytes(),
            Self::Shared(bytes) => bytes,
        }
    }
}
