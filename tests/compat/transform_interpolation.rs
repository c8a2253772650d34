//! Compatibility with `bevy_transform_interpolation`.

use bevy_transform_interpolation::prelude::*;

use crate::support::*;

#[test]
fn matches_previous_transform_and_does_not_overshoot_with_a_backlog() {
    let mut app = create_game();
    app.add_plugins(TransformInterpolationPlugin::default())
        .insert_resource(FixedStepConfig::default().with_overload(FixedOverload::Accumulate))
        .add_systems(
            Phase::FixedUpdate,
            |mut transforms: Query<&mut Transform>| {
                transforms
                    .iter_mut()
                    .for_each(|mut transform| transform.translation.x += 10.0);
            },
        );
    app.finish();
    let third_party_entity = app.spawn((Transform::default(), TransformInterpolation));
    let phases_entity = app.spawn(PreviousTransform::default());
    for (frame_ms, expected_x) in [(35, 25.0), (2, 27.0), (500, 130.0)] {
        app.run_frames([frame_ms]);
        let interpolated_x = [third_party_entity, phases_entity]
            .map(|entity| app.get::<GlobalTransform>(entity).translation().x.round());
        assert_eq!(interpolated_x, [expected_x, expected_x]);
    }
}
