//! Whether the arrays of a solution, grid or data set have the size that their place calls for.

use crate::check::Rule;
use crate::check::findings::Findings;
use crate::read::Fields;
use crate::sids::{Label, View, fields};

pub(super) fn check_arrays(group: &Fields<'_>, found: &mut Findings) {
    let Some(Some(shape)) = found.ok_or_report(Rule::NODE_MALFORMED, fields::shape(&**group))
    else {
        return;
    };
    for array in group.labelled(Label::DataArray).into_iter().flatten() {
        let sized =
            found.ok_or_report(Rule::ARRAY_SIZE, fields::check_size(&array, &shape)).is_some();
        // The same number of values in another arrangement would be scrambled.
        let long_axes = |shape: &[u64]| -> Vec<u64> {
            shape.iter().copied().filter(|&size| size != 1).collect()
        };
        if sized && shape.len() > 1 && array.shape() != shape {
            let scrambled = long_axes(&array.shape()).len() > 1
                && long_axes(&array.shape()) != long_axes(&shape);
            found.report(
                if scrambled { Rule::ARRAY_SIZE } else { Rule::TYPE_UNEXPECTED },
                &array,
                format_args!("has the shape {:?}, not {shape:?}", array.shape()),
            );
        }
    }
}
