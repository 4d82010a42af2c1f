//! The transforms that Python can name. A struct's name is its `"kind"` in the JSON.

use serde::{Deserialize, Deserializer};

use super::seam::Transform;
use super::{batch, geometry, pixel, policy, structure};

macro_rules! register {
    ($($kind:ident in $($module:ident)::+,)*) => {
        #[derive(Deserialize)]
        #[serde(tag = "kind")]
        #[allow(clippy::upper_case_acronyms, reason = "the names are torchvision's")]
        enum Named {
            $($kind($($module::)+$kind),)*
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
    CutMix in batch::cut_mix,
    MixUp in batch::mix_up,
    CenterCrop in geometry::crop,
    CropOrPad in geometry::crop_or_pad,
    MaxSize in geometry::fitting,
    OpenCvAffine in geometry::opencv_affine,
    Pad in geometry::padding,
    RandomAffine in geometry::random_affine,
    RandomCrop in geometry::crop,
    RandomHorizontalFlip in geometry::flip,
    RandomIoUCrop in geometry::iou_crop,
    RandomResize in geometry::random_resize,
    RandomResizedCrop in geometry::resized_crop,
    RandomRotation in geometry::rotation,
    RandomShortestSize in geometry::random_resize,
    RandomSizedCrop in geometry::crop_or_pad,
    RandomVerticalFlip in geometry::flip,
    RandomZoomOut in geometry::zoom_out,
    Reorient in geometry::flip,
    Resize in geometry::resize,
    ResizeKeepRatio in geometry::fitting,
    SanitizeBoundingBoxes in geometry::sanitize,
    ScaleJitter in geometry::random_resize,
    BoxBlur in pixel::gaussian_blur,
    BrightnessContrast in pixel::color_jitter,
    CoarseDropout in pixel::dropout,
    ColorJitter in pixel::color_jitter,
    GaussianBlur in pixel::gaussian_blur,
    Grayscale in pixel::grayscale,
    RGB in pixel::grayscale,
    RandomAdjustSharpness in pixel::random_op,
    RandomAutocontrast in pixel::random_op,
    RandomChannelPermutation in pixel::photometric_distort,
    RandomEqualize in pixel::random_op,
    RandomErasing in pixel::random_erasing,
    RandomGrayscale in pixel::random_op,
    RandomInvert in pixel::random_op,
    RandomPhotometricDistort in pixel::photometric_distort,
    RandomPosterize in pixel::random_op,
    RandomSolarize in pixel::random_op,
    AutoAugment in policy::auto_augment,
    RandAugment in policy::rand_augment,
    TimmOperation in policy::timm,
    TrivialAugmentWide in policy::trivial_augment,
    Compose in structure,
    RandomApply in structure,
    RandomChoice in structure,
    RandomDraws in structure,
    RandomOrder in structure,
}
