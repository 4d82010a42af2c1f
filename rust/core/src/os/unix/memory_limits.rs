//! How much memory this process may use.

use std::fs;
use std::path::Path;

use once_cell::race::OnceNonZeroUsize;
use rustix::process::{Resource, getrlimit};

/// The lesser of the machine's memory and the limit of this process's control group.
pub fn memory_size() -> usize {
    static KNOWN: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let find = || {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let machine = system_value(libc::_SC_PHYS_PAGES).saturating_mul(page_size());
        let least = cgroup_limit(&groups, Path::new("/sys/fs/cgroup")).min(machine);
        least.try_into().unwrap_or(std::num::NonZero::<usize>::MAX)
    };
    KNOWN.get_or_init(find).get()
}

/// The least limit of the groups that `/proc/self/cgroup` lists, and of their ancestors. Inside a
/// container the listed folder may be missing, and the root has the limit.
fn cgroup_limit(groups: &str, root: &Path) -> usize {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (root.into(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join(controllers), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let read =
            |group| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit_of).min().unwrap_or(usize::MAX)
}

/// What the process can still map under `ulimit -v` and `ulimit -d`; `usize::MAX` with neither.
pub fn address_space_left() -> usize {
    let left = |resource, field: usize| {
        let limit = usize::try_from(getrlimit(resource).current?).ok()?;
        let sizes = fs::read_to_string("/proc/self/statm").unwrap_or_default();
        let pages: usize = sizes.split(' ').nth(field).and_then(|it| it.parse().ok()).unwrap_or(0);
        Some(limit.saturating_sub(pages * page_size()))
    };
    [left(Resource::As, 0), left(Resource::Data, 5)]
        .into_iter()
        .flatten()
        .fold(usize::MAX, usize::min)
}

/// glibc maps an arena of 64 MB for each new thread. Under a tight `ulimit -v` those would leave
/// nothing for images, so threads are made to share an eighth of what is left.
pub fn fit_allocator_to_limit() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let arenas @ ..32 = address_space_left() / 8 / (64 << 20)
        && std::env::var_os("MALLOC_ARENA_MAX").is_none()
    {
        // SAFETY: `mallopt` takes no pointer, and locks the allocator while it sets the number.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas.max(1) as libc::c_int) };
    }
}

fn page_size() -> usize {
    system_value(libc::_SC_PAGESIZE)
}

fn system_value(name: libc::c_int) -> usize {
    // SAFETY: `sysconf` takes no pointer, and returns -1 for a name that it does not know.
    unsafe { libc::sysconf(name) }.try_into().unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_has_the_least_limit_of_its_ancestors() {
        let root = tempfile::tempdir().unwrap();
        let files = [
            ("jobs/memory.max", "700\n"),
            ("jobs/one/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "900\n"),
        ];
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(cgroup_limit("0::/jobs/one\n", root.path()), 700);
        assert_eq!(cgroup_limit("4:memory:/docker/abc\n3:cpu:/jobs\n", root.path()), 900);
        assert_eq!(cgroup_limit("0::/\n", root.path()), usize::MAX);
    }
}
