//! The recording format: a BigTIFF of the frames as they were analysed.
