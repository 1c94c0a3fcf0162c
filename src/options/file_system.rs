//! What is known of the file system under a file.

use serde::{Deserialize, Serialize};

/// The kinds of file system that are tuned for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum FileSystemKind {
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

impl FileSystemKind {
    /// From `statfs`'s `f_type`.
    pub fn of_magic(magic: u32) -> Self {
        const LUSTRE: u32 = 0x0bd0_0bd0;
        const GPFS: u32 = 0x4750_4653;
        const BEEGFS: u32 = 0x1983_0326;
        const PANFS: u32 = 0xaad7_aaea;
        const NFS: u32 = 0x6969;
        const FUSE: u32 = 0x6573_5546;
        match magic {
            LUSTRE => Self::Lustre,
            GPFS => Self::Gpfs,
            BEEGFS => Self::Beegfs,
            PANFS => Self::Panfs,
            NFS => Self::Nfs,
            FUSE => Self::Fuse,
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
    /// `None` stands for all storage targets, however many there are.
    pub stripe_count: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileSystem {
    pub kind: FileSystemKind,
    pub block_size: u64,
    /// Whether long writes are known to be faster if their space is reserved first.
    pub favours_reserving: bool,
    /// The file's Lustre layout, or else the one that its folder gives to new files.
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

/// An unsigned integer in one of the structures of Lustre's `lustre_user.h`.
#[derive(Clone, Copy)]
struct IntegerField {
    offset: usize,
    size: usize,
}

/// Every layout starts with this.
const MAGIC: IntegerField = IntegerField { offset: 0, size: 4 };
/// The highest byte of every magic number, which shows the byte order.
const MAGIC_HIGH_BYTE: u8 = 0x0b;

/// `lov_user_md`: one striping.
mod plain {
    use super::IntegerField;

    /// `LOV_MAGIC_V1`, `LOV_MAGIC_V3` and `LOV_MAGIC_SPECIFIC`.
    pub const MAGICS: [u64; 3] = [0x0bd1_0bd0, 0x0bd3_0bd0, 0x0bd5_0bd0];
    pub const PATTERN: IntegerField = IntegerField { offset: 4, size: 4 };
    pub const STRIPE_SIZE: IntegerField = IntegerField { offset: 24, size: 4 };
    pub const STRIPE_COUNT: IntegerField = IntegerField { offset: 28, size: 2 };

    pub const PATTERN_ON_METADATA_TARGET: u64 = 0x100;
    /// A stripe count of this or more means all storage targets.
    pub const ALL_TARGETS: u64 = 0xffe0;
    /// A smaller size stands for the default.
    pub const LEAST_STRIPE_SIZE: u64 = 64 << 10;
    pub const DEFAULT_STRIPE_SIZE: u64 = 1 << 20;
}

/// `lov_comp_md_v1`: a header, and then an entry for each range of the file that has its own striping.
mod composite {
    use super::IntegerField;

    /// `LOV_MAGIC_COMP_V1` and `LOV_MAGIC_SEL`.
    pub const MAGICS: [u64; 2] = [0x0bd6_0bd0, 0x0bd8_0bd0];
    pub const HEADER_SIZE: usize = 32;
    pub const ENTRY_COUNT: IntegerField = IntegerField { offset: 14, size: 2 };

    pub const ENTRY_SIZE: usize = 48;
    pub const ENTRY_FLAGS: IntegerField = IntegerField { offset: 4, size: 4 };
    pub const ENTRY_START: IntegerField = IntegerField { offset: 8, size: 8 };
    pub const ENTRY_END: IntegerField = IntegerField { offset: 16, size: 8 };
    /// Where in the attribute the entry's plain layout is.
    pub const ENTRY_LAYOUT: IntegerField = IntegerField { offset: 24, size: 4 };

    const STALE: u64 = 0x01;
    const PLACEHOLDER: u64 = 0x40;
    const PARITY: u64 = 0x80;
    /// An entry with one of these flags does not hold the file's current bytes.
    pub const FLAGS_WITHOUT_DATA: u64 = STALE | PLACEHOLDER | PARITY;
}

/// Decodes the attribute `lustre.lov`, in either byte order. Invalid components are left out.
pub(crate) fn lustre_layout(attribute: &[u8]) -> Vec<Component> {
    let layout =
        LayoutBytes { bytes: attribute, big_endian: attribute.first() == Some(&MAGIC_HIGH_BYTE) };
    let is_composite = layout.get(0, MAGIC).is_some_and(|magic| composite::MAGICS.contains(&magic));
    if !is_composite {
        return layout.plain(0, 0..u64::MAX).into_iter().collect();
    }
    let count = layout.get(0, composite::ENTRY_COUNT).unwrap_or(0) as usize;
    (0..count).filter_map(|index| layout.composite_entry(index)).collect()
}

struct LayoutBytes<'b> {
    bytes: &'b [u8],
    big_endian: bool,
}

impl LayoutBytes<'_> {
    /// A field of the structure that starts at the byte `at`.
    fn get(&self, at: usize, field: IntegerField) -> Option<u64> {
        let start = at + field.offset;
        let bytes = self.bytes.get(start..start + field.size)?.iter();
        let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        Some(if self.big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    fn composite_entry(&self, index: usize) -> Option<Component> {
        let at = composite::HEADER_SIZE + composite::ENTRY_SIZE * index;
        if self.get(at, composite::ENTRY_FLAGS)? & composite::FLAGS_WITHOUT_DATA != 0 {
            return None;
        }
        let range = self.get(at, composite::ENTRY_START)?..self.get(at, composite::ENTRY_END)?;
        self.plain(self.get(at, composite::ENTRY_LAYOUT)? as usize, range)
    }

    /// The striping at the byte `at`, as that of this range of the file.
    fn plain(&self, at: usize, range: std::ops::Range<u64>) -> Option<Component> {
        let is_on_storage_targets =
            self.get(at, plain::PATTERN)? & plain::PATTERN_ON_METADATA_TARGET == 0;
        if !plain::MAGICS.contains(&self.get(at, MAGIC)?) || !is_on_storage_targets {
            return None;
        }
        let size = self.get(at, plain::STRIPE_SIZE)?;
        let count = self.get(at, plain::STRIPE_COUNT)?;
        Some(Component {
            start: range.start,
            end: range.end,
            stripe_size: if size < plain::LEAST_STRIPE_SIZE {
                plain::DEFAULT_STRIPE_SIZE
            } else {
                size
            },
            stripe_count: (count < plain::ALL_TARGETS).then_some(count.max(1)),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Clone, Copy, PartialEq)]
    enum Endian {
        Little,
        Big,
    }

    /// Each field is an offset, a size and a value.
    fn record(len: usize, endian: Endian, fields: &[(usize, usize, u64)]) -> Vec<u8> {
        let mut bytes = vec![0; len];
        for &(at, size, value) in fields {
            bytes[at..at + size].copy_from_slice(&value.to_le_bytes()[..size]);
            if endian == Endian::Big {
                bytes[at..at + size].reverse();
            }
        }
        bytes
    }

    fn progressive(endian: Endian) -> Vec<u8> {
        let parts = [
            (0, 1 << 20, 0, 0x100, 0),
            (1 << 20, 1 << 30, 0x10, 1, 4),
            (1 << 30, u64::MAX, 0x01, 1, 2),
            (1 << 30, u64::MAX, 0, 1, 0xffff),
        ];
        let mut bytes = record(32, endian, &[(0, 4, 0x0bd6_0bd0), (14, 2, 4)]);
        for (index, (start, end, flags, ..)) in (0..).zip(parts) {
            bytes.extend(record(
                48,
                endian,
                &[(4, 4, flags), (8, 8, start), (16, 8, end), (24, 4, 224 + 32 * index)],
            ));
        }
        for (.., pattern, count) in parts {
            bytes.extend(record(
                32,
                endian,
                &[(0, 4, 0x0bd1_0bd0), (4, 4, pattern), (24, 4, 4 << 20), (28, 2, count)],
            ));
        }
        bytes
    }

    #[test]
    fn a_progressive_layout_gives_the_component_that_holds_most_of_the_file() {
        for endian in [Endian::Little, Endian::Big] {
            let found =
                FileSystem { layout: lustre_layout(&progressive(endian)), ..FileSystem::default() };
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
            let mut bytes = progressive(Endian::Little);
            bytes[at] = byte;
            prop_assert!(lustre_layout(&bytes[..len]).iter().all(|part| part.stripe_size > 0 && part.stripe_count != Some(0)));
        }
    }
}
