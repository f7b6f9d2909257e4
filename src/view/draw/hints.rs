//! What the page says beside a frame's counts: why to doubt them, and what to try.

use crate::count::Counted;
use crate::count::plan::ClassKind;
use crate::notice::{Notice, Spelling};
use crate::settings::{CountingSettings, Method, Threshold, is_on};

/// `own` are the settings of `class`, which is the one that is being tuned.
pub(super) fn of(counted: &Counted, class: usize, own: &CountingSettings) -> Vec<String> {
    let doubts = counted.classes.iter().flat_map(|counts| {
        let whose = if counts.name.is_empty() { "This frame" } else { &counts.name };
        counts.quality.iter().flat_map(|quality| quality.doubts()).map(move |doubt| {
            format!("{whose} looks {}: {}.", doubt.as_str(), counted.catalog.advice_on(doubt))
        })
    });
    let counts = &counted.classes[class];
    let is_empty = counts.objects.unwrap_or(counts.pixels) == 0;
    let has_own_rule = matches!(counted.catalog.classes[class].kind, ClassKind::Own { .. });
    let nothing = (is_empty && has_own_rule).then(|| {
        let has_channels = counted.program.layout.channels() > 1;
        let channel = if has_channels && own.colors.is_none() {
            " Or count in another --channel."
        } else {
            ""
        };
        format!("Nothing is counted. {}{channel}", advice_on_nothing(counts.pixels, own))
    });
    nothing
        .into_iter()
        .chain(doubts)
        .map(|hint| Notice::advice(hint).spelt(Spelling::Page))
        .collect()
}

fn advice_on_nothing(pixels: u64, own: &CountingSettings) -> &'static str {
    let has_filter = own.min_size.is_some() || own.max_size.is_some() || is_on(own.exclude_edges);
    match own.threshold {
        _ if pixels > 0 && has_filter => {
            "All objects are left out: check --min-size and --max-size."
        }
        _ if own.colors.is_some() => "Brush over some cells with --colors, or raise --tolerance.",
        _ if own.finds_spots() => "If there are spots, lower --min-confidence.",
        _ if own.model.as_ref().is_some_and(|it| it.file().is_some()) => {
            "If there are cells, check --diameter, or mark them and press “Learn”."
        }
        _ if own.model.is_some() => "If there are nuclei, give their --diameter.",
        Some(Threshold::Fixed(_)) => {
            "If there are cells, move --threshold, or try the rule “Automatic”."
        }
        _ if own.labels.is_some() || own.rule.is_some() => "If there are cells, try another rule.",
        None | Some(Threshold::Found(Method::Auto)) => {
            "“Automatic” finds nothing that stands clear of the background. If there are cells, try \
             the rule “Otsu” or --model nuclei, --top-hat for a bright background, or --invert."
        }
        Some(Threshold::Found(_)) => {
            "If there are cells, try a fixed threshold, or a smaller --open."
        }
    }
}
