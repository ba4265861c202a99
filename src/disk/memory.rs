//! A file system in memory.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::{Disk, DiskFile, LockFile, Mapping};

/// A disk that lasts as long as the value does. It lets `:memory:` be the same store as a folder.
#[derive(Default)]
pub struct MemoryDisk {
    /// `None` is a folder.
    names: Mutex<BTreeMap<PathBuf, Option<MemoryFile>>>,
}

impl MemoryDisk {
    fn file(&self, path: &Path) -> io::Result<MemoryFile> {
        self.names.lock().get(path).cloned().flatten().ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn add(&self, path: &Path, file: Option<MemoryFile>) -> io::Result<()> {
        let mut names = self.names.lock();
        if names.contains_key(path) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        names.insert(path.to_owned(), file);
        Ok(())
    }

    /// Takes `path` and all below it out of `names`.
    fn take_tree<T>(names: &mut BTreeMap<PathBuf, T>, path: &Path) -> io::Result<Vec<(PathBuf, T)>> {
        let tree: Vec<_> = names.extract_if(.., |name, _| name.starts_with(path)).collect();
        if tree.is_empty() { Err(ErrorKind::NotFound.into()) } else { Ok(tree) }
    }
}

impl Disk for MemoryDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let file = MemoryFile::default();
        self.add(path, Some(file.clone()))?;
        Ok(Box::new(file))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(self.file(path)?))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.file(path)?.content.lock().to_vec())
    }

    fn map(&self, path: &Path) -> io::Result<Box<dyn Mapping>> {
        let file = self.file(path)?;
        let mut content = file.content.lock();
        if let Some(unshared) = Arc::get_mut(&mut content) {
            unshared.shrink_to_fit();
        }
        Ok(Box::new(content.clone()))
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        Ok(path.parent().is_none() || self.names.lock().contains_key(path))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.add(path, None)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let names = self.names.lock();
        let children = names.keys().filter(|name| name.parent() == Some(path));
        Ok(children.filter_map(|name| Some(name.file_name()?.to_string_lossy().into_owned())).collect())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut names = self.names.lock();
        for (name, file) in Self::take_tree(&mut names, from)? {
            let below = name.components().skip(from.components().count());
            names.insert(to.components().chain(below).collect(), file);
        }
        Ok(())
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.add(to, Some(self.file(from)?))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        Self::take_tree(&mut self.names.lock(), path).map(drop)
    }

    fn sync_folder(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    fn open_lock(&self, path: &Path) -> io::Result<Arc<dyn LockFile>> {
        self.names.lock().entry(path.to_owned()).or_insert_with(|| Some(MemoryFile::default()));
        Ok(self.file(path)?.is_locked)
    }
}

impl LockFile for AtomicBool {
    fn try_lock(&self) -> io::Result<bool> {
        Ok(!self.swap(true, Ordering::Acquire))
    }

    fn unlock(&self) {
        self.store(false, Ordering::Release);
    }
}

#[derive(Clone, Default)]
struct MemoryFile {
    content: Arc<Mutex<Arc<Vec<u8>>>>,
    is_locked: Arc<AtomicBool>,
}

impl DiskFile for MemoryFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.content.lock().len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(&mut self.content.lock().get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut content = self.content.lock();
        let mut cursor = io::Cursor::new(Arc::make_mut(&mut content));
        cursor.set_position(offset);
        io::Write::write_all(&mut cursor, bytes)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Mapping for Arc<Vec<u8>> {
    fn bytes(&self) -> &[u8] {
        self
    }
}
