"""Ways to damage bytes, text, archives, arrays and JSON. Each takes a `random.Random`, and gives a damaged copy."""

import copy
import gzip
import io
import re
import zipfile

import numpy as np

EDGES = [
    0, 1, 2, 3, 7, 8, 63, 64, 65, 127, 128, 255, 256, 4096, 2**15, 2**16 - 1, 2**16, 2**20, 2**24, 2**31 - 1, 2**31,
    2**32 - 1, 2**32, 2**40, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1, 2**64, -1, -2, -128, -(2**31), -(2**63),
]  # fmt: skip
REALS = [0.5, -0.0, 1e-320, 1e-40, 3.5e38, 1e300, 1.7e308, -1.7e308, float("inf"), -float("inf"), float("nan")]
WORDS = [
    "", " ", "?", "NA", "nan", "null", "true", "-", ".", "x", "label", "time", "id", "total", "é", "٣", "²", "1_0",
    '"', '""', "'", ",", ";", ":", "\t", "|", "#", "%", "@", "{", "}", "\\", "\0", "\r", "\n", "\ufeff", "\u2028",
    "1,5", "1.234", "1,234.5", "1 000", "0x1F", "0xFFFFFFFFFFFFFFFF", "1e999", "1e-999", "1d+3", "5 V", "x=5", "(5)",
    "12:30", "99:99:99.9", "12:01:02.345 -> 17", "2024-02-30", "2024-01-02T03:04:05Z", "0001-01-01", "9999-12-31 23:59",
    "9" * 400, "9" * 5000, "a" + "9" * 5000, "1e" + "9" * 20, "a" * 140_000, "1 " * 3000, " " * 3000, "[" * 3000,
]  # fmt: skip
DTYPES = ["?", "u1", "i1", ">i2", "u4", "i8", "u8", "f2", "f4", ">f8", "g", "c8", "U9", "S9", "M8[s]", "m8[s]", "V4"]
_TOKEN = re.compile(rb"[\w.+-]+")


def odd_text(rng):
    return str(rng.choice(rng.choice([EDGES, REALS, WORDS, WORDS, WORDS])))


def _place(rng, size):
    """Headers lie at the start of a file, and the directories of archives at its end."""
    near_an_end = min(int(rng.expovariate(1 / 60)), size)
    return rng.choice([rng.randint(0, size), rng.randint(0, size), near_an_end, size - near_an_end])


def damaged_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, count = _place(rng, len(data)), rng.choice([1, 1, 2, 4, 4, 8])
        match rng.choice(["flip", "flip", "number", "number", "number", "noise", "zeros", "delete", "repeat", "cut"]):
            case "flip":
                data[at : at + 1] = [byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1]]
            case "number":
                at -= at % count * rng.randrange(2)
                data[at : at + count] = (rng.choice(EDGES) % 256**count).to_bytes(count, rng.choice(["little", "big"]))
            case "noise":
                data[at : at + count] = rng.randbytes(count)
            case "zeros":
                data[at : at + 16 * count] = bytes(16 * count)
            case "delete":
                del data[at : at + count]
            case "repeat":
                data[at:at] = data[_place(rng, len(data)) :][: 8 * count]
            case "cut":
                del data[at:]
    return bytes(data)


