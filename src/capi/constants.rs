//! The numbers that the headers define, under the same names.

use std::ffi::c_int;

// Statuses.
pub const CG_OK: c_int = 0;
pub const CG_ERROR: c_int = 1;
pub const CG_NODE_NOT_FOUND: c_int = 2;
pub const CG_INCORRECT_PATH: c_int = 3;

// Ways to open a file, and its formats.
pub const CG_MODE_READ: c_int = 0;
pub const CG_MODE_WRITE: c_int = 1;
pub const CG_MODE_MODIFY: c_int = 2;
pub const CG_FILE_NONE: c_int = 0;
pub const CG_FILE_ADF: c_int = 1;
pub const CG_FILE_HDF5: c_int = 2;
pub const CG_FILE_ADF2: c_int = 3;

// The modes of `cgp_pio_mode`.
pub const CGP_INDEPENDENT: c_int = 0;
pub const CGP_COLLECTIVE: c_int = 1;

// What `cg_configure` sets, and some of the values.
pub const CG_CONFIG_ERROR: c_int = 1;
pub const CG_CONFIG_SET_PATH: c_int = 3;
pub const CG_CONFIG_ADD_PATH: c_int = 4;
pub const CG_CONFIG_FILE_TYPE: c_int = 5;
pub const CG_CONFIG_RIND_INDEX: c_int = 6;
pub const CG_CONFIG_RIND_ZERO: c_int = 0;
pub const CG_CONFIG_RIND_CORE: c_int = 1;
pub const CG_CONFIG_HDF5_COMPRESS: c_int = 201;
pub const CG_CONFIG_HDF5_MPI_COMM: c_int = 202;
pub const CG_CONFIG_HDF5_ALIGNMENT: c_int = 206;
pub const CG_CONFIG_RESET: c_int = 1000;
pub const CG_CONFIG_RESET_HDF5: c_int = 1;
pub const CG_CONFIG_COMPRESS: c_int = 2;
pub const CG_CONFIG_HDF5_DISKLESS: c_int = 203;
pub const CG_CONFIG_HDF5_DISKLESS_INCR: c_int = 204;
pub const CG_CONFIG_HDF5_DISKLESS_WRITE: c_int = 205;
pub const CG_CONFIG_HDF5_MD_BLOCK_SIZE: c_int = 207;
pub const CG_CONFIG_HDF5_BUFFER: c_int = 208;
pub const CG_CONFIG_HDF5_SIEVE_BUF_SIZE: c_int = 209;
pub const CG_CONFIG_HDF5_ELINK_CACHE_SIZE: c_int = 210;

// What `parcgns_mesh_size` gives.
pub const PARCGNS_CELL_DIMENSION: c_int = 0;
pub const PARCGNS_PHYSICAL_DIMENSION: c_int = 1;
pub const PARCGNS_IS_STRUCTURED: c_int = 2;
pub const PARCGNS_CELLS: c_int = 3;
pub const PARCGNS_OWNED_CELLS: c_int = 4;
pub const PARCGNS_TOTAL_CELLS: c_int = 5;
pub const PARCGNS_VERTICES: c_int = 6;
pub const PARCGNS_OWNED_VERTICES: c_int = 7;
pub const PARCGNS_TOTAL_VERTICES: c_int = 8;
pub const PARCGNS_BOUNDARIES: c_int = 9;
pub const PARCGNS_NEIGHBOURS: c_int = 10;
pub const PARCGNS_INTERFACES: c_int = 11;
pub const PARCGNS_ZONES: c_int = 12;
pub const PARCGNS_SUBBLOCKS: c_int = 13;

// What `parcgns_mesh_integers` gives.
pub const PARCGNS_CELL_TYPES: c_int = 100;
pub const PARCGNS_CELL_OFFSETS: c_int = 101;
pub const PARCGNS_CELL_VERTICES: c_int = 102;
pub const PARCGNS_CELL_VERTICES_BY_RANK: c_int = 103;
pub const PARCGNS_CELL_FACE_OFFSETS: c_int = 104;
pub const PARCGNS_CELL_FACES: c_int = 105;
pub const PARCGNS_CELL_IDS: c_int = 106;
pub const PARCGNS_CELL_OWNERS: c_int = 107;
pub const PARCGNS_VERTEX_IDS: c_int = 108;
pub const PARCGNS_VERTEX_OWNERS: c_int = 109;
pub const PARCGNS_VERTEX_NUMBERS_BY_RANK: c_int = 110;
pub const PARCGNS_NEIGHBOUR_RANKS: c_int = 111;
pub const PARCGNS_NEIGHBOUR_VERTICES: c_int = 112;
pub const PARCGNS_CELL_ZONES: c_int = 113;
pub const PARCGNS_BOUNDARY_FACES: c_int = 200;
pub const PARCGNS_BOUNDARY_SECOND_SIDES: c_int = 201;
pub const PARCGNS_BOUNDARY_VERTICES: c_int = 202;
pub const PARCGNS_BOUNDARY_EDGES: c_int = 203;
pub const PARCGNS_BOUNDARY_CELLS: c_int = 204;
pub const PARCGNS_BOUNDARY_RANGE: c_int = 205;
pub const PARCGNS_BOUNDARY_ELEMENTS: c_int = 206;
pub const PARCGNS_BOUNDARY_ZONE: c_int = 207;
pub const PARCGNS_OWNED_CELL_BOX: c_int = 300;
pub const PARCGNS_CELL_BOX: c_int = 301;
pub const PARCGNS_OWNED_VERTEX_BOX: c_int = 302;
pub const PARCGNS_VERTEX_BOX: c_int = 303;
pub const PARCGNS_SUBBLOCK_PLACE: c_int = 304;
pub const PARCGNS_INTERFACE_RANGE: c_int = 400;
pub const PARCGNS_INTERFACE_DONOR_RANGE: c_int = 401;
pub const PARCGNS_INTERFACE_TRANSFORM: c_int = 402;
pub const PARCGNS_FACES: c_int = 600;
pub const PARCGNS_ZONE_FIRST_CELLS: c_int = 601;
pub const PARCGNS_PERIODIC_CELLS: c_int = 602;
pub const PARCGNS_PERIODIC_VERTICES: c_int = 603;
pub const PARCGNS_ENTITY_CORNER_OFFSETS: c_int = 700;
pub const PARCGNS_ENTITY_CORNERS: c_int = 701;
pub const PARCGNS_ENTITY_SIDE_OFFSETS: c_int = 702;
pub const PARCGNS_ENTITY_SIDES: c_int = 703;
pub const PARCGNS_ENTITY_OWNERS: c_int = 704;
pub const PARCGNS_ENTITY_MESH_VERTICES: c_int = 705;

// What `parcgns_mesh_reals` gives.
pub const PARCGNS_COORDINATES: c_int = 500;
pub const PARCGNS_CELL_VOLUMES: c_int = 501;
pub const PARCGNS_BOUNDARY_OUTWARD_NORMALS: c_int = 502;
pub const PARCGNS_BOUNDARY_FACE_CENTROIDS: c_int = 503;
pub const PARCGNS_CELL_CENTROIDS: c_int = 504;
pub const PARCGNS_FACE_NORMALS: c_int = 505;
pub const PARCGNS_FACE_CENTROIDS: c_int = 506;
pub const PARCGNS_CELL_MOTIONS: c_int = 507;
pub const PARCGNS_VERTEX_MOTIONS: c_int = 508;
