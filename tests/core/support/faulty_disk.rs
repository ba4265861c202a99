//! A disk in memory that fails at a chosen operation, and forgets at a power cut whatever was not synced.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use oncewrite::disk::{Disk, DiskFile, LockFile, Mapping};
use parking_lot::{Mutex, MutexGuard};

#[derive(Clone, Default)]
pub(crate) struct FaultyDisk(Arc<Mutex<State>>);

pub(crate) enum Fault {
    /// This operation and all later ones fail, as for a process that is gone. A write is torn.
    Death,
    /// Only this operation fails.
    Error,
    /// From this operation on, nothing new fits.
    Full,
    /// The operation goes on after this has run, as in a process that was frozen meanwhile.
    Freeze(Box<dyn FnOnce() + Send>),
}

#[derive(Default)]
struct State {
    /// The root folder is node 0.
    nodes: BTreeMap<usize, Node>,
    /// Changes to folders that are not durable yet, oldest first. Each is atomic.
    unsynced: Vec<Vec<Edit>>,
    armed: Option<(usize, Fault)>,
    is_dead: bool,
    is_full: bool,
}

#[derive(Default)]
struct Node {
    names: BTreeMap<String, usize>,
    synced_names: BTreeMap<String, usize>,
    is_file: bool,
    content: Vec<u8>,
    synced_content: Vec<u8>,
    is_locked: bool,
}

#[derive(Clone)]
struct Edit {
    place: (usize, String),
    node: Option<usize>,
}

impl FaultyDisk {
    /// Arranges for `fault` to come after this many more operations.
    pub(crate) fn arm(&self, operations: usize, fault: Fault) {
        self.0.lock().armed = Some((operations, fault));
    }

    /// Makes the disk work again, and returns whether the fault had come.
    pub(crate) fn mend(&self) -> bool {
        let mut state = self.0.lock();
        (state.is_dead, state.is_full) = (false, false);
        state.armed.take().is_none()
    }

    /// Keeps a random part of what was not synced, sector by sector and name by name.
    pub(crate) fn cut_power(&self, random: &mut fastrand::Rng) {
        let (mut state, luck) = (self.0.lock(), random.f32() * 2.0 - 0.5);
        state.make_durable(|_| random.f32() < luck);
        state.unsynced.clear();
        for node in state.nodes.values_mut() {
            node.names = node.synced_names.clone();
            node.content.truncate(random.usize(node.synced_content.len()..=node.content.len()));
            let mut before = node.synced_content.clone();
            before.resize(node.content.len(), 0);
            for (sector, before) in node.content.chunks_mut(512).zip(before.chunks(512)) {
                if random.f32() >= luck {
                    sector.copy_from_slice(before);
                }
            }
            node.synced_content = node.content.clone();
        }
    }

    pub(crate) fn is_locked(&self, path: &Path) -> bool {
        let mut state = self.0.lock();
        state.find(path).is_ok_and(|node| state.node(node).is_locked)
    }

    /// Copies all that is below `path` to a real folder.
    pub(crate) fn export(&self, path: &Path, to: &Path) {
        match self.list(path) {
            Ok(names) => {
                std::fs::create_dir_all(to).unwrap();
                names.iter().for_each(|name| self.export(&path.join(name), &to.join(name)));
            }
            Err(_) => self.read(path).into_iter().for_each(|content| std::fs::write(to, content).unwrap()),
        }
    }

    /// Counts an operation, and fails it if its time has come. `tear` does the part of it that comes before a failure.
    fn begin(&self, takes_space: bool, tear: impl FnOnce(&mut State)) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        let due = state.armed.take_if(|(left, _)| std::mem::replace(left, left.saturating_sub(1)) == 0);
        match due.map(|(_, fault)| fault) {
            None => {}
            Some(Fault::Full) => state.is_full = true,
            Some(Fault::Freeze(meanwhile)) => MutexGuard::unlocked(&mut state, meanwhile),
            Some(fault) => {
                state.is_dead = matches!(fault, Fault::Death);
                tear(&mut state);
                return Err(io::Error::other("injected fault"));
            }
        }
        match *state {
            State { is_dead: true, .. } => Err(io::Error::other("injected fault")),
            State { is_full: true, .. } if takes_space => Err(ErrorKind::StorageFull.into()),
            _ => Ok(state),
        }
    }

    fn look(&self) -> io::Result<MutexGuard<'_, State>> {
        self.begin(false, |_| {})
    }
}

impl State {
    fn node(&mut self, node: usize) -> &mut Node {
        self.nodes.entry(node).or_default()
    }

    fn find(&mut self, path: &Path) -> io::Result<usize> {
        let mut names = path.iter().skip(1).map(|name| name.to_str().unwrap());
        names.try_fold(0, |folder, name| self.node(folder).names.get(name).copied().ok_or(ErrorKind::NotFound.into()))
    }

