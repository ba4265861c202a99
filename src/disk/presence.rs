//! Telling whether the process that owns something is still alive.

use super::{Folder, Lock};
use crate::id::Id;
use crate::{Error, Result};

/// A locked file that shows its owner to be alive. The operating system drops the lock when the owner dies.
pub(crate) struct Presence {
    folder: Folder,
    owner: Id,
    _lock: Lock,
}

impl Presence {
    /// Shows a new owner to be alive, and clears away the files of dead ones.
    pub(crate) fn announce(folder: &Folder) -> Result<Self> {
        for owner in folder.list()?.iter().filter_map(|name| name.parse().ok()) {
            if !Self::is_alive(folder, owner)? {
                folder.remove(&owner.to_string())?;
            }
        }
        let owner = Id::random()?;
        // The file gets its name only once it is locked, or a sweep could take it for a dead owner's.
        let draft = format!("{owner}.draft");
        let lock = folder.locker(&draft).try_lock()?.ok_or_else(|| Error::internal("a new owner is locked"))?;
        folder.rename(&draft, folder, owner.to_string())?;
        Ok(Self { folder: folder.clone(), owner, _lock: lock })
    }

    pub(crate) fn owner(&self) -> Id {
        self.owner
    }

    pub(crate) fn is_alive(folder: &Folder, owner: Id) -> Result<bool> {
        Ok(folder.contains(&owner.to_string())? && folder.locker(&owner.to_string()).try_lock()?.is_none())
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        _ = self.folder.remove(&self.owner.to_string());
    }
}
