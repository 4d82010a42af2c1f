//! TensorBoard event files: plain TFRecords of `Event` messages.

mod encode;
mod graph;
mod histogram;
mod message;
mod profile;
mod read;
mod run;
mod summary;
mod tensor;
mod writer;

pub use encode::{Data, EventContent, Message, SummaryValue};
pub use graph::{Attribute, Graph, Node};
pub use histogram::{Bucket, histogram};
pub use profile::{chrome_trace, run_metadata};
pub use read::{Damage, read_run};
pub use run::{Run, Series, Tag, Wanted};
pub use summary::Text;
pub use writer::{EventWriter, WriterOptions};
