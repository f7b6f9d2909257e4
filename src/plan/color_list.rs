//! Reads colour lists.
