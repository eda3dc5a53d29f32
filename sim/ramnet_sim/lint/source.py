"""The subset of Verilog that every tool reads alike, and without any other file."""

import re
from collections.abc import Iterator

from ramnet.errors import InputError

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_HARMLESS_DIRECTIVE = (
    r"`timescale[ \t]+10{0,2} ?[munpf]?s ?/ ?10{0,2} ?[munpf]?s\b|`default_nettype[ \t]+(?:none|wire)\b|`resetall\b"
)
_ESCAPED_NAME = r"\\[\w$.\[\]]+(?=\s)"
_PLAIN_STRING = r'"\w*"|(?:(?<=X_INTERFACE_INFO = )|(?<=X_INTERFACE_PARAMETER = ))"[\w:., ]*"'
_NOT_CODE = re.compile(rf"({_COMMENT})|({_HARMLESS_DIRECTIVE})|{_ESCAPED_NAME}|{_PLAIN_STRING}", re.DOTALL | re.ASCII)

_PRAGMA = re.compile(
    r"(?i:translate[ _]?o(?:ff|n)\b|synthesis(?:_|\s+)o(?:ff|n)\b|(?:full|parallel)_case|read_comments_as_hdl"
    r"|\A..\s*verilator(?!\s+lint_(?:on|off|save|restore)\b)|\A..\s*(?:synopsys|pragma)\b)"
    r"|\A..\s*(?:synthesis|synplify|altera|xilinx|cadence|ambit|exemplar|rtl_synthesis)\b"
)
_ATTRIBUTE = re.compile(r"\(\*(?!\s*\))(.*?)\*\)", re.DOTALL)
_KNOWN_ATTRIBUTE = re.compile(
    r"\s*(?:init|full_case|no_rw_check|r[ao]m_?style|keep|dont_touch|mark_debug|max_fanout|use_dsp|shreg_extract"
    r"|x_interface_(?:info|parameter))"
    r"\s*(?:=\s*[\w']+\s*)?",
    re.IGNORECASE,
)
_UNSAFE_KEYWORDS = (
    "casex|config|deassign|defparam|disable|event|force|forever|fork|inout|primitive|real|realtime|release|repeat"
    "|specify|task|time|wait|while|supply[01]|tri(?:[01]|and|or|reg)?|wand|wor|uwire|pull(?:up|down|[01])"
    "|(?:strong|weak|highz)[01]|(?:buf|not)if[01]|r?(?:[npc]mos|tran|tranif[01])"
)
_EDGE = r"(?:pos|neg)edge\s+\w+"
_REFUSED = {
    r"`\w*": "a compiler directive, so what is built can depend on other files, on macros and on the tool",
    r"(?<![\w$])\$(?!(?:signed|unsigned|clog2)\b)\w+": "a system task, which can reach outside the design",
    r"#(?!\s*\(\s*(?:\.|parameter\b))": "a delay, which only some simulators obey",
    r"[=!]==": "a test for X, which only some simulators have",
    r"[/%]|\*\*": "an operator that can give X",
    r"\bfunction\b": "a function, whose variables start as X and keep their values in only some tools",
    rf"@(?!\s*(?:\*|\(\s*\*\s*\)|\(\s*{_EDGE}(?:\s*(?:,|or)\s*{_EDGE})*\s*\)))": (
        "a sensitivity list, which only some tools obey, and not @* or a clock edge"
    ),
    rf"\b(?:{_UNSAFE_KEYWORDS})\b": "not read alike by simulators and synthesis",
    r'\\\S*|"': "a name or a string with unusual characters, whose end tools disagree on",
    r"[^\t\r\n -~]": "no character of Verilog",
}
_ALWAYS = re.compile(
    r"\balways\s*@\s*(\*|\([^)]*\))(.*?)(?=\b(?:always|assign|initial|reg|wire|generate|endmodule)\b)",
    re.DOTALL,
)
_CASE_PART = re.compile(r"\b(casez?|endcase|default)\b|(\d+)'([bh])([0-9a-f?]+)\s*:")
_NUMBER = r"\d*'\w+|\b\d+"


