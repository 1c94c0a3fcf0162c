//! What the fuzz targets share.

use std::io::Write;

use parcgns::{Node, Reader, Share};
use tempfile::NamedTempFile;

/// A small file may stand for a large array that was never written, so reads are cut short.
const MOST_VALUES: u64 = 1 << 12;
const MOST_NODES: usize = 10_000;

pub fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().expect("TMPDIR is writable");
    file.write_all(bytes).expect("TMPDIR has room");
    file
}

/// Opens the bytes as a file, and reads the start of every array.
pub fn read(bytes: &[u8]) {
    let Ok(file) = Reader::open_serial(file_of(bytes).path()) else { return };
    let mut waiting: Vec<Node<'_>> = vec![file.root()];
    for _ in 0..MOST_NODES {
        let Some(node) = waiting.pop() else { return };
        waiting.extend(node.children().unwrap_or_default());
        if let Ok(array) = node.array() {
            let share = Share::Range(0..array.len().min(MOST_VALUES));
            let _ = (array.read::<f64>(share.clone()), array.read::<u8>(share));
        }
    }
}
