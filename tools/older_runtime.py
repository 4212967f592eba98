"""Lets two of conda-forge's libraries load with manylinux_2_28's C++ runtime, which is GCC 8's.

Each calls one function of a later runtime. It is given an older one in its place.
"""

import subprocess
from pathlib import Path

from elftools.elf.elffile import ELFFile

REPLACEMENTS = {
    # For an array that is too long, GCC 8 threw the base class.
    "libLerc.so": {"_ZSt28__throw_bad_array_new_lengthv": "_ZSt17__throw_bad_allocv"},
    # Only Highway's printing of vectors of float16 converts them, and we print none.
    "libhwy.so": {"__extendhfdf2": "abort"},
}
NOTICE = "This copy was changed to call older functions of the C++ runtime."


def forget_unused_versions(path: Path) -> None:
    """The loader asks for each version that a file lists, even if no symbol has it any more.

    Such an entry takes the name of one that is in use, which patchelf cannot do.
    """
    data = bytearray(path.read_bytes())
    with path.open("rb") as file:
        elf = ELFFile(file)
        used = {symbol["ndx"] for symbol in elf.get_section_by_name(".gnu.version").iter_symbols()}
        section = elf.get_section_by_name(".gnu.version_r")
        start = section["sh_offset"]
        for library, versions in section.iter_versions():
            at, places = start + library["vn_aux"], {}
            for version in versions:
                places[version["vna_other"]] = at
                at += version["vna_next"]
            for unused in places.keys() - used:
                kept = places[min(places.keys() & used)]
                for field in (0, 8):  # The name's hash, and the name.
                    to = places[unused] + field
                    data[to : to + 4] = data[kept + field : kept + field + 4]
            start += library["vn_next"]
    path.write_bytes(data)


def adapt(folder: Path) -> None:
    """Changes the libraries in a conda environment's `lib`. A second call changes nothing."""
    for name, replacements in REPLACEMENTS.items():
        path = (folder / name).resolve()
        # The file itself is a hard link into conda's cache.
        draft, names = path.with_name("draft"), path.with_name("names")
        names.write_text("".join(f"{new} {old}\n" for new, old in replacements.items()))
        unversioned = [word for new in replacements for word in ("--clear-symbol-version", new)]
        draft.write_bytes(path.read_bytes())
        draft.chmod(0o755)
        subprocess.run(["patchelf", *unversioned, draft], check=True)
        subprocess.run(["patchelf", "--rename-dynamic-symbols", names, draft], check=True)
        forget_unused_versions(draft)
        draft.replace(path)
        names.unlink()
