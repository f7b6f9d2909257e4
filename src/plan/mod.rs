//! Settings, checked and compiled into steps.

mod color_list;
