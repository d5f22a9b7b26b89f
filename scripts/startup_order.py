"""Prints a linker script that puts the code which the small verbs run side by side.

Usage: startup_order.py BINARY LINK_MAP PROJECT...
"""

import os
import re
import subprocess
import sys
from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

# The first group comes first in the binary.
VERBS = [
    ["--version", "status {}", "asset list {}", "project show {}"],
    ["status {} -p", "asset list {} -p", "project show {} -p", "briefing", "project list", "project log {}", "cost {}"],
]
SCRIPT = """\
/* Written by scripts/startup-order. A name that no longer matches costs only memory. */
SECTIONS {{
  .rodata.hot : {{
    *(.rodata.cst* .rodata.str*)
{constants}
  }}
}} INSERT BEFORE .rodata;
SECTIONS {{
  .init : {{ KEEP(*(.init)) }}
  .fini : {{ KEEP(*(.fini)) }}
  .plt : {{ *(.plt) }}
  .text.hot : {{
    *crt*.o(.text .text.*)
    *libblake3-*(.text .text.*) /* Valgrind hides the variant that a processor may choose. */
{code}
  }}
}} INSERT BEFORE .text;"""


class Section(NamedTuple):
    start: int
    end: int
    crate: str
    name: str

    def pattern(self) -> str:
        """Without the hashes, which change with every compiler and dependency."""
        stem = re.sub(r"(17h[0-9a-f]{16}E|\.llvm\.|\.\d+$).*", "", self.name)
        files = f"*.{self.crate}.*" if self.crate else "*"
        return f"{files}({re.sub(r'Cs[0-9A-Za-z]+_', 'Cs*_', stem)}*)"


def code_sections(link_map: str) -> list[Section]:
    found = []
    for start, size, file, name in re.findall(r"^ *(\w+) +\w+ +(\w+) +\d+ +(.+):\((\.text\..+)\)$", link_map, re.M):
        crate = re.search(r"\.(\w+)\.[0-9a-f]+-cgu", Path(file).name)
        found.append(Section(int(start, 16), int(start, 16) + int(size, 16), crate[1] if crate else "", name))
    return sorted(found)


def addresses_run(binary: str, line: str, entry: int) -> set[int]:
    trace = ["valgrind", "--tool=lackey", "--trace-superblocks=yes", "--vex-guest-chase=no", binary, *line.split()]
    run = subprocess.run(trace, env={**os.environ, "LD_SHOW_AUXV": "1"}, capture_output=True, text=True, check=True)
    base = int(re.findall(r"AT_ENTRY: +(\w+)", run.stdout)[-1], 16) - entry
    return {int(address, 16) - base for address in set(re.findall(r"^SB (\w+)", run.stderr, re.M))}


def main() -> None:
    binary, map_path, *projects = sys.argv[1:]
    link_map = Path(map_path).read_text()
    sections, entry = code_sections(link_map), int(re.findall(r"^ *(\w+) .* _start$", link_map, re.M)[0], 16)
    starts, groups = [section.start for section in sections], []
    for verbs in VERBS:
        lines = {verb.format(project) for verb in verbs for project in projects}
        addresses = {address for line in lines for address in addresses_run(binary, line, entry)}
        near = ((address, sections[bisect_right(starts, address) - 1]) for address in addresses)
        groups.append({section for address, section in near if section.start <= address < section.end})
    code = dict.fromkeys(pattern for group in groups for pattern in sorted(map(Section.pattern, group)))
    # Constants have no names, so they go by crate.
    crates = sorted({section.crate for section in groups[0]} - {""})
    constants = [f"*.{crate}.*(.rodata.*)" for crate in crates]
    print(SCRIPT.format(constants="\n".join(f"    {x}" for x in constants), code="\n".join(f"    {x}" for x in code)))


if __name__ == "__main__":
    main()
