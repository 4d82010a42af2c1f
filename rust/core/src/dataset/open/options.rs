//! The choices that opening a dataset offers.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnDamage {
    #[default]
    Raise,
    /// Check every record, or take an earlier check of the unchanged file, and leave damage out.
    Skip,
    /// Check every record and sidecar now, and keep each intact record whatever a manifest says.
    Salvage,
}

#[derive(Clone, Copy, Debug)]
pub struct OpenOptions {
    /// Has no effect in an object store.
    pub mmap: bool,
    /// Whether each read computes the payload's checksum.
    pub check: bool,
    pub on_damage: OnDamage,
    /// Whether the files may belong to several splits, or have different classes.
    pub mixed: bool,
    /// Takes only the first files, to open a dataset as it was before it was appended to.
    pub max_files: usize,
    /// Whether indexes are taken from the cache, and left there.
    pub cache: bool,
}

impl Default for OpenOptions {
    fn default() -> Self {
        let on_damage = OnDamage::Raise;
        Self {
            mmap: false,
            check: true,
            on_damage,
            mixed: false,
            max_files: usize::MAX,
            cache: true,
        }
    }
}

impl OpenOptions {
    /// Checks every record of whatever files there are.
    pub fn to_verify() -> Self {
        Self { on_damage: OnDamage::Salvage, mixed: true, ..Self::default() }
    }
}
