"""A library that makes the file system of a process lack a call, fill up, or see it killed."""

import os
import shutil
import subprocess
import sys

import pytest

# RENAME (of folders), LINK, SYNC and EXCHANGE fail with the errno in the variable of that name.
# After `kill_at(n)`, the process dies as it is about to change a name for the nth time. After
# `fill_at(n)`, the nth call that needs room fails, and so do all later ones.
_SOURCE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
static int calls, deadly, full;
void kill_at(int call) { calls = 0; deadly = call; }
void fill_at(int call) { calls = 0; full = call; }
#define COUNT __atomic_add_fetch(&calls, 1, __ATOMIC_SEQ_CST)
#define MAY_DIE if (deadly && COUNT >= deadly) raise(SIGKILL);
#define NEEDS_ROOM if (full && COUNT >= full) { errno = ENOSPC; return -1; }
#define REFUSE(name) if (getenv(name)) { errno = atoi(getenv(name)); return -1; }
#define NEXT(function) ((long (*)())dlsym(RTLD_NEXT, function))
int rename(const char *from, const char *to) {
    struct stat found;
    if (stat(from, &found) == 0 && S_ISDIR(found.st_mode)) REFUSE("RENAME")
    MAY_DIE NEEDS_ROOM return NEXT("rename")(from, to);
}
int linkat(int a, const char *from, int b, const char *to, int flags) {
    REFUSE("LINK") NEEDS_ROOM return NEXT("linkat")(a, from, b, to, flags);
}
int mkdir(const char *path, mode_t mode) { NEEDS_ROOM return NEXT("mkdir")(path, mode); }
int unlink(const char *path) { MAY_DIE return NEXT("unlink")(path); }
long write(int file, const void *bytes, size_t len) {
    struct stat found;
    if (file > 2 && fstat(file, &found) == 0 && S_ISREG(found.st_mode)) NEEDS_ROOM
    return NEXT("write")(file, bytes, len);
}
int fdatasync(int file) { REFUSE("SYNC") return NEXT("fdatasync")(file); }
int fsync(int file) { REFUSE("SYNC") return NEXT("fsync")(file); }
/* The engine makes this system call itself, so only the kernel can refuse it. */
__attribute__((constructor)) static void refuse_exchange(void) {
    if (!getenv("EXCHANGE")) return;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | atoi(getenv("EXCHANGE"))),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &filter)) abort();
}
"""


@pytest.fixture(scope="session")
def run_on_mount(tmp_path_factory, pytestconfig):
    """Run Python's `arguments` in `folder`, with the library loaded."""
    if sys.platform != "linux" or pytestconfig.option.emulated or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    library = tmp_path_factory.mktemp("mount") / "mount.so"
    command = ["cc", "-std=gnu11", "-shared", "-fPIC", "-o", library, "-xc", "-", "-ldl"]
    subprocess.run(command, input=_SOURCE, text=True, check=True)

    def run(folder, *arguments, **refusals):
        variables = {name: str(number) for name, number in refusals.items()}
        environment = {**os.environ, **variables, "LD_PRELOAD": str(library)}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run
