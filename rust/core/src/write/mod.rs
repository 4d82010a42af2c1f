//! Writing datasets: the plan, one shard, publishing.

mod append;
mod conversion;
mod destination;
mod groups;
pub mod inputs;
mod plan;
mod receipt;
mod repair;
mod report;
mod shards;
mod sources;
mod summary;
mod task;
mod together;
mod worker;
mod writer;

pub use conversion::Conversion;
pub use destination::{Destination, IfExists, names_one_file, part_name};
pub use plan::Options;
pub use receipt::Tally;
pub use repair::repair;
pub use report::Report;
pub use task::Task;
pub use writer::Writer;
