"""The folded core, and the host's side of one that reloads and learns. See docs/reference/folded.md."""

from ramnet_hdl.core import USER_BITS
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.core import FoldedCore
from ramnet_hdl.folded.design import FoldedDesign
from ramnet_hdl.folded.device import Bus, Device, Status
from ramnet_hdl.folded.intake import learn_user
from ramnet_hdl.folded.inventory import estimate
from ramnet_hdl.folded.loading import load_writes
from ramnet_hdl.folded.needs import room_for
from ramnet_hdl.folded.registers import register_map
from ramnet_hdl.folded.support import FOLDED, can_fold

__all__ = [
    "FOLDED",
    "USER_BITS",
    "Bus",
    "Capacity",
    "Device",
    "FoldedCore",
    "FoldedDesign",
    "Status",
    "can_fold",
    "estimate",
    "learn_user",
    "load_writes",
    "register_map",
    "room_for",
]
