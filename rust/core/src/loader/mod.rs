//! Training batches: their order, transforms and prefetching.
