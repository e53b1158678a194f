//! The words that every other module shares. Nothing here holds state.

mod as_json;
mod commit;
mod event;
mod id;
mod invalid;
mod results;
mod rule;
mod settings;
mod slot;
mod summary;
mod time;

pub(crate) use as_json::*;
pub use commit::*;
pub use event::*;
pub use id::*;
pub use invalid::*;
pub use results::*;
pub use rule::*;
pub use settings::*;
pub(crate) use slot::*;
pub use summary::*;
pub use time::*;
