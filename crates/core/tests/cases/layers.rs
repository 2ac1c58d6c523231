use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each top-level module, with those that its code names.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in glob::glob(&format!("{}/**/*.rs", source.display())).unwrap().flatten() {
        let module = Path::new(file.strip_prefix(&source).unwrap().iter().next().unwrap()).with_extension("");
        let named = imports.entry(module.display().to_string()).or_default();
        for path in std::fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
            let first_segments = path.strip_prefix('{').map_or(path.split(':').next(), |list| list.split('}').next());
            let words = first_segments.unwrap().split(',').map(str::trim);
            named.extend(words.map(|word| word.chars().take_while(|c| c.is_alphabetic() || *c == '_').collect()));
        }
    }
    imports
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let mut left = imports();
    assert!(left["case"].contains("society") && left["society"].contains("inbox"));
    loop {
        let is_lowest = |module: &&String| left[*module].iter().all(|it| it == *module || !left.contains_key(it));
        let Some(lowest) = left.keys().find(is_lowest).cloned() else { break };
        left.remove(&lowest);
    }
    assert!(left.is_empty(), "these are in a circle, or import one: {:?}", left.keys());
}
