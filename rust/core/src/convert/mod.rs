//! Writing datasets: the plan, one shard, publishing.

mod append;
mod contents;
mod conversion;
mod converter;
mod copies;
mod fit;
mod groups;
mod known;
mod objects;
mod options;
mod plan;
mod provenance;
mod receipt;
mod repair;
mod report;
mod shards;
mod storing;
mod summary;
mod survey;
mod task;
mod worker;
mod written;

pub use conversion::Conversion;
pub use copies::{Copies, copies_in};
pub use fit::source_matrix;
pub use options::Fit;
pub use plan::Options;
pub use receipt::Tally;
pub use repair::repair;
pub use report::Report;
pub use survey::masks_are_binary;
pub use task::Task;
pub use written::Written;
