//! The names of columns, and the features that they stand for.

use crate::layout;
use crate::publish::Description;
use crate::sample::names::{CAPTION, CLASS_NAME, IMAGE_ID, LABEL, PATH};

/// The upright height and width of the image that a record was made from.
pub const SOURCE_SIZE: [&str; 2] = ["source_height", "source_width"];

/// The keys under which a record may hold the column, the preferred one first.
pub fn keys_of(name: &str) -> Vec<&str> {
    match name {
        LABEL | PATH | CLASS_NAME | CAPTION => layout::keys_of(name).collect(),
        IMAGE_ID => [IMAGE_ID].into_iter().chain(layout::keys_of(IMAGE_ID)).collect(),
        _ => vec![name],
    }
}

/// The columns of a dataset that `write_dir` wrote with these extra features.
pub fn default_names<'a>(extra: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let own = [PATH, LABEL, SOURCE_SIZE[0], SOURCE_SIZE[1]];
    let mut extra: Vec<_> = extra.into_iter().filter(|name| !own.contains(name)).collect();
    extra.sort_unstable();
    own.into_iter().chain(extra).map(String::from).collect()
}

/// The names of the extra features, if `write_dir` wrote the dataset.
pub fn extra_names(description: &Description) -> Option<impl Iterator<Item = &str>> {
    Some(description.options["extra"].as_object()?.keys().map(String::as_str))
}
