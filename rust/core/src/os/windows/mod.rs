//! Windows. `unix` says what each name promises.

mod files;
mod paths;
mod process;

pub use files::*;
pub use paths::*;
pub use process::*;
