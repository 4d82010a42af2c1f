//! The transforms that Python can name. A struct's name is its `"kind"` in the JSON.

use serde::{Deserialize, Deserializer};

use super::seam::Transform;
use super::{batch, geometry, pixel, policy, structure};

macro_rules! register {
    ($($module:ident::$kind:ident,)*) => {
        #[derive(Deserialize)]
        #[serde(tag = "kind")]
        #[allow(clippy::upper_case_acronyms, reason = "the names are torchvision's")]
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
    batch::CutMix,
    batch::MixUp,
    geometry::CenterCrop,
    geometry::Pad,
    geometry::RandomAffine,
    geometry::RandomCrop,
    geometry::RandomHorizontalFlip,
    geometry::RandomIoUCrop,
    geometry::RandomResize,
    geometry::RandomResizedCrop,
    geometry::RandomRotation,
    geometry::RandomShortestSize,
    geometry::RandomVerticalFlip,
    geometry::RandomZoomOut,
    geometry::Resize,
    geometry::SanitizeBoundingBoxes,
    geometry::ScaleJitter,
    pixel::ColorJitter,
    pixel::GaussianBlur,
    pixel::Grayscale,
    pixel::RGB,
    pixel::RandomAdjustSharpness,
    pixel::RandomAutocontrast,
    pixel::RandomChannelPermutation,
    pixel::RandomEqualize,
    pixel::RandomErasing,
    pixel::RandomGrayscale,
    pixel::RandomInvert,
    pixel::RandomPhotometricDistort,
    pixel::RandomPosterize,
    pixel::RandomSolarize,
    policy::AutoAugment,
    policy::RandAugment,
    policy::TrivialAugmentWide,
    structure::Compose,
    structure::RandomApply,
    structure::RandomChoice,
    structure::RandomOrder,
}
