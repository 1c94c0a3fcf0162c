//! Random meshes on simulated ranks.

mod blocks;
mod boundary_values;
mod lattice;
mod one_zone;
mod zones;

use crate::Options;
use crate::plan::mix;

fn shuffled(len: usize, seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_by_key(|&at| mix(seed.wrapping_add(at as u64)));
    order
}

fn options() -> Options {
    Options { sync: false, ..Options::default() }
}

/// Every node's path and values.
fn contents(node: &crate::Node<'_>) -> Vec<(String, Vec<u8>)> {
    let values = node.data_type().map_or(Vec::new(), |stored| match stored.size() {
        1 => node.values::<u8>().unwrap(),
        _ => bytemuck::cast_slice(&node.values::<f64>().unwrap()).to_vec(),
    });
    std::iter::once((node.path(), values))
        .chain(node.children().unwrap().iter().flat_map(contents))
        .collect()
}

fn contents_of(path: &std::path::Path) -> Vec<(String, Vec<u8>)> {
    contents(&crate::Reader::open_serial(path).unwrap().root())
}
