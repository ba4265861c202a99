//! What the library needs from the machine it runs on.

use std::path::Path;
use std::sync::Arc;

use crate::clock::{Clock, SystemClock};
use crate::disk::{Disk, Folder, LocalDisk};
use crate::{Error, Result};

/// The disk and the clock. The default is the real ones; tests bring ones that fail or jump.
#[derive(Clone)]
pub struct Host {
    /// Where state and output are kept.
    pub disk: Arc<dyn Disk>,
    /// The source of time.
    pub clock: Arc<dyn Clock>,
}

impl Default for Host {
    fn default() -> Self {
        Self { disk: Arc::new(LocalDisk), clock: Arc::new(SystemClock) }
    }
}

impl Host {
    /// The folder at `path`, unaffected by later changes of the working directory.
    pub(crate) fn folder(&self, path: &Path) -> Result<Folder> {
        // A mistyped address would otherwise become a local folder, and its password part of a path.
        if let Some((scheme, _)) = path.to_string_lossy().split_once("://") {
            return Err(Error::usage(format!("expected a local folder, not a {scheme}:// address")));
        }
        let path =
            std::path::absolute(path).map_err(|cause| Error::usage(format!("{path:?} is no folder: {cause}")))?;
        Ok(Folder::new(self.disk.clone(), path))
    }
}
