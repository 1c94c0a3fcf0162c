//! Numbers from the HDF5 File Format Specification that reading and writing both need.

/// Most structures start with a signature and end with a checksum.
pub(super) const SIGNATURE_SIZE: usize = 4;
pub(super) const CHECKSUM_SIZE: usize = 4;

/// The first byte of the datatype of a fixed-length string: version 1 and class 3.
pub(super) const STRING_CLASS: u8 = 0x13;

/// The prefix of an object header of version 2.
pub(super) mod object_header {
    /// The flags follow the signature and the version.
    pub const FLAGS_AT: usize = 5;

    /// The flag bits that give the width of the first block's size, as a power of two.
    const SIZE_WIDTH: u8 = 0x03;
    /// Each message has its creation order.
    pub const HAS_ORDER: u8 = 0x04;
    const HAS_ATTRIBUTE_LIMITS: u8 = 0x10;
    const HAS_TIMES: u8 = 0x20;

    const ATTRIBUTE_LIMITS_SIZE: usize = 4;
    const TIMES_SIZE: usize = 16;

    /// The bytes of the prefix that hold the size of the first block. The messages follow them.
    #[inline]
    pub fn size_field(flags: u8) -> std::ops::Range<usize> {
        let mut start = FLAGS_AT + 1;
        if flags & HAS_TIMES != 0 {
            start += TIMES_SIZE;
        }
        if flags & HAS_ATTRIBUTE_LIMITS != 0 {
            start += ATTRIBUTE_LIMITS_SIZE;
        }
        start..start + (1 << (flags & SIZE_WIDTH))
    }
}

/// The types of header messages.
pub(super) mod kind {
    pub const PADDING: u8 = 0x00;
    pub const DATASPACE: u8 = 0x01;
    pub const LINK_INFO: u8 = 0x02;
    pub const DATATYPE: u8 = 0x03;
    pub const OLD_FILL_VALUE: u8 = 0x04;
    pub const FILL_VALUE: u8 = 0x05;
    pub const LINK: u8 = 0x06;
    pub const EXTERNAL_FILES: u8 = 0x07;
    pub const LAYOUT: u8 = 0x08;
    pub const GROUP_INFO: u8 = 0x0a;
    pub const FILTERS: u8 = 0x0b;
    pub const ATTRIBUTE: u8 = 0x0c;
    pub const SHARED_TABLE: u8 = 0x0f;
    pub const CONTINUATION: u8 = 0x10;
    pub const SYMBOL_TABLE: u8 = 0x11;
    pub const DRIVER: u8 = 0x14;
    pub const ATTRIBUTE_INFO: u8 = 0x15;
    pub const REFERENCE_COUNT: u8 = 0x16;
    pub const CACHE_IMAGE: u8 = 0x18;
    /// Those up to here that are not named have no bearing on reading.
    pub const LAST_KNOWN: u8 = CACHE_IMAGE;

    const COMMENT: u8 = 0x0d;
    const OLD_TIME: u8 = 0x0e;
    const TIME: u8 = 0x12;
    /// These mean the same wherever they lie in a file.
    pub const WITHOUT_ADDRESSES: [u8; 8] =
        [DATASPACE, DATATYPE, OLD_FILL_VALUE, FILL_VALUE, FILTERS, COMMENT, OLD_TIME, TIME];
}

/// The flags of a header message.
pub(super) mod message_flag {
    /// libhdf5 sets this on what never changes.
    pub const CONSTANT: u8 = 0x01;
    pub const SHARED: u8 = 0x02;
    pub const NEVER_SHARED: u8 = 0x04;
    pub const WRITER_MUST_UNDERSTAND: u8 = 0x08;
    pub const READER_MUST_UNDERSTAND: u8 = 0x80;
}
