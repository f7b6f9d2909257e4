//! The expression language of `--rule` and `where`.
