//! Packs the library that the tests use as a static one for C, so that it is compiled only once.

extern crate parcgns;
