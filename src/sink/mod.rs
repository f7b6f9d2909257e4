//! Where rows go.

pub(crate) mod recording;