class VerilogSource:
    """A Verilog file's `text`, and its `code`: the same without comments, so that a position holds in both.

    In `code`, escaped names and strings are plain names, and the directives that change no logic are blank.
    """

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.code = _NOT_CODE.sub(_masked, text)

    def place(self, position: int) -> str:
        """The file and line, for a message."""
        line = self.text.count("\n", 0, position) + 1
        return f"{self.name}, line {line}"

    def check_portable(self) -> None:
        """Refuse the first thing that could make two tools build different designs."""
        if found := min(self._unportable(), key=lambda each: each[0], default=None):
            position, words, reason = found
            raise InputError(
                f"{self.place(position)}: {words[:60]!r} is {reason}. "
                "No verdict would hold for this file. Remove that, or run `ramnet generate` again."
            )

    def without_directives(self) -> str:
        """The text without the directives that `check_portable` allows."""
        return _NOT_CODE.sub(lambda found: blank(found[0]) if found[2] else found[0], self.text)

    def _unportable(self) -> Iterator[tuple[int, str, str]]:
        """The position, the text and the reason of each thing that is refused."""
        for pattern, reason in _REFUSED.items():
            if found := re.search(pattern, self.code):
                yield found.start(), found[0], reason
        if found := re.search(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f]", self.text):
            yield found.start(), found[0], "a control character, which ends a comment or the file for some tools"
        for found in _NOT_CODE.finditer(self.text):
            if found[1] and _PRAGMA.search(found[1]):
                yield found.start(), found[1].strip(), "a comment that some tools obey as a pragma"
        for found in _ATTRIBUTE.finditer(self.code):
            words = self.text[found.start() : found.end()]
            if not all(_KNOWN_ATTRIBUTE.fullmatch(each) for each in found[1].split(",")):
                yield found.start(), words, "an attribute that may change what synthesis builds"
            elif "full_case" in found[1].lower() and not self._is_full(found.end()):
                yield found.start(), words, "untrue of its statement, and only synthesis believes it"
        for found in _ALWAYS.finditer(_ATTRIBUTE.sub(lambda attribute: blank(attribute[0]), self.code)):
            if "edge" in found[1]:
                if blocking := re.search(r"(?<![<>=!])=(?!=)", found[2]):
                    yield found.start(2) + blocking.start(), "=", "a blocking assignment on a clock edge, which races"
            elif not _reads_a_signal(found[2]):
                yield found.start(), "always @*", "a block that reads no signal, which some simulators never run"

    def _is_full(self, position: int) -> bool:
        """Whether the statement here is an `if`, which the attribute does not change, or a case for every value."""
        if not re.compile(r"\s*casez?\b").match(self.code, position):
            return bool(re.compile(r"\s*if\b").match(self.code, position))
        depth, labels = 0, []
        for part in _CASE_PART.finditer(self.code, position):
            depth += {"case": 1, "casez": 1, "endcase": -1}.get(part[1], 0)
            if depth == 0:
                break
            if depth == 1 and part[1] == "default":
                return True
            if depth == 1 and part[2]:
                bits = part[4] if part[3] == "b" else "".join(map(_binary, part[4]))
                labels.append(bits.zfill(int(part[2]))[-int(part[2]) :])
        return _cover_all_values(labels)


def blank(text: str) -> str:
    """Spaces in place of all but the line ends."""
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _masked(found: re.Match[str]) -> str:
    return blank(found[0]) if found[1] or found[2] else re.sub(r"\W", "_", found[0])


def _reads_a_signal(block: str) -> bool:
    assigned = r"\w+\s*(?:\[[\d:\s]+\]\s*)?=(?!=)"
    return bool(re.search(r"\w", re.sub(rf"{assigned}|{_NUMBER}|\b(?:begin|end|if|else)\b", "", block)))


def _binary(digit: str) -> str:
    return "????" if digit == "?" else f"{int(digit, 16):04b}"


def _cover_all_values(labels: list[str]) -> bool:
    """Whether every value matches one of these patterns of 0, 1 and ?."""
    if not labels or any(not label.strip("?") for label in labels):
        return bool(labels)
    return all(_cover_all_values([label[1:] for label in labels if label[0] in (bit, "?")]) for bit in "01")
