//! Chooses the columns of a new run's logs.

use crate::count::plan::Plan;
use crate::error::Result;
use crate::frame::Calibration;
use crate::log::{RunShape, Schemas};
use crate::notice::Notices;
use crate::pipeline::Caller;
use crate::settings::Settings;
use crate::source::SourceInfo;

/// Refuses a field of `--name-pattern` that has a column's name, or
/// renames it if it comes from a run file of a release that allowed that.
pub(super) fn choose(
    settings: &mut Settings,
    source: &mut SourceInfo,
    plan: &Plan,
    caller: &Caller,
    notices: &Notices,
) -> Result<Schemas> {
    let (first, later) = (plan.scale(source.layout.as_ref()), source.later_calibration);
    let scale = Calibration {
        pixel_size: first.pixel_size.or(later.pixel_size),
        plane_spacing: first.plane_spacing.or(later.plane_spacing),
    };
    loop {
        let shape = RunShape { settings, source, catalog: plan.catalog(), scale };
        let schemas = Schemas::new(&shape);
        let has_objects = caller.wants_objects || settings.output.objects_csv.is_some();
        let Some(name) = schemas.clash(&shape, has_objects).map(str::to_owned) else {
            return Ok(schemas);
        };
        let field = source.fields.iter().position(|field| *field == name);
        let Some(at) = field.filter(|_| settings.are_of_older_run()) else {
            return Schemas::refuse(&name, source);
        };
        let renamed = format!("field_{name}");
        notices.say(format!(
            "the field `{name}` is logged as `{renamed}`, since a log has such a column"
        ));
        let pattern = &mut settings.source.name_pattern;
        *pattern = pattern.as_ref().and_then(|it| it.with_field_renamed(&name, &renamed));
        source.fields[at] = renamed;
    }
}