    fn edit(&mut self, changes: &[(&Path, Option<usize>)]) -> io::Result<()> {
        let mut edits = Vec::new();
        for &(path, node) in changes {
            edits.push(Edit {
                place: (self.find(path.parent().unwrap())?, path.file_name().unwrap().to_str().unwrap().into()),
                node,
            });
        }
        edits.iter().for_each(|edit| edit.apply(&mut self.node(edit.place.0).names));
        self.unsynced.push(edits);
        Ok(())
    }

    fn add(&mut self, path: &Path, node: Node) -> io::Result<usize> {
        if self.find(path).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let number = self.nodes.len() + 1;
        self.nodes.insert(number, node);
        self.edit(&[(path, Some(number))]).map(|()| number)
    }

    /// Makes the chosen changes durable, and with them every earlier change to one of their names.
    fn make_durable(&mut self, mut is_chosen: impl FnMut(&[Edit]) -> bool) {
        let (mut chosen, mut others) = (Vec::<Vec<Edit>>::new(), Vec::new());
        for change in std::mem::take(&mut self.unsynced).into_iter().rev() {
            let is_needed = chosen.iter().flatten().any(|later| change.iter().any(|edit| edit.place == later.place));
            if is_needed || is_chosen(&change) { &mut chosen } else { &mut others }.push(change);
        }
        self.unsynced = others.into_iter().rev().collect();
        chosen.iter().rev().flatten().for_each(|edit| edit.apply(&mut self.node(edit.place.0).synced_names));
    }

    fn write(&mut self, node: usize, offset: u64, bytes: &[u8]) {
        let mut cursor = io::Cursor::new(&mut self.node(node).content);
        cursor.set_position(offset);
        io::Write::write_all(&mut cursor, bytes).unwrap();
    }
}

impl Edit {
    fn apply(&self, names: &mut BTreeMap<String, usize>) {
        names.remove(&self.place.1);
        names.extend(self.node.map(|node| (self.place.1.clone(), node)));
    }
}

fn file() -> Node {
    Node { is_file: true, ..Node::default() }
}

impl Disk for FaultyDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(Handle(self.clone(), self.begin(true, |_| {})?.add(path, file())?)))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(Handle(self.clone(), self.look()?.find(path)?)))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut state = self.look()?;
        state.find(path).map(|node| state.node(node).content.clone())
    }

    fn map(&self, path: &Path) -> io::Result<Box<dyn Mapping>> {
        Ok(Box::new(Arc::new(self.read(path)?)))
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        Ok(self.look()?.find(path).is_ok())
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.begin(true, |_| {})?.add(path, Node::default()).map(drop)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let mut state = self.look()?;
        let node = state.find(path).map(|node| state.node(node))?;
        if node.is_file { Err(ErrorKind::NotADirectory.into()) } else { Ok(node.names.keys().cloned().collect()) }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.look()?;
        let node = state.find(from)?;
        if state.find(to).is_ok_and(|target| !state.node(target).names.is_empty()) {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        state.edit(&[(from, None), (to, Some(node))])
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.begin(true, |_| {})?;
        let node = state.find(from)?;
        if state.find(to).is_ok() { Err(ErrorKind::AlreadyExists.into()) } else { state.edit(&[(to, Some(node))]) }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut state = self.look()?;
        state.find(path)?;
        state.edit(&[(path, None)])
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        let mut state = self.look()?;
        let folder = state.find(path)?;
        state.make_durable(|change| change.iter().any(|edit| edit.place.0 == folder));
        Ok(())
    }

    fn open_lock(&self, path: &Path) -> io::Result<Arc<dyn LockFile>> {
        let mut state = self.look()?;
        Ok(Arc::new(Handle(self.clone(), state.find(path).or_else(|_| state.add(path, file()))?)))
    }
}

impl LockFile for Handle {
    fn try_lock(&self) -> io::Result<bool> {
        Ok(!std::mem::replace(&mut self.0.look()?.node(self.1).is_locked, true))
    }

    fn unlock(&self) {
        self.0.0.lock().node(self.1).is_locked = false;
    }
}

struct Handle(FaultyDisk, usize);

impl DiskFile for Handle {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.look()?.node(self.1).content.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(&mut self.0.look()?.node(self.1).content.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let tear = |state: &mut State| state.write(self.1, offset, &bytes[..bytes.len() / 2]);
        self.0.begin(true, tear).map(|mut state| state.write(self.1, offset, bytes))
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.0.look()?;
        let node = state.node(self.1);
        node.synced_content.clone_from(&node.content);
        Ok(())
    }
}
