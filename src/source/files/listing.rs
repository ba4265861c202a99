//! From the paths, folders and patterns that users give to the files that they mean.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use super::position::Inode;
use crate::{Error, Result};

const STANDARD_INPUT: &str = "-";

pub(super) struct Listed {
    /// As the user spelled it.
    pub(super) path: PathBuf,
    /// Its name in checkpoints. A pipe has none, as it cannot be read again.
    pub(super) partition: Option<String>,
    pub(super) size: u64,
    pub(super) inode: Option<Inode>,
}

impl Listed {
    fn pipe(path: &Path) -> Self {
        Self { path: path.into(), partition: None, size: 0, inode: None }
    }

    pub(super) fn open(&self) -> io::Result<File> {
        if self.path == Path::new(STANDARD_INPUT) {
            io::stdin().as_fd().try_clone_to_owned().map(File::from)
        } else {
            File::open(&self.path)
        }
    }
}

/// The files in the order given, those of a folder or a pattern by name, and none twice.
pub(super) fn list(paths: &[String], is_output: &dyn Fn(&Path) -> bool) -> Result<Vec<Listed>> {
    let mut listing = Listing { files: Vec::new(), visited: HashSet::new(), is_output };
    for given in paths {
        let path = Path::new(given);
        if given == STANDARD_INPUT {
            listing.files.push(Listed::pipe(path));
            continue;
        }
        if path.exists() || !given.contains(['*', '?', '[']) {
            listing.add(path)?;
            continue;
        }
        let skip_hidden = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let matches = glob::glob_with(given, skip_hidden)
            .map_err(|cause| Error::usage(format!("the pattern {given:?}: {cause}")))?;
        let matches = matches.collect::<Result<Vec<_>, _>>().map_err(Error::input)?;
        if matches.is_empty() {
            return Err(Error::input(format!("no file matches {given:?}")));
        }
        matches.iter().try_for_each(|path| listing.add(path))?;
    }
    let pipes = listing.files.iter().filter(|file| file.partition.is_none()).count();
    match listing.files.len() {
        _ if paths.is_empty() => Err(Error::usage("no file was given")),
        // A batch that meets another run is read again, which a pipe cannot be.
        all if 0 < pipes && pipes < all => {
            Err(Error::usage("a pipe, such as standard input, cannot be loaded together with files"))
        }
        _ => Ok(listing.files),
    }
}

struct Listing<'a> {
    files: Vec<Listed>,
    visited: HashSet<PathBuf>,
    is_output: &'a dyn Fn(&Path) -> bool,
}

impl Listing<'_> {
    fn add(&mut self, path: &Path) -> Result<()> {
        let unreadable = |cause| Error::input(format!("cannot read {}: {cause}", path.display()));
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() && !metadata.is_dir() {
            self.files.push(Listed::pipe(path));
            return Ok(());
        }
        let real = fs::canonicalize(path).map_err(unreadable)?;
        if (self.is_output)(&real) || !self.visited.insert(real.clone()) {
            return Ok(());
        }
        if metadata.is_file() {
            self.files.push(Listed {
                path: path.into(),
                partition: Some(real.display().to_string()),
                size: metadata.len(),
                inode: Inode::of(&metadata),
            });
            return Ok(());
        }
        let names = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = names.map_err(unreadable)?;
        names.sort_unstable();
        // Hadoop's tools pass over these too: they are markers, checksums and unfinished files.
        names.retain(|name| !matches!(name.as_encoded_bytes(), [b'.' | b'_', ..]));
        names.iter().try_for_each(|name| self.add(&path.join(name)))
    }
}
