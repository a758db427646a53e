"""The sources keep to the table of layers in docs/architecture.md."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'# *include \\?["<]([\w./]+)')
DEFINITION = re.compile(r"^(?!static|typedef|SATEEN_)\w[^(;\n]*\b(sateen_\w+)\(", re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


def read_layers() -> dict[str, int]:
    """Each folder's row in the table."""
    table = (ROOT / "docs/architecture.md").read_text().split("\n\n")[2]
    rows = [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]
    return {folder: number for number, row in enumerate(rows) for folder in row}


def read_sources(folder: str) -> dict[Path, str]:
    paths = (ROOT / folder).rglob("*")
    return {
        path.relative_to(ROOT): COMMENT.sub("", path.read_text())
        for path in paths
        if path.suffix in (".c", ".h", ".cu", ".cuh")
    }


LAYERS = read_layers()
SOURCES = read_sources("src")


def may_use(user: Path, folder: str) -> bool:
    return user.parts[1] == folder or LAYERS[folder] < LAYERS[user.parts[1]]


class Layers(unittest.TestCase):
    def test_the_table_lists_every_folder(self) -> None:
        self.assertEqual({path.parts[1] for path in SOURCES}, set(LAYERS))

    def test_a_folder_includes_only_earlier_ones(self) -> None:
        faults = [
            f"{path} includes {header}"
            for path, text in SOURCES.items()
            for header in INCLUDE.findall(text)
            if (folder := header.split("/")[0]) in LAYERS and not may_use(path, folder)
        ]
        self.assertEqual(faults, [])

    def test_a_folder_calls_only_earlier_ones_through_the_public_headers_too(self) -> None:
        homes = {
            name: path.parts[1]
            for path, text in SOURCES.items()
            if path.suffix == ".c"
            for name in DEFINITION.findall(text)
        }
        self.assertEqual(homes["sateen_projection_run"], "project")
        faults = [
            f"{path} calls {name}"
            for path, text in SOURCES.items()
            for name in set(re.findall(r"\b(sateen_\w+)\(", text))
            if name in homes and not may_use(path, homes[name])
        ]
        self.assertEqual(faults, [])

    def test_the_command_and_the_public_headers_see_nothing_of_src(self) -> None:
        faults = [
            f"{path} includes {header}"
            for path, text in {**read_sources("cli"), **read_sources("include")}.items()
            for header in INCLUDE.findall(text)
            if "/" in header and header.split("/")[0] in (*LAYERS, "..")
        ]
        self.assertEqual(faults, [])


if __name__ == "__main__":
    unittest.main()
