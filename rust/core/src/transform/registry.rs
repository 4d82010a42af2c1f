//! The transforms that Python can name. A struct's name is its `"kind"` in the JSON.

use serde::{Deserialize, Deserializer};

use super::geometry;
use super::seam::Transform;

macro_rules! register {
    ($($module:ident::$kind:ident,)*) => {
        #[derive(Deserialize)]
        #[serde(tag = "kind")]
        enum Named {
            $($kind($module::$kind),)*
        }

        impl<'de> Deserialize<'de> for Box<dyn Transform> {
            fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
                Ok(match Named::deserialize(json)? {
                    $(Named::$kind(transform) => Box::new(transform),)*
                })
            }
        }
    };
}

register! {
    geometry::CenterCrop,
    geometry::RandomCrop,
    geometry::RandomHorizontalFlip,
    geometry::RandomResizedCrop,
    geometry::Resize,
}
