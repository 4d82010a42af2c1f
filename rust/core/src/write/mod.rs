//! Writing datasets: the plan, one shard, publishing.

pub mod inputs;
