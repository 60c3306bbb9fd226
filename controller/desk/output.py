"""Writes graded items for people: a line each, and a folder with a CSV, annotated pictures and crops."""

from collections import Counter
from pathlib import Path

from PIL import Image

from config.errors import InputError
from controller.desk.grader import Graded, Row
from controller.log.cells import text_cell


def as_line(row: Row) -> str:
    words = [f"{row['file']} #{row['item']}"]
    if row["length"] is not None:
        words.append(f"{row['length']:.1f} x {row['width']:.1f} {row['unit']}")
    if "class" in row:
        words.append(row["class"] if row["class"] == "unknown" else f"{row['class']} {row['confidence']:.0%}")
    words += ["(cut by the edge)"] * (not row["whole"]) + ["(double)"] * row["double"]
    if "outlet" in row:
        words.append(f"-> {row['outlet']} ({row['rule'] or row['doubt']})")
    return "  ".join(words)


class Folder:
    def __init__(self, path: Path) -> None:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} is not empty. Give --out a new or empty folder.")
        for part in ("annotated", "crops"):
            (path / part).mkdir(parents=True)
        self._path = path
        self._stems: dict[Path, str] = {}
        self._uses: Counter[str] = Counter()

    def add(self, source: Path, graded: Graded) -> None:
        stem = self._stem(source)
        if graded.annotated:
            suffix = "" if graded.frame is None else f"-frame{graded.frame:06}"
            (self._path / "annotated" / f"{stem}{suffix}.jpg").write_bytes(graded.annotated)

        table = self._path / "items.csv"
        # Excel needs the byte-order mark to read names as UTF-8.
        with table.open("a", encoding="utf-8-sig", errors="replace", newline="") as file:
            for row, pixels in zip(graded.rows, graded.crops, strict=True):
                crop = f"crops/{stem}-{row['item']:04}.png"
                Image.fromarray(pixels).save(self._path / crop, compress_level=1)
                cells = {name: value for name, value in row.items() if name != "attributes"} | {"crop": crop}
                cells |= {f"class.{name}": value for name, value in row.get("attributes", {}).items()}
                for line in [cells.keys()] * (file.tell() == 0) + [cells.values()]:
                    file.write(",".join(map(_cell, line)) + "\r\n")

    def _stem(self, source: Path) -> str:
        """Files in different folders may share a name."""
        if source not in self._stems:
            stem = source.stem[:60].replace("~", "-")
            self._uses[stem.casefold()] += 1
            uses = self._uses[stem.casefold()]
            self._stems[source] = stem if uses == 1 else f"{stem}~{uses}"
        return self._stems[source]


def _cell(value: object) -> str:
    return text_cell(value) if isinstance(value, str | None) else str(value).lower()
