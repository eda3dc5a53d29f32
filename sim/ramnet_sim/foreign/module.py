"""The user's files as one text that reads no other source, and the ports of its top module, both by Verilator."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ramnet.errors import InputError
from ramnet.files import write_file
from ramnet_hdl import tools
from ramnet_sim.foreign.port_map import Build, PortMapError
from ramnet_sim.simulators import Simulator

IDENTIFIER = r"[A-Za-z_][\w$]*"
SHOWN_COMPLAINTS = 5
PREPROCESSING_SECONDS = 600
_FILE_NAME = re.compile(r'^`line .*|(?P<call>\$readmem[bh]\s*\(\s*)?"(?P<name>(?:[^"\\\n]|\\.)*)"', re.MULTILINE)
_COMMENT = re.compile(r'(?P<string>"(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)

Node = dict[str, Any]


@dataclass(frozen=True)
class ModulePort:
    """Its bits count from 0: a packed port's from its right end, and an unpacked array's from its lowest index."""

    name: str
    direction: str
    bits: int
    """0 for a type that is not a plain vector of bits, such as `real`."""
    indices: range
    """Those of the first dimension, in the order of the bits."""
    signed: bool = False
    unpacked: tuple[int, int] | None = None
    """An unpacked array's left and right bounds."""

    @property
    def element_bits(self) -> int:
        return self.bits // len(self.indices)

    def __str__(self) -> str:
        size = f"{len(self.indices)} × {self.element_bits}" if self.element_bits > 1 else self.bits
        width = f"{size} bit{'s' if self.bits > 1 else ''}" if self.bits else "not a vector of bits"
        return f"{self.direction:<6} {self.name} ({width})"


@dataclass(frozen=True)
class Module:
    name: str
    text: str
    """All the sources, preprocessed."""
    parameters: dict[str, str]
    """As Verilog writes their values."""
    ports: dict[str, ModulePort]

    def listing(self) -> str:
        return "\n".join([f"The ports of {self.name}:", *(f"  {port}" for port in self.ports.values())])


def read_module(
    files: Sequence[Path], top: str, build: Build, home: Path, simulator: Simulator, folder: Path
) -> Module:
    """Relative paths in `build` start from `home`. Tools run in `folder`."""
    _check_names(files, top, build)
    includes = [home / each for each in build.include]
    for include in includes:
        if not include.is_dir():
            raise PortMapError(f"`include` names {include}, which is no folder. Paths start from the port map's own.")
    folders = list(dict.fromkeys(each.absolute() for each in (*includes, *(f.parent for f in files), home, Path())))
    defines = {name: 1 if value is True else value for name, value in build.defines.items() if value is not False}
    arguments = [
        *(f"-I{each}" for each in folders),
        *(f"-D{name}={value}" for name, value in defines.items()),
        *(str(file.absolute()) for file in files),
    ]
    parameters = {name: _with_paths(_literal(value), folders) for name, value in build.parameters.items()}
    text, frame = _preprocess(arguments, folder), "{}"
    try:
        tree = _elaborate(text, top, parameters, folder)
    except InputError as refusal:
        if not all(file.suffix in (".v", ".vh") for file in files):
            raise
        # Plain Verilog may use SystemVerilog's keywords, such as `class`, as names.
        frame = '`begin_keywords "1364-2005"\n{}\n`end_keywords\n'
        try:
            tree = _elaborate(frame.format(text), top, parameters, folder)
        except InputError:
            raise refusal from None
    if simulator == "icarus":  # It must not see what is meant for `ifdef VERILATOR`.
        tools.run("iverilog", ["-E", "-o", "icarus.sv", *arguments], cwd=folder)
        text = _COMMENT.sub(lambda found: found["string"] or " ", (folder / "icarus.sv").read_text(errors="replace"))
    ports = {port.name: port for port in _ports(tree)}
    return Module(top, frame.format(_with_paths(text, folders)), parameters, ports)


