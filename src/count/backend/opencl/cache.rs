//! Keeps compiled kernels between runs. Whatever goes wrong here costs only a rebuild.

use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// The place of one binary. The file holds its checksum and then the binary, since drivers may
/// crash on a damaged one.
pub(super) struct CacheEntry(PathBuf);

impl CacheEntry {
    /// `key` is everything that the binary depends on.
    pub fn new(key: &[&str]) -> Option<Self> {
        Some(Self::within(&dirs::cache_dir()?.join("fluocount"), key))
    }

    fn within(folder: &Path, key: &[&str]) -> Self {
        Self(folder.join(format!("{:x}.bin", Sha256::digest(key.join("\0")))))
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let file = self.0.is_file().then(|| std::fs::read(&self.0).ok())??;
        let (checksum, binary) = file.split_at_checked(Sha256::output_size())?;
        (*checksum == Sha256::digest(binary)[..]).then(|| binary.to_vec())
    }

    /// The file appears whole or not at all, so runs that start together do no harm.
    pub fn store(&self, binary: &[u8]) -> std::io::Result<()> {
        let folder = self.0.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&Sha256::digest(binary))?;
        file.write_all(binary)?;
        file.persist(&self.0)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_binary_of_the_same_key_is_loaded() {
        let folder = tempfile::tempdir().unwrap();
        let entry = CacheEntry::within(folder.path(), &["driver 1", "source"]);
        entry.store(b"binary").unwrap();
        assert_eq!(entry.load().unwrap(), b"binary");
        assert_eq!(CacheEntry::within(folder.path(), &["driver 2", "source"]).load(), None);
        let whole = std::fs::read(&entry.0).unwrap();
        for cut in [0, 10, whole.len() - 1] {
            std::fs::write(&entry.0, &whole[..cut]).unwrap();
            assert_eq!(entry.load(), None);
        }
    }
}
