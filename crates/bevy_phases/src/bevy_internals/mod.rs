//! The code that depends on Bevy's implementation details rather than on its documented API.
//!
//! Each file isolates one assumption, and has a test that fails if a Bevy upgrade invalidates it.
//!
//! | File | Assumption |
//! |---|---|
//! | `crate_names` | A type path starts with the name of the crate that defines the type |
//! | `message_removal` | The private fields of `Messages` are accessible through reflection |
//! | `propagation_order` | Three known systems propagate transforms |
//! | `state_transitions` | The access of the `StateTransition` systems identifies each state type |
//! | `table_rows` | Removing an entity from a table moves the last row into the gap |
//! | `touch_injection` | Bevy's touch system needs only `Touches` and its messages |
//! | `wrapper_types` | State and message resources are defined in known modules |

mod crate_names;
#[cfg(feature = "overlay")]
mod message_removal;
mod propagation_order;
mod resources;
mod state_transitions;
mod table_rows;
mod touch_injection;
mod wrapper_types;

pub(crate) use crate_names::is_ignored_engine_type;
#[cfg(any(feature = "overlay", feature = "serialize"))]
pub(crate) use crate_names::{is_engine_system, strip_phase_suffix};
#[cfg(feature = "overlay")]
pub(crate) use message_removal::remove_messages;
pub(crate) use propagation_order::{PropagationOrderPass, propagates_transforms};
pub(crate) use resources::is_resource;
pub(crate) use state_transitions::{StateTypes, collect_state_types, create_previous_state};
pub(crate) use table_rows::swap_with_last_row;
pub(crate) use touch_injection::TouchInjector;
pub(crate) use wrapper_types::{WrapperType, parse_wrapper_type};
