//! Decoding, orienting, resizing and encoding images.