def _check_names(files: Sequence[Path], top: str, build: Build) -> None:
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder, but with --ports, --rtl takes files. Name them, as in {file}/*.v.")
        if file.suffix.lower() in (".vhd", ".vhdl"):
            raise InputError(f"{file} is VHDL, which neither simulator reads. Give Verilog or SystemVerilog.")
        if not file.is_file():
            raise InputError(f"there is no file {file}.")
    if not re.fullmatch(IDENTIFIER, top):
        raise InputError(f"--top is {top!r}. Give the name of a module.")
    for name in (*build.defines, *build.parameters):
        if not re.fullmatch(IDENTIFIER, name):
            raise PortMapError(f"{name!r} cannot be the name of a macro or a parameter.")


def _literal(value: float | str) -> str:
    if isinstance(value, str):
        return (
            '"' + "".join(chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:03o}" for c in value.encode()) + '"'
        )
    if isinstance(value, float):
        return repr(value)
    return str(int(value)) if abs(value) < 1 << 31 else f"64'sh{value % (1 << 64):x}"


def _with_paths(text: str, folders: Sequence[Path]) -> str:
    """Simulations run elsewhere, so a string that names a file, as for `$readmemh`, gets that file's whole path."""

    def absolute(found: re.Match[str]) -> str:
        name = found["name"]
        if not name or not (found["call"] or re.fullmatch(r"[^%]{1,200}\.\w{1,8}", name)):
            return found[0]
        for folder in folders:
            if (folder / name).is_file():
                return (found["call"] or "") + _literal(str(folder / name))
        if found["call"]:
            raise InputError(f"the design reads {name}, which is not beside it. Add its folder to `include`.")
        return found[0]

    return _FILE_NAME.sub(absolute, text)


def _preprocess(arguments: Sequence[str], folder: Path) -> str:
    log = folder / "preprocess.log"
    with tools.start("verilator", ["-E", "-Wno-fatal", *arguments], cwd=folder, log=log, pipes=True) as process:
        text, _ = process.communicate(timeout=PREPROCESSING_SECONDS)
    if process.returncode:
        raise _refusal(log)
    return text.decode(errors="replace")


def _elaborate(text: str, top: str, parameters: dict[str, str], folder: Path) -> Node:
    write_file(folder / "design.sv", text)
    arguments = ["--json-only", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style", "--timescale", "1ns/1ps"]
    arguments += ["--prefix", "Vtop", "-Mdir", ".", "--top-module", top, "design.sv"]
    arguments += [f"-G{name}={value}" for name, value in parameters.items()]
    finished = tools.run("verilator", arguments, cwd=folder, check=False)
    if finished.status:
        raise _refusal(finished.log)
    return dict(json.loads((folder / "Vtop.tree.json").read_text(errors="replace"), strict=False))


def _refusal(log: Path) -> InputError:
    complaints = re.findall(r"(?m)^%Error[\w-]*: (?!Exiting)(.*)", log.read_text(errors="replace"))
    return InputError("\n".join(["Verilator cannot read the design:", *complaints[:SHOWN_COMPLAINTS], f"See {log}"]))


def _ports(tree: Node) -> Iterator[ModulePort]:
    types = {node["addr"]: node for table in tree["miscsp"] for node in table.get("typesp", ())}

    def resolved(address: str) -> Node:
        node = types.get(address, {"type": ""})
        return resolved(node["refDTypep"]) if node["type"] in ("REFDTYPE", "ENUMDTYPE", "CONSTDTYPE") else node

    def width(node: Node) -> int:
        """0 unless it is packed."""
        if node["type"] == "BASICDTYPE":
            return len(_indices(node)) if "range" in node else int(node["keyword"] in ("logic", "bit"))
        if node["type"] == "PACKARRAYDTYPE":
            return len(_indices(node)) * width(resolved(node["refDTypep"]))
        members = [width(resolved(each["dtypep"])) for each in node.get("membersp", ()) if node.get("packed")]
        return max(members, default=0) if node["type"] == "UNIONDTYPE" else sum(members)

    top = min((each for each in tree["modulesp"] if each["type"] == "MODULE"), key=lambda each: each["level"])
    for variable in top["stmtsp"]:
        if variable["type"] != "VAR" or not variable.get("isPrimaryIO"):
            continue
        name, direction, kind = variable["name"], variable["direction"].lower(), resolved(variable["dtypep"])
        element = resolved(kind["refDTypep"]) if "declRange" in kind else kind
        signed = bool(element.get("signed"))
        if kind["type"] == "UNPACKARRAYDTYPE":
            declared = _indices(kind)
            rising = declared if declared.step > 0 else declared[::-1]
            yield ModulePort(name, direction, len(rising) * width(element), rising, signed, (declared[-1], declared[0]))
        else:
            indices = _indices(kind) if "range" in kind or "declRange" in kind else range(width(kind) or 1)
            yield ModulePort(name, direction, width(kind), indices, signed)


def _indices(node: Node) -> range:
    """From the right bound of the declaration to the left."""
    left, right = map(int, (node.get("range") or node["declRange"]).strip("[]").split(":"))
    return range(right, left + 1) if left >= right else range(right, left - 1, -1)
