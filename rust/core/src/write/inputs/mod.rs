//! What a conversion reads: the listing, with each image's label and annotations.
