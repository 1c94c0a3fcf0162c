//! What is known of the file system under a file.

use serde::{Deserialize, Serialize};

/// The kinds of file system that are tuned for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Kind {
    #[default]
    Local,
    Lustre,
    Gpfs,
    Beegfs,
    Panfs,
    Nfs,
    Moosefs,
    Glusterfs,
    /// Any other that is mounted through FUSE.
    Fuse,
    /// Any other that is not known to be a local disk.
    Unknown,
}

/// The `f_type` of ext2 to ext4, XFS, Btrfs, ZFS, tmpfs, ramfs, overlayfs, F2FS, bcachefs, JFS,
/// ReiserFS, SquashFS, EROFS, ISO 9660, FAT, exFAT and NTFS.
#[rustfmt::skip]
const LOCAL_DISKS: [u32; 17] = [
    0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0x0102_1994, 0x8584_58f6, 0x794c_7630,
    0xf2f5_2010, 0xca45_1a4e, 0x3153_464a, 0x5265_4973, 0x7371_7368, 0xe0f5_e1e2, 0x9660, 0x4d44,
    0x2011_bab0, 0x7366_746e,
];

impl Kind {
    /// From `statfs`'s `f_type`.
    pub fn of_magic(magic: u32) -> Self {
        match magic {
            0x0bd0_0bd0 => Self::Lustre,
            0x4750_4653 => Self::Gpfs,
            0x1983_0326 => Self::Beegfs,
            0xaad7_aaea => Self::Panfs,
            0x6969 => Self::Nfs,
            0x6573_5546 => Self::Fuse,
            _ if LOCAL_DISKS.contains(&magic) => Self::Local,
            _ => Self::Unknown,
        }
    }

    /// From the type and the source of a mount, if it is one of NFS or FUSE.
    pub fn of_mount(mount_type: &str, source: &str) -> Option<Self> {
        Some(match mount_type {
            "nfs" | "nfs4" => Self::Nfs,
            "fuse.glusterfs" => Self::Glusterfs,
            "fuse.mfs" => Self::Moosefs,
            "fuse" if source.starts_with("mfs") => Self::Moosefs,
            "fuseblk" | "fuse.fuse-overlayfs" => Self::Local,
            _ if mount_type.starts_with("fuse") => Self::Fuse,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Lustre => "Lustre",
            Self::Gpfs => "GPFS",
            Self::Beegfs => "BeeGFS",
            Self::Panfs => "PanFS",
            Self::Nfs => "NFS",
            Self::Moosefs => "MooseFS",
            Self::Glusterfs => "GlusterFS",
            Self::Fuse => "FUSE",
            Self::Unknown => "unknown",
        }
    }

    /// Whether it spreads a file over servers in stripes, and MPI-IO is tuned for it.
    pub fn is_parallel(self) -> bool {
        matches!(self, Self::Lustre | Self::Gpfs | Self::Beegfs | Self::Panfs)
    }

    /// Whether every host that sees a file also sees at once what another has written to it.
    pub fn is_coherent(self) -> bool {
        matches!(self, Self::Local | Self::Lustre | Self::Gpfs)
    }
}

/// How some of a Lustre file's bytes are striped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Component {
    pub start: u64,
    pub end: u64,
    pub stripe_size: u64,
    /// Nothing stands for all storage targets, however many there are.
    pub stripe_count: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileSystem {
    pub kind: Kind,
    pub block_size: u64,
    /// Whether long writes are known to be faster if their space is reserved first.
    pub favours_reserving: bool,
    /// The file's, or else the one that its folder gives to new files.
    pub layout: Vec<Component>,
    /// The size of the file, if there is one.
    pub file_size: Option<u64>,
}

impl FileSystem {
    /// The component that holds most of a file of this size.
    pub fn main_component(&self, size: u64) -> Option<Component> {
        self.layout
            .iter()
            .copied()
            .rev()
            .max_by_key(|part| part.end.min(size).saturating_sub(part.start))
    }
}

/// Reads the attribute `lustre.lov`, in either byte order. What makes no sense is left out.
pub(crate) fn lustre_layout(attribute: &[u8]) -> Vec<Component> {
    const COMPOSITE: [u64; 2] = [0x0bd6_0bd0, 0x0bd8_0bd0];
    const STALE_OR_PLACEHOLDER_OR_PARITY: u64 = 0x01 | 0x40 | 0x80;
    let fields = Fields { bytes: attribute, big_endian: attribute.first() == Some(&0x0b) };
    if !fields.get(0, 4).is_some_and(|magic| COMPOSITE.contains(&magic)) {
        return fields.plain(0, 0, u64::MAX).into_iter().collect();
    }
    let entry = |index: u64| {
        let at = 32 + 48 * index as usize;
        fields.get(at + 4, 4).filter(|flags| flags & STALE_OR_PLACEHOLDER_OR_PARITY == 0)?;
        fields.plain(
            fields.get(at + 24, 4)? as usize,
            fields.get(at + 8, 8)?,
            fields.get(at + 16, 8)?,
        )
    };
    (0..fields.get(14, 2).unwrap_or(0)).filter_map(entry).collect()
}

struct Fields<'b> {
    bytes: &'b [u8],
    big_endian: bool,
}

