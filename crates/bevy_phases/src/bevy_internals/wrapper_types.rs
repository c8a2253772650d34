//! Recognizes Bevy's generic state, message and clock resources by their type paths, because their type
//! parameter is not known at run time.

/// The kind of resource that a type path names, with the path of its type parameter.
#[derive(Debug, PartialEq)]
pub(crate) enum WrapperType<'a> {
    /// `State<S>`, `NextState<S>` or `PreviousState<S>`.
    State(&'a str),
    /// `Messages<M>`.
    Messages(&'a str),
    /// `Time<T>`.
    Clock(&'a str),
}

/// Classifies `type_path`, or returns `None` for any other type.
pub(crate) fn parse_wrapper_type(type_path: &str) -> Option<WrapperType<'_>> {
    let (outer, inner) = type_path.strip_suffix('>')?.split_once('<')?;
    match outer {
        "bevy_time::time::Time" => Some(WrapperType::Clock(inner)),
        _ if outer.starts_with("bevy_state::state::") => Some(WrapperType::State(inner)),
        _ if outer.starts_with("bevy_ecs::message::") => Some(WrapperType::Messages(inner)),
        _ => None,
    }
}

#[test]
fn states_and_messages_are_defined_in_the_expected_modules() {
    use core::any::type_name;

    #[derive(
        bevy_state::prelude::States, bevy_ecs::prelude::Message, Clone, Debug, PartialEq, Eq, Hash,
    )]
    struct Inner;

    let state = parse_wrapper_type(type_name::<bevy_state::state::NextState<Inner>>());
    assert_eq!(state, Some(WrapperType::State(type_name::<Inner>())));
    let messages = parse_wrapper_type(type_name::<bevy_ecs::message::Messages<Inner>>());
    assert_eq!(messages, Some(WrapperType::Messages(type_name::<Inner>())));
}
