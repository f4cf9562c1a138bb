"""HDF5 files from elsewhere."""

from typing import Any


def stored_within(group: Any, name: str) -> Any:
    """HDF5 can point at other files, whose contents must not end up in a brain or a report."""
    item = group[name]
    is_elsewhere = getattr(item, "external", None) or getattr(item, "is_virtual", False)
    if is_elsewhere or item.file.filename != group.file.filename:
        raise ValueError(f"'{name}' is stored in another file")
    return item
