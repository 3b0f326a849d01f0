"""Finds the variables in a MAT-file of version 5, 6 or 7, so that SciPy meets one sound matrix.

Given the whole file, SciPy fails on MATLAB's objects and segfaults on an unknown type code.
"""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HEADER_BYTES = 128
_INT8, _MATRIX, _COMPRESSED = 1, 14, 15  # types of element
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_COMPLEX_FLAG = 0x800
_CLASSES = (
    *("unknown", "cell", "struct", "object", "char", "sparse", "double", "single"),
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("function", "opaque"),
)


class Element(NamedTuple):
    type: int
    data: memoryview

    @property
    def text(self) -> str:
        return bytes(self.data).decode("latin-1")


class Variable(NamedTuple):
    """The elements of a matrix are its flags, its shape, its name and then its values."""

    name: str
    shape: tuple[int, ...]
    matlab_class: str
    elements: list[Element]


class Version5File:
    def __init__(self, path: Path, byte_order: str) -> None:
        self._path = path
        self._order = byte_order
        self._tag = struct.Struct(byte_order + "II")

    def __iter__(self) -> Iterator[Variable]:
        """Each variable, with a single struct's fields, named `struct.field`, in its place."""
        end = self._path.stat().st_size
        with self._path.open("rb") as file:
            file.seek(HEADER_BYTES)
            while tag := file.read(self._tag.size):
                kind, size = self._tag.unpack(tag)
                if kind not in (_MATRIX, _COMPRESSED) or file.tell() + size > end:
                    raise ValueError("a variable is cut short or has a bad header")
                body = memoryview(file.read(size))
                if kind == _COMPRESSED:
                    body = memoryview(zlib.decompress(body))[self._tag.size :]
                yield from self._variables_in(body, field_name=None)

    def alone(self, variable: Variable, name: str) -> io.BytesIO:
        """A file that holds only this numeric or sparse variable, under `name`."""
        flags, shape, _, *values = variable.elements
        bits = self._flag_bits(flags)
        count = 1 + bool(bits & _COMPLEX_FLAG) + 2 * (_CLASSES[bits & 0xFF] == "sparse")
        elements = [flags, shape, Element(_INT8, memoryview(name.encode())), *values[:count]]
        if len(values) < count or any(element.type not in _NUMBER_TYPES for element in elements):
            raise ValueError("a variable has a bad type or size")
        pieces: list[bytes | memoryview] = []
        for kind, data in elements:
            pieces += [self._tag.pack(kind, len(data)), data, bytes(-len(data) % 8)]
        with self._path.open("rb") as file:
            header = file.read(HEADER_BYTES)
        matrix_tag = self._tag.pack(_MATRIX, sum(map(len, pieces)))
        return io.BytesIO(b"".join([header, matrix_tag, *pieces]))

    def _variables_in(self, body: memoryview, field_name: str | None) -> Iterator[Variable]:
        elements = list(self._elements(body))
        if not elements:  # how an empty field is stored
            yield Variable(field_name or "", (0, 0), "double", [])
            return
        matlab_class = _CLASSES[self._flag_bits(elements[0]) & 0xFF]
        if matlab_class == "opaque":  # its name, "MCOS", and its class, such as "table"
            yield Variable(field_name or elements[1].text, (), elements[3].text, [])
            return
        name = field_name or elements[2].text
        shape = struct.unpack(f"{self._order}{len(elements[1].data) // 4}i", elements[1].data)
        if matlab_class == "struct" and shape == (1, 1):
            yield from self._fields(name, *elements[3:])
        elif name:  # the contents of objects are in a variable with no name
            yield Variable(name, shape, matlab_class, elements)

    def _fields(
        self, parent: str, name_width: Element, names: Element, *values: Element
    ) -> Iterator[Variable]:
        (width,) = struct.unpack(self._order + "i", name_width.data)
        all_names = names.text
        for position, value in enumerate(values):
            name = all_names[position * width : (position + 1) * width].partition("\0")[0]
            yield from self._variables_in(value.data, f"{parent}.{name}")

    def _elements(self, body: memoryview) -> Iterator[Element]:
        position = 0
        while position + self._tag.size <= len(body):
            kind, size = self._tag.unpack_from(body, position)
            start = position + self._tag.size
            position = start + size + -size % 8
            if kind >> 16:  # up to four bytes, kept inside the tag
                kind, size, start, position = kind & 0xFFFF, min(kind >> 16, 4), start - 4, start
            if start + size > len(body):
                raise ValueError("a variable has a bad type or size")
            yield Element(kind, body[start : start + size])

    def _flag_bits(self, flags: Element) -> int:
        return self._tag.unpack(flags.data)[0]
