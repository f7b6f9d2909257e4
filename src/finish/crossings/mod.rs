//! Follows objects from frame to frame, and counts each once as it crosses a line.
