"""Prints, as JSON, what an ELF, Mach-O or PE file is for, what it exports, and what it needs.

inspect_binary.py FILE
"""

import json
import sys
from typing import Any

import lief

ARCHITECTURES = {"X86_64": "x64", "AMD64": "x64", "AARCH64": "arm64", "ARM64": "arm64"}


def of_elf(binary: Any) -> dict[str, Any]:
    names = [entry.name for need in binary.symbols_version_requirement for entry in need.get_auxiliary_symbols()]
    versions = [[int(part) for part in name[len("GLIBC_") :].split(".")] for name in names if name.startswith("GLIBC_2")]
    return {
        "system": "linux",
        "arch": binary.header.machine_type.name,
        "exports": [symbol.name for symbol in binary.exported_symbols],
        "needs": list(binary.libraries),
        "oldest": max(versions),
    }


def of_mach_o(binary: Any) -> dict[str, Any]:
    return {
        "system": "darwin",
        "arch": binary.header.cpu_type.name,
        "exports": [symbol.name[1:] for symbol in binary.exported_symbols],
        "needs": [each.name for each in binary.libraries if each.command.name != "ID_DYLIB"],
        "oldest": list(binary.build_version.minos),
    }


def of_pe(binary: Any) -> dict[str, Any]:
    return {
        "system": "win32",
        "arch": binary.header.machine.name,
        "exports": [function.name for function in binary.exported_functions],
        "needs": list(binary.libraries),
    }


def facts_of(path: str) -> dict[str, Any]:
    binary: Any = lief.parse(path)
    facts = {"ELF": of_elf, "MACHO": of_mach_o, "PE": of_pe}[binary.format.name](binary)
    return {**facts, "arch": ARCHITECTURES.get(facts["arch"], facts["arch"])}


if __name__ == "__main__":
    print(json.dumps(facts_of(sys.argv[1])))
