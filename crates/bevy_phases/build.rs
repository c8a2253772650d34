//! Tells the `guide` module where the manual is.
//!
//! `docs` is a symbolic link to the repository's manual, and a real directory in the published
//! package. In a clone without symbolic links, the default on Windows, it is a text file.

fn main() {
    let is_directory = std::path::Path::new("docs").is_dir();
    let path = if is_directory { "docs" } else { "../../docs" };
    println!("cargo::rustc-env=MANUAL_DIRECTORY={path}");
    println!("cargo::rerun-if-changed=build.rs");
}
