use crate::blobs::Memo;

/// What a list or an object knows of its contents.
#[derive(Clone, Default)]
pub(super) struct Measured<T> {
    pub contents: T,
    pub bytes: usize,
    pub deepest: usize,
    pub memo: Memo,
}

impl<T> Measured<T> {
    /// The same value, held in another way.
    pub fn with(&self, contents: T) -> Self {
        Self { contents, bytes: self.bytes, deepest: self.deepest, memo: self.memo.clone() }
    }

    pub fn count(&mut self, key_bytes: usize, value: &super::Json) {
        self.bytes = self.bytes.saturating_add(key_bytes + 1).saturating_add(value.size());
        self.deepest = self.deepest.max(value.depth());
    }
}
