//! Records decoded into columns: feature specifications and batches of samples.
