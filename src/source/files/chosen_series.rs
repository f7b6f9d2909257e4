//! `--series`: gives only the frames of some of a file's series.

use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};
use crate::formats::{Dataset, FrameLabel, FrameSequence, Lookup, Metadata, Sequential};
use crate::location::SeriesLabel;
use crate::notice::Notices;
use crate::settings::SeriesChoice;

pub(super) struct ChosenSeries {
    all: Box<dyn Dataset>,
    /// Its `labels` are those of the chosen series.
    metadata: Metadata,
    next_index: u64,
}

impl ChosenSeries {
    pub fn open(
        all: Box<dyn Dataset>,
        choice: &SeriesChoice,
        notices: &Notices,
    ) -> Box<dyn Dataset> {
        let (mut metadata, series) = (all.metadata().clone(), all.metadata().labelled_series());
        let is_chosen = |(number, label): &(u64, SeriesLabel)| {
            choice.0.iter().any(|item| label.is_chosen_by(item, *number))
        };
        if series.iter().all(is_chosen) {
            return all;
        }
        metadata.has_more_series = metadata.is_hyperstack();
        let sizes = metadata.series.iter().zip(&series).filter(|(_, it)| is_chosen(it));
        metadata.series = sizes.map(|(size, _)| *size).collect();
        metadata.labels = series.into_iter().filter(is_chosen).collect();
        if metadata.labels.is_empty() {
            notices.once("files that have none of the series of --series give no rows");
        }
        Sequential::dataset(Self { all, metadata, next_index: 0 })
    }
}

impl FrameSequence for ChosenSeries {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        let chosen = &self.metadata.labels;
        while !chosen.is_empty()
            && let Lookup::Found(capture) = self.all.frame(self.next_index, feed)?
        {
            self.next_index = self.next_index.saturating_add(capture.count());
            // A row that has no place tells of damage to the whole file.
            if capture.origin.place.is_none_or(|place| chosen.contains_key(&place.series)) {
                return Ok(Some(capture));
            }
            if feed.is_stopped() {
                return Err(Error::stopped());
            }
        }
        Ok(None)
    }

    fn rewind(&mut self) -> Result<()> {
        self.next_index = 0;
        Ok(())
    }
}

/// The items of `--series` that none of the files so far has had.
pub(super) struct Unmatched<'a> {
    items: Vec<&'a str>,
    /// What the first file has instead.
    example: Option<String>,
}

impl<'a> Unmatched<'a> {
    pub fn new(choice: &'a SeriesChoice) -> Self {
        Self { items: choice.0.iter().map(String::as_str).collect(), example: None }
    }

    /// Takes in one more file, and says whether all items have been found now.
    pub fn is_settled_by(&mut self, metadata: &Metadata, name: &FrameLabel) -> bool {
        for (number, label) in metadata.labelled_series() {
            self.items.retain(|item| !label.is_chosen_by(item, number));
        }
        self.example
            .get_or_insert_with(|| format!("{name} has the series {}", series_list(metadata)));
        self.items.is_empty()
    }

    pub fn check(self) -> Result<()> {
        match self.items.first().zip(self.example) {
            Some((item, example)) => {
                Err(Error::settings(format!("--series: there is no series {item}; {example}")))
            }
            None => Ok(()),
        }
    }
}

/// Series as `--series` takes them: `0 (left, B03), 1 (right, B03)`.
pub(super) fn series_list(metadata: &Metadata) -> String {
    const SHOWN: usize = 24;
    let one = |(number, label): &(u64, SeriesLabel)| match Vec::from_iter(
        label.name.iter().chain(&label.well).map(|it| &**it),
    )
    .join(", ")
    {
        names if names.is_empty() => number.to_string(),
        names => format!("{number} ({names})"),
    };
    let series = metadata.labelled_series();
    let list = Vec::from_iter(series.iter().take(SHOWN).map(one)).join(", ");
    match series.len().saturating_sub(SHOWN) {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}
