//! Checks the module layers that the architecture page documents, and the links of the manual.

use std::fs;
use std::path::Path;

/// Asserts that each top-level module under `source` imports only earlier modules in `layers`.
fn assert_layered(source: &str, layers: &str) {
    let find_layer = |module: &str| layers.split_whitespace().position(|name| name == module);
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let mut paths = vec![source.clone()];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            let entries = fs::read_dir(path).unwrap();
            paths.extend(entries.map(|entry| entry.unwrap().path()));
            continue;
        }
        let top_level = path.strip_prefix(&source).unwrap().iter().next().unwrap();
        let module = top_level.to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "guide"].contains(&module) {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim().starts_with("//"));
        for import in code.flat_map(|line| line.split("crate::").skip(1)) {
            let mut names = import.split(|c: char| !c.is_alphanumeric() && c != '_');
            let layer = find_layer(names.next().unwrap());
            let is_allowed = layer.is_some() && layer <= find_layer(module);
            assert!(is_allowed, "{} imports `crate::{import}`", path.display());
        }
    }
}

#[test]
fn modules_import_only_lower_layers_by_their_defining_paths() {
    assert_layered(
        "crates/bevy_phases_core/src",
        "error unwind bevy_internals phase clock system scheduler message runner snapshot ext",
    );
    assert_layered(
        "crates/bevy_phases/src",
        "bevy_internals schedule state registry checksum checkpoint input transform interpolation
         gameplay replay determinism dev_tools plugin extension",
    );
}

#[test]
fn the_guide_module_has_every_page_and_link_of_the_manual() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let guide = root.join("crates/bevy_phases/src/guide");
    let [pages, links] = ["mod.rs", "links.md"].map(|name| fs::read_to_string(guide.join(name)));
    let (pages, links) = (pages.unwrap(), links.unwrap());
    for file in fs::read_dir(root.join("docs")).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        if !name.ends_with(".md") {
            continue;
        }
        let text = fs::read_to_string(file.path()).unwrap();
        assert!(pages.contains(&name), "{name} is not a page");
        for target in text.split("](").skip(1) {
            let is_allowed = target.starts_with(['#', 'h']);
            assert!(is_allowed, "{name} needs a reference-style link");
        }
        for (label, _) in text.lines().filter_map(|line| line.split_once("]: ")) {
            let is_defined = links.contains(&format!("{label}]: "));
            assert!(is_defined, "{label}] is not defined");
        }
    }
}
