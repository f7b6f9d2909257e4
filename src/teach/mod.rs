//! Teaching from marked images: a list of colours, or a model.

pub(crate) mod colors;
pub(crate) mod examples;
pub(crate) mod model;
pub(crate) mod pairs;
mod points;
