//! The overlay's only system, which applies the overlay's input and then refreshes its UI.

use bevy_camera::{Camera, NormalizedRenderTarget, RenderTarget};
use bevy_ecs::prelude::*;
use bevy_phases_core::{PhaseControl, PhaseTimings};
use bevy_time::{Time, Virtual};
use bevy_ui::prelude::*;
use bevy_window::PrimaryWindow;

use super::input::OverlayInput;
use super::panel::Panel;
use super::settings::{Action, PhaseOverlay};
use super::timeline::Timeline;
use crate::registry::{Simulated, collect_subtree};

/// The lowest relative speed that the keys set.
const MIN_SPEED: f64 = 1.0 / 16.0;
/// The highest relative speed that the keys set.
const MAX_SPEED: f64 = 16.0;

/// Applies the overlay's input, and spawns, refreshes or despawns its UI.
///
/// `ui` is `None` while the overlay is hidden. `saved_timings` contains the app's own
/// [`PhaseTimings`] while the tree overrides it. Fails if a single step fails.
pub(super) fn update_overlay(
    world: &mut World,
    mut input: Local<OverlayInput>,
    mut ui: Local<Option<(Panel, Timeline)>>,
    mut saved_timings: Local<Option<PhaseTimings>>,
) -> Result {
    let is_over_timeline = matches!(&*ui, Some((_, timeline)) if timeline.is_hovered(world));
    let actions = input.consume_input(world, is_over_timeline);
    if let Some((panel, _)) = &mut *ui {
        panel.record_frame(world);
    }
    for action in actions.key_actions {
        apply_action(world, action)?;
    }

    let settings = *world.resource::<PhaseOverlay>();
    if settings.is_shown && settings.shows_tree {
        saved_timings.get_or_insert(*world.resource());
        world.resource_mut::<PhaseTimings>().0 = true;
    } else if let Some(timings) = saved_timings.take() {
        *world.resource_mut() = timings;
    }
    // User code that clears its UI may have despawned a root. Both roots are then spawned again.
    if let Some((panel, timeline)) = &mut *ui
        && (!settings.is_shown || world.get_entity([panel.root, timeline.root]).is_err())
    {
        timeline.end_drag(world);
        _ = [panel.root, timeline.root].map(|root| world.try_despawn(root));
        *ui = None;
    }
    if !settings.is_shown {
        return Ok(());
    }

    let (panel, timeline) = ui.get_or_insert_with(|| spawn_ui(world));
    if let Ok(Some(camera)) = world.run_system_cached(find_main_camera) {
        for root in [panel.root, timeline.root] {
            if world.get(root) != Some(&UiTargetCamera(camera)) {
                world.entity_mut(root).insert(UiTargetCamera(camera));
            }
        }
    }
    let is_pressed = actions.is_timeline_pressed;
    panel.exclude_steps(world, |world| timeline.update_drag(world, is_pressed));
    panel.refresh(world);
    timeline.refresh(world);
    Ok(())
}

/// Spawns the panel and the timeline, excluded from the simulation.
fn spawn_ui(world: &mut World) -> (Panel, Timeline) {
    let (panel, timeline) = (Panel::spawn(world), Timeline::spawn(world));
    // If the app registers `Node` or `Text` for rollback, these entities have gained `Simulated`.
    world.flush();
    let subtrees = [panel.root, timeline.root].map(|root| collect_subtree(world, root));
    for entity in subtrees.concat() {
        world.entity_mut(entity).remove::<Simulated>();
    }
    (panel, timeline)
}

/// Executes the `action` of a key press. Fails if a single step fails.
fn apply_action(world: &mut World, action: Action) -> Result {
    let mut time = world.resource_mut::<Time<Virtual>>();
    let mut scale_speed = |factor: f64| {
        let speed = time.relative_speed_f64();
        let new_speed = (speed * factor).clamp(MIN_SPEED, MAX_SPEED);
        // If user code set a speed outside the range, clamping could change it in the wrong
        // direction.
        if (new_speed > speed) == (factor > 1.0) {
            time.set_relative_speed_f64(new_speed);
        }
    };
    match action {
        Action::HalveSpeed => scale_speed(0.5),
        Action::DoubleSpeed => scale_speed(2.0),
        Action::TogglePause => time.toggle(),
        Action::SingleStep => {
            time.pause();
            world.step_fixed(1)?;
        }
        Action::ToggleOverlay => world.resource_mut::<PhaseOverlay>().is_shown ^= true,
        Action::ToggleTree => world.resource_mut::<PhaseOverlay>().shows_tree ^= true,
    }
    Ok(())
}

/// Returns the primary window's active camera with the largest viewport, and among those the
/// highest order. Bevy's default UI camera ignores the viewport, so it may be a minimap's camera.
fn find_main_camera(
    cameras: Query<(Entity, &Camera, &RenderTarget)>,
    window: Single<Entity, With<PrimaryWindow>>,
) -> Option<Entity> {
    let is_primary_window = |target: &RenderTarget| match target.normalize(Some(*window)) {
        Some(NormalizedRenderTarget::Window(target)) => target.entity() == *window,
        _ => false,
    };
    let candidates = cameras.iter().filter_map(|(entity, camera, target)| {
        let viewport = camera.viewport.as_ref();
        let area = viewport.map_or(u32::MAX, |view| view.physical_size.element_product());
        (camera.is_active && is_primary_window(target)).then_some((area, camera.order, entity))
    });
    candidates.max().map(|(_, _, entity)| entity)
}
