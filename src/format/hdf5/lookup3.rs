//! HDF5's checksum of its structures, which is Bob Jenkins's `lookup3` hash.
//!
//! Every byte of every header passes through it, and `hdf5-reader`'s takes three times the instructions.

const SEED: u32 = 0xdead_beef;
const BLOCK: usize = 12;

pub(super) fn lookup3(bytes: &[u8]) -> u32 {
    let mut state = [SEED.wrapping_add(bytes.len() as u32); 3];
    if bytes.is_empty() {
        return state[2];
    }
    // The last block has from 1 to 12 bytes.
    let (whole, last) = bytes.split_at((bytes.len() - 1) / BLOCK * BLOCK);
    for block in whole.as_chunks().0 {
        state = mixed(added(state, block));
    }
    let mut padded = [0; BLOCK];
    padded[..last.len()].copy_from_slice(last);
    finished(added(state, &padded))
}

#[inline(always)]
fn added([a, b, c]: [u32; 3], block: &[u8; BLOCK]) -> [u32; 3] {
    let [first, second, third]: [u32; 3] = bytemuck::pod_read_unaligned(block);
    [
        a.wrapping_add(u32::from_le(first)),
        b.wrapping_add(u32::from_le(second)),
        c.wrapping_add(u32::from_le(third)),
    ]
}

/// Six steps, after each of which the three words change roles.
#[inline(always)]
fn mixed([mut a, mut b, mut c]: [u32; 3]) -> [u32; 3] {
    for bits in [4, 6, 8, 16, 19, 4] {
        (a, b, c) = (b, c.wrapping_add(b), a.wrapping_sub(c) ^ c.rotate_left(bits));
    }
    [a, b, c]
}

fn finished([mut a, mut b, mut c]: [u32; 3]) -> u32 {
    for bits in [14, 11, 25, 16, 4, 14, 24] {
        (a, b, c) = (b, (c ^ b).wrapping_sub(b.rotate_left(bits)), a);
    }
    b
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_another_implementation_at_every_length() {
        let bytes: Vec<u8> = (0..100u8).map(|at| at.wrapping_mul(167)).collect();
        for len in 0..=bytes.len() {
            let expected = hdf5_reader::checksum::jenkins_lookup3(&bytes[..len]);
            assert_eq!(super::lookup3(&bytes[..len]), expected, "{len} bytes");
        }
    }
}
