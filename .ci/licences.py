"""Write LICENSE-THIRD-PARTY, which a wheel carries: the licences of all that is linked into it."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
TARGETS = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]
NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice|patents", re.IGNORECASE)
#: A crate's own terms do not cover the C library in it. Zstandard is taken under its BSD licence.
C_LIBRARIES = {"libwebp-sys": ["vendor/COPYING", "vendor/PATENTS"], "zstd-sys": ["zstd/LICENSE"]}
HEADING = """\
fastrec's extension module holds the code of the crates below, whose sources are on crates.io, and
parts of Rust's standard library (Copyright The Rust Project Developers, MIT OR Apache-2.0).
"""


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked"]
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


def linked_crates() -> list[dict[str, Any]]:
    options = ["--package=fastrec-python", "--edges=normal,no-proc-macro", "--prefix=none"]
    tree = cargo("tree", *options, *(f"--target={target}" for target in TARGETS))
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [it for it in crates if it["source"] and (it["name"], f"v{it['version']}") in linked]


def notices_of(crate: dict[str, Any]) -> list[str]:
    folder = Path(crate["manifest_path"]).parent
    found = [path for path in sorted(folder.iterdir()) if NOTICE.match(path.name)]
    files = [
        file for path in found for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]
    texts = [file.read_text("utf-8") for file in files]
    if not texts:
        authors = ", ".join(crate["authors"]) or "its contributors"
        texts = [
            f"By {authors}, under {crate['license']}. The crate has no licence file of its own."
        ]
    return texts + [(folder / it).read_text("utf-8") for it in C_LIBRARIES.get(crate["name"], [])]


def main() -> None:
    users = defaultdict[str, list[str]](list)
    for crate in linked_crates():
        title = f"{crate['name']} {crate['version']} ({crate['license']})"
        if all("GPL" in choice for choice in re.split(" OR |/", crate["license"])):
            raise SystemExit(f"{title} cannot be linked into fastrec")
        for text in notices_of(crate):
            users[text.strip()].append(title)
    sections = ["\n".join(["=" * 80, *titles, "", text, ""]) for text, titles in users.items()]
    (ROOT / "LICENSE-THIRD-PARTY").write_text("\n".join([HEADING, *sections]), "utf-8")


if __name__ == "__main__":
    main()
