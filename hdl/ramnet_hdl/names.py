"""Which names a core may have, and how users' labels become names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from ramnet.errors import InputError

MAX_LENGTH = 64

# SystemVerilog's keywords include Verilog's, and many tools read every file as SystemVerilog.
KEYWORDS = r"""
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins
binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const
constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge
else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule
endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect
export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global highz0
highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input inside
instance int integer interconnect interface intersect join join_any join_none large let liblist library local
localparam logic longint macromodule matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority program
property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase
randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1
s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled signed small
soft solve specify specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on
sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand
trior trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual void
wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
bool mailbox process semaphore std wone wreal
"""

# VHDL's keywords that Verilog lacks, and the names that a component declaration needs for itself.
VHDL_KEYWORDS = r"""
abs access after all architecture array assume_guarantee attribute block body buffer bus component configuration
constant disconnect downto elsif entity exit fairness file generic group guarded impure in inertial is label linkage
literal loop map mod next of on open others out port postponed private procedure range record register reject rem
report restrict_guarantee rol ror select severity shared signal sla sll sra srl subtype then to transport unaffected
units variable view vmode vpkg vprop vunit when
ieee std_logic std_logic_vector work
"""


def vhdl_name(name: str) -> str:
    """The name as VHDL can spell it."""
    return f"\\{name}\\" if name.lower() in (KEYWORDS + VHDL_KEYWORDS).split() else name


def identifiers(labels: Sequence[object]) -> list[str]:
    """For each label, a distinct part of an identifier: lower-case letters and digits, with single underscores between.

    Labels that leave nothing, or the same as another, also get their index: "A" and "a" become `a_index_0` and
    `a_index_1`.
    """
    stems = [_stem(str(label)) for label in labels]
    counts = Counter(stems)
    taken, names = set(stems), []
    for index, stem in enumerate(stems):
        name = stem
        if not stem or counts[stem] > 1:
            while name in taken:
                name = f"{name}_index_{index}".lstrip("_")
            taken.add(name)
        names.append(name)
    return names


def _stem(label: str) -> str:
    plain = unicodedata.normalize("NFKD", label.casefold()).encode("ascii", "ignore").decode().lower()
    plain = re.sub(r"^-(?=[\d.])", "minus ", plain)
    return "_".join(re.findall(r"[a-z0-9]+", plain))[:MAX_LENGTH].rstrip("_")


def check_name(name: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name):
        raise InputError(
            f"{name!r} is no name for a Verilog module. Start with a letter, and use letters, digits and single "
            "underscores between them, as in --name digits_v2."
        )
    if len(name) > MAX_LENGTH:
        raise InputError(f"the core's name has {len(name)} characters; the limit is {MAX_LENGTH}. Shorten it.")
    if name in KEYWORDS.split():
        raise InputError(f"{name!r} is a Verilog keyword, so it cannot name a module. Try --name my_{name}.")
