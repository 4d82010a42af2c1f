//! Features that have one item for each box, and lose it with the box.

use std::iter::zip;

use super::value::{Array, Form, Value};
use crate::Result;
use crate::transform::Plan;

/// Leaves out the items of the boxes that `plan` drops. A value of another length stays whole.
pub(super) fn of_kept_boxes(value: Value, plan: &Plan) -> Result<Value> {
    let is_kept: Vec<bool> = plan.boxes().map(|corners| corners.is_some()).collect();
    let kept = is_kept.iter().filter(|&&is_kept| is_kept).count();
    match value {
        _ if kept == is_kept.len() => Ok(value),
        Value::List(items) if items.len() == is_kept.len() => Ok(Value::List(
            zip(items, is_kept).filter_map(|(item, keep)| keep.then_some(item)).collect(),
        )),
        Value::Array(Array { form, data }) if form.shape == [is_kept.len()] => {
            let (mut array, size) =
                (Array::zeroed(Form::new(form.dtype, &[kept]))?, form.dtype.size());
            let items = zip(data.chunks_exact(size), is_kept).filter(|(_, keep)| *keep);
            zip(array.data.chunks_exact_mut(size), items)
                .for_each(|(out, (item, _))| out.copy_from_slice(item));
            Ok(Value::Array(array))
        }
        _ => Ok(value),
    }
}
