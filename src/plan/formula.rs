//! `--rule`: an expression, evaluated once for every possible pixel.
