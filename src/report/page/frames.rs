//! The sections that account for every frame.

use super::{ReportPage, clock, items, number};
use crate::report::flagged::FlaggedFrame;
use crate::report::number::{grouped, rounded, with_decimals};
use crate::report::pictures;
use crate::report::timeline::GapKind;
use crate::result::Doubt;

impl ReportPage<'_> {
    pub(super) fn flagged_frames(&mut self) {
        let (flagged, bad) = (&self.counts.flagged, self.counts.frames.bad);
        if bad > 0 {
            self.html.element("h2", "Bad frames");
            self.list_frames("bad frames", "Reason", &flagged.bad, bad);
        }
        if let Some(doubted) = flagged.all_doubted.filter(|&frames| frames > 0) {
            self.html.element("h2", "Doubted frames");
            let each = Doubt::ALL.into_iter().zip(flagged.doubts).filter(|(_, frames)| *frames > 0);
            self.html.definitions(each.map(|(doubt, frames)| (doubt.as_str(), grouped(frames))));
            self.pictures();
            self.list_frames("doubted frames", "Doubt", &flagged.doubted, doubted);
        }
    }

    fn pictures(&mut self) {
        let worst = &self.counts.flagged.worst;
        let pictures = match pictures::draw(self.beside.run.as_ref(), worst) {
            Ok(pictures) => pictures,
            Err(why) => {
                return self
                    .html
                    .element("p class=aside", &format!("No pictures are shown: {why}"));
            }
        };
        self.html.markup("<div class=pictures>");
        for (own, png) in worst.iter().zip(pictures) {
            let FlaggedFrame { frame, source, reason } = &own.listed;
            let (title, objects) =
                (format!("Frame {frame}: {reason}"), grouped(own.objects.unwrap_or(0)));
            match png {
                Some(png) => self.html.picture(&png, &title, &format!("{objects} counted in {source}")),
                None => self.html.element("p class=aside", &format!("Frame {frame} is not shown, since {source} is gone or no longer gives the log's counts.")),
            }
        }
        self.html.markup("</div>\n");
    }

    fn list_frames(&mut self, what: &str, reason: &str, listed: &[FlaggedFrame], all: u64) {
        let row = |it: &FlaggedFrame| {
            vec![format!("Frame {}", it.frame), it.source.clone(), it.reason.clone()]
        };
        self.long_table(what, &["", "Source", reason], 2, listed.iter().map(row).collect());
        if all > listed.len() as u64 {
            let more = format!("The log has {} more {what}.", grouped(all - listed.len() as u64));
            self.html.element("p class=aside", &more);
        }
    }

    pub(super) fn frames(&mut self) {
        let (counts, summary) = (self.counts, &self.beside.summary);
        self.html.element("h2", "Frames");
        let all = counts.frames.total + counts.missing;
        let gaps = self.gap_totals().filter(|&(gap, frames)| gap != GapKind::Missing || frames > 0);
        let kinds =
            [("ok", counts.frames.ok)].into_iter().chain(gaps.map(|(gap, n)| (gap.name(), n)));
        let rows = kinds.chain([("total", all)]).map(|(name, frames)| {
            // Rounding must not hide one frame in a million.
            let share = match 100.0 * frames as f64 / all.max(1) as f64 {
                99.99.. if frames < all => "> 99.99".into(),
                share => rounded(share),
            };
            vec![name.to_owned(), grouped(frames), format!("{share}%")]
        });
        self.html.table(&["Status", "Frames", "Share"], 0, rows);

        let gaps = counts.gaps.iter().map(|gap| {
            let [first, last, frames] =
                [gap.first, gap.last, gap.last - gap.first + 1].map(grouped);
            vec![gap.kind.name().to_owned(), first, last, frames, gap.source.clone()]
        });
        self.long_table(
            "gaps",
            &["Gap", "From frame", "To frame", "Frames", "Source"],
            1,
            gaps.collect(),
        );
        if counts.unlisted_gaps > 0 {
            let more = format!("The log has {} more gaps.", grouped(counts.unlisted_gaps));
            self.html.element("p class=aside", &more);
        }
        let outages = items(&summary["outages"]).map(|outage| {
            let text = |key: &str| outage[key].as_str().unwrap_or_default().to_owned();
            vec![
                clock(&text("began")),
                number(&outage["frame"]),
                outage["duration_s"].as_f64().map(|it| with_decimals(it, 3)).unwrap_or_default(),
                text("cause"),
            ]
        });
        self.long_table(
            "outages",
            &["Camera away from", "Frame", "Seconds", "Cause"],
            1,
            outages.collect(),
        );

        let events = &summary["events"];
        let totals = [
            ("Frames recorded", &summary["recorded"]),
            ("Events fired", &events["fired"]),
            ("Events held off", &events["held_off"]),
            ("Signals sent", &events["signals"]["sent"]),
            ("Signals not sent", &events["signals"]["unsent"]),
            ("Clips written", &events["clips"]["written"]),
        ];
        self.html.definitions(
            totals.iter().filter_map(|(name, it)| Some((*name, grouped(it.as_u64()?)))),
        );
    }
}
