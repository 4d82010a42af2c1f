//! The few protobuf messages that fastrec needs, read without copying.

mod decode;
mod encode;
mod tensor;
pub mod wire;

pub use decode::{Example, Feature, Kind, Scalar, for_each_feature};
pub use encode::{
    Values, encode_example, encode_feature, encode_sequence_example, reencode_example,
};
pub use tensor::Tensor;
pub use wire::Malformed;
