//! The nodes whose values are looked up like names and sizes, though they can be longer.

use crate::values::DataType;

/// Whether the children of a node with this label are tables with an entry for each step.
pub(crate) fn holds_step_tables(label: &str) -> bool {
    matches!(label, "BaseIterativeData_t" | "ZoneIterativeData_t" | "ParticleIterativeData_t")
}

/// Whether a node holds a text, such as a descriptor, a family's path or a donor's.
pub(crate) fn is_text(label: &str, data_type: DataType) -> bool {
    data_type == DataType::C1 && label != "DataArray_t"
}