impl Fields<'_> {
    fn get(&self, at: usize, size: usize) -> Option<u64> {
        let (bytes, append) = (self.bytes.get(at..at + size)?.iter(), |value: u64, &byte: &u8| {
            value << 8 | u64::from(byte)
        });
        Some(if self.big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    fn plain(&self, at: usize, start: u64, end: u64) -> Option<Component> {
        const PLAIN: [u64; 3] = [0x0bd1_0bd0, 0x0bd3_0bd0, 0x0bd5_0bd0];
        const ON_THE_METADATA_TARGET: u64 = 0x100;
        const ALL_TARGETS: u64 = 0xffe0;
        let (magic, pattern, size, count) =
            (self.get(at, 4)?, self.get(at + 4, 4)?, self.get(at + 24, 4)?, self.get(at + 28, 2)?);
        let stripe_size = if size < 64 << 10 { 1 << 20 } else { size };
        let component = Component {
            start,
            end,
            stripe_size,
            stripe_count: (count < ALL_TARGETS).then_some(count.max(1)),
        };
        (PLAIN.contains(&magic) && pattern & ON_THE_METADATA_TARGET == 0).then_some(component)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Fields as their offset, size and value.
    fn record(len: usize, big_endian: bool, fields: &[(usize, usize, u64)]) -> Vec<u8> {
        let mut bytes = vec![0; len];
        for &(at, size, value) in fields {
            bytes[at..at + size].copy_from_slice(&value.to_le_bytes()[..size]);
            if big_endian {
                bytes[at..at + size].reverse();
            }
        }
        bytes
    }

    fn progressive(big_endian: bool) -> Vec<u8> {
        let parts = [
            (0, 1 << 20, 0, 0x100, 0),
            (1 << 20, 1 << 30, 0x10, 1, 4),
            (1 << 30, u64::MAX, 0x01, 1, 2),
            (1 << 30, u64::MAX, 0, 1, 0xffff),
        ];
        let mut bytes = record(32, big_endian, &[(0, 4, 0x0bd6_0bd0), (14, 2, 4)]);
        for (index, (start, end, flags, ..)) in (0..).zip(parts) {
            bytes.extend(record(
                48,
                big_endian,
                &[(4, 4, flags), (8, 8, start), (16, 8, end), (24, 4, 224 + 32 * index)],
            ));
        }
        for (.., pattern, count) in parts {
            bytes.extend(record(
                32,
                big_endian,
                &[(0, 4, 0x0bd1_0bd0), (4, 4, pattern), (24, 4, 4 << 20), (28, 2, count)],
            ));
        }
        bytes
    }

    #[test]
    fn a_progressive_layout_gives_the_component_that_holds_most_of_the_file() {
        for big_endian in [false, true] {
            let found = FileSystem {
                layout: lustre_layout(&progressive(big_endian)),
                ..FileSystem::default()
            };
            assert_eq!(found.layout.len(), 2);
            let striping = |size: u64| {
                found.main_component(size).map(|part| (part.stripe_size, part.stripe_count))
            };
            assert_eq!(
                [striping(1 << 29), striping(1 << 37)],
                [Some((4 << 20, Some(4))), Some((4 << 20, None))]
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_damaged_layout_gives_no_absurd_component(len in 0..352usize, at in 0..352usize, byte: u8) {
            let mut bytes = progressive(false);
            bytes[at] = byte;
            prop_assert!(lustre_layout(&bytes[..len]).iter().all(|part| part.stripe_size > 0 && part.stripe_count != Some(0)));
        }
    }
}