def damaged_text(rng, data):
    """Words, numbers and lines are changed. It also suits a binary file with a header in text."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        lines, tokens = data.splitlines(keepends=True), list(_TOKEN.finditer(data))
        if not tokens:
            break
        token = rng.choice(tokens[: rng.choice([12, len(tokens), len(tokens)])])
        line, new = rng.randrange(len(lines)), odd_text(rng).encode()
        match rng.choice(["replace", "replace", "replace", "insert", "swap", "everywhere", "drop", "repeat", "few"]):
            case "replace":
                data = data[: token.start()] + new + data[token.end() :]
            case "insert":
                data = data[: token.end()] + new + data[token.end() :]
            case "swap":
                data = data[: token.start()] + rng.choice(tokens)[0] + data[token.end() :]
            case "everywhere":
                data = data.replace(rng.choice([token[0], data[token.end() : token.end() + 1] or b"\n"]), new[:30])
            case "drop":
                data = b"".join(lines[:line] + lines[line + rng.choice([1, 1, 20]) :])
            case "repeat":
                data = b"".join([*lines[:line], rng.choice([*lines[:3], b"\n", new + b"\n"]), *lines[line:]])
            case "few":
                data = b"".join(lines[: rng.randint(1, 4)])
    return data


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    """With a fixed date, so that a case is the same on every run."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def damaged_file(rng, data):
    """Most damage to a compressed file only fails its checksum, so its contents are often damaged instead."""
    if data.startswith(b"\x1f\x8b") and rng.random() < 0.5:
        return gzip.compress(damaged_file(rng, gzip.decompress(data)), mtime=0)
    if data.startswith(b"PK") and rng.random() < 0.6:
        members = unzipped(data)
        name = rng.choice([*members, max(members, key=lambda name: len(members[name]))])
        contents = members.pop(name)
        return zipped(members if rng.random() < 0.1 else members | {name: damaged_file(rng, contents)})
    is_text = data[:40].replace(b"\x93NUMPY\1\0v\0", b"").decode(errors="replace").replace("\n", "").isprintable()
    return (damaged_text if rng.random() < (0.7 if is_text else 0.05) else damaged_bytes)(rng, data)


def damaged_array(rng, array):
    """Another type, another shape, or odd values in some cells or in all."""
    array = np.asarray(array)
    match rng.choice(["cells", "cells", "cells", "scale", "type", "shape", "shape"]):
        case "cells":
            values = rng.choices(rng.choice([EDGES, EDGES, REALS, REALS, WORDS]), k=rng.choice([1, 1, 2]))
            cells = array.ravel().tolist()
            for at in rng.sample(
                range(len(cells)), min(rng.choice([1, 1, 3, len(cells) // 2, len(cells)]), len(cells))
            ):
                cells[at] = value[:40] if isinstance(value := rng.choice(values), str) and at % 50 else value
            return np.array(cells).reshape(array.shape)
        case "scale":
            return array * rng.choice([-1, 0, 2**40, 1e-310, 1e-30, 1e18, 1e36, 1e305])
        case "type":
            return array.astype(rng.choice(DTYPES))
    flat, rows = array.ravel(), np.atleast_1d(array)
    return rng.choice(
        [rows[:0], rows[:1], rows[:2], rows[1:], rows[::-1], rows[..., :0], rows[..., :1], rows[..., None], rows[None],
         rows.T, flat, flat[:1].reshape(()), np.concatenate([rows, rows]), np.stack([rows, rows], axis=-1)]
    )  # fmt: skip


def damaged_arrays(rng, arrays):
    """One of the named arrays is damaged, renamed or left out."""
    name = rng.choice(list(arrays))
    match rng.choice(["damage"] * 8 + ["rename", "drop"]):
        case "damage":
            return arrays | {name: damaged_array(rng, arrays[name])}
        case "rename":
            new = rng.choice([odd_text(rng)[:40], name.upper(), "X", "y", "groups", "rate", "subject", "date", "t"])
            return {new if key == name else key: array for key, array in arrays.items()}
    return {key: array for key, array in arrays.items() if key != name}


def damaged_json(rng, data):
    """A value at any depth is replaced, removed or repeated."""
    holder = [copy.deepcopy(data)]
    for _ in range(rng.choice([1, 1, 1, 2])):
        parent, key = holder, 0
        while isinstance(inner := parent[key], dict | list) and inner and (parent is holder or rng.random() < 0.88):
            parent, key = inner, rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        old, choice = parent[key], rng.random()
        if choice < 0.1 and parent is not holder:
            del parent[key]
        elif choice < 0.2 and isinstance(parent, list):
            parent.insert(rng.randint(0, len(parent)), copy.deepcopy(old))
        elif choice < 0.7 and isinstance(old, int | float):
            parent[key] = rng.choice([old + 1, old - 1, -old, 10**400, *rng.choices(EDGES, k=5), rng.choice(REALS)])
        else:
            others = [None, True, False, [], {}, [old], [old, old], {"kind": old}, str(old), "\ud800"]
            parent[key] = rng.choice(rng.choice([others, others, EDGES, REALS, WORDS]))
    return holder[0]
