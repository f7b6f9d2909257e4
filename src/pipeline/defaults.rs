//! What the plain command finds out by itself: its rule, its channel, and whether it counts stacks.
//! All of it goes into the settings, and so into the run file.

use crate::capture::{Feed, Reduction};
use crate::count::Counter;
use crate::count::channel::{ChannelVote, announce, named_for_nuclei};
use crate::error::{Error, Result};
use crate::frame::Pool;
use crate::loader::take_channels_from_models;
use crate::notice::Notices;
use crate::settings::{BackendChoice, Channel, CountingSettings, Diameter, Settings, Volume};
use crate::source::files::{Contents, FileOptions, FileSource};
use crate::source::{Source, reads_files};

/// A frame of this many pixels has enough nuclei to decide the channel alone.
const LARGE_FRAME: usize = 1 << 22;

/// Whether the source is files that are all there already.
pub(crate) fn are_fixed_files(settings: &Settings) -> bool {
    settings.source.names.is_some() && reads_files(settings) && !settings.live.is_watched()
}

/// `earlier` are the settings of the run that is resumed, whose choices stand.
pub(crate) fn fill_in(
    settings: &mut Settings,
    earlier: Option<&Settings>,
    feed: &Feed,
) -> Result<()> {
    if earlier.is_some_and(Settings::are_of_older_run) {
        settings.record.format = earlier.and_then(|it| it.record.format);
    }
    settings.choose_default_rules();
    take_channels_from_models(settings);
    if let Some(earlier) = earlier {
        settings.source.volume = settings.source.volume.or(earlier.source.volume);
        let mut classes = settings.each_class().into_iter().zip(earlier.each_class());
        let found = classes.find(|((_, own), _)| own.counting.finds_channel());
        found
            .and_then(|(_, (_, it))| it.counting.channel)
            .inspect(|it| settings.set_found_channel(it));
        return Ok(());
    }
    let has_model = settings.each_class().iter().any(|(_, it)| it.counting.model.is_some());
    let has_files = settings.source.names.is_some() && reads_files(settings);
    if settings.are_of_a_run() || !has_model || !has_files {
        return Ok(());
    }
    let options = FileOptions::of(settings, &Notices::default());
    // Whatever is wrong with the files is said when the run opens them.
    let Ok(contents) = settings.source.paths().and_then(|it| Contents::of(&it, options)) else {
        return Ok(());
    };
    choose_stacks(settings, &contents, &feed.notices);
    if let ([channels], true) = (&contents.channel_lists[..], settings.finds_channel()) {
        let named = named_for_nuclei(channels).filter(|_| channels.len() > 1);
        let found = named.or_else(|| surest_channel(settings, &contents, feed).ok().flatten());
        if let Some(channel) = found {
            feed.notices.once(announce(&channel, channels).of_settings());
            settings.set_found_channel(&channel);
        }
    }
    if feed.is_stopped() { Err(Error::stopped()) } else { Ok(()) }
}

fn choose_stacks(settings: &mut Settings, contents: &Contents, notices: &Notices) {
    if settings.source.volume.is_some() || settings.source.project.is_some() {
        return;
    }
    if contents.has_unspaced_stacks && settings.scene.follower().is_none() {
        notices.once(
            "where a file gives no spacing for its planes, they may as well be times, so each has \
             its own row: --volume counts them as a stack",
        );
    }
    let classes = settings.each_class();
    let is_flat = |own: &CountingSettings| {
        own.connectivity.is_some_and(|it| !it.is_3d()) || own.labels.is_some()
    };
    let needs_planes = [
        ("--count-line", settings.scene.count_line.is_some()),
        ("--record", settings.output.record.is_some()),
        ("--track without a time axis", settings.scene.tracks() && contents.has_timeless_stacks),
        ("a class that is counted in 2D", classes.iter().any(|(_, it)| is_flat(&it.counting))),
    ];
    match needs_planes.iter().find(|(_, applies)| *applies) {
        _ if !contents.has_spaced_stacks => {}
        Some((why, _)) => notices.once(crate::Notice::advice(format!(
            "each plane of a z-stack has its own row, because of {why}"
        ))),
        None => {
            settings.source.volume = Some(if contents.has_other_files {
                Volume::WhereSpaced
            } else {
                Volume::ByMetadata
            });
            notices.once("each z-stack is counted as a whole: --no-volume gives its planes, and --project max its projection");
        }
    }
}

/// Tries the model on frames that lie ever further apart, until enough of them have shown something.
fn surest_channel(
    settings: &Settings,
    contents: &Contents,
    feed: &Feed,
) -> Result<Option<Channel>> {
    let classes = settings.each_class().into_iter().map(|(_, class)| class.counting);
    let own = classes.into_iter().find(CountingSettings::finds_channel).unwrap_or_default();
    let (diameter, mut trial) = (own.diameter.filter(|&it| it != Diameter::First), Settings::new());
    trial.counting =
        CountingSettings { model: own.model, diameter, invert: own.invert, ..Default::default() };
    (trial.engine.backend, trial.engine.threads) =
        (Some(BackendChoice::Cpu), settings.engine.threads);
    (trial.output.no_quality, trial.scene.roi) = (Some(true), settings.scene.roi);

    let mut options =
        FileOptions { expects_times: None, ..FileOptions::of(settings, &Notices::default()) };
    // A stack's first planes are often empty, so its projection is looked at.
    options.joins_only_spaced |= options.stacks.is_none();
    options.stacks =
        (options.stacks.is_some() || contents.has_spaced_stacks).then_some(Reduction::Maximum);
    options.read.joins_planes = options.stacks.is_some();
    let mut files = FileSource::open(&settings.source.paths()?, options)?;
    let info = files.info();
    if info.layout.is_none_or(|it| !it.is_color() && contents.channel_lists[0].len() < 2) {
        return Ok(None);
    }
    let pool = Pool::unbounded(std::sync::Arc::new(crate::frame::Heap));
    let feed = Feed { pool, stop: feed.stop.clone(), notices: Notices::default() };
    let (counter, mut vote) = (Counter::new(&trial)?, ChannelVote::default());
    for index in (0..40).map(|power| (1 << power) / 2) {
        files.seek(info.first_frame + index)?;
        let Some(capture) = files.next(&feed)?.filter(|_| !feed.is_stopped()) else { break };
        let Ok(frame) = capture.content.into_frame(&feed.pool) else { continue };
        vote.add(&counter, &frame)?;
        if vote.is_over()
            || vote.leader().is_some() && frame.layout().extent().pixels() > LARGE_FRAME
        {
            break;
        }
    }
    // Pictures may each have been given their own colours.
    let are_unlike = contents.channel_lists[0].len() < 2 && vote.is_split();
    Ok(vote.leader().filter(|_| !are_unlike).cloned())
}
