//! The files of the page.

macro_rules! embedded {
    ($($name:literal),+ $(,)?) => { [$(($name, include_str!(concat!("page/", $name)))),+] };
}

const FILES: &[(&str, &str)] = &embedded![
    "camera.js",
    "charts.js",
    "controls.css",
    "counts.js",
    "display.js",
    "dom.js",
    "downloads.js",
    "fields.js",
    "focus.js",
    "hints.js",
    "history.js",
    "icon.svg",
    "index.html",
    "inspector.js",
    "kept.js",
    "layout.css",
    "main.js",
    "marking.js",
    "picture.js",
    "plot.js",
    "refusal.js",
    "server.js",
    "stage.js",
    "status.js",
    "tools.js",
    "transport.js",
    "tuning.js",
    "warnings.js",
];

/// A file's media type and text.
pub(super) fn find(name: &str) -> Option<(&'static str, &'static str)> {
    let (_, text) = FILES.iter().find(|(own, _)| *own == name)?;
    let media_type = match name.rsplit_once('.')?.1 {
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Some((media_type, text))
}
