"""The buses around a core. Each is one adapter, which alone names its pins.

To add a bus, write an `Edge` in a file of its own, list it in `EDGES`, and add its name to `options.Interface`.
"""

from ramnet_hdl.edges.axi_lite import AxiLiteAdapter
from ramnet_hdl.edges.axis import AxisEdge
from ramnet_hdl.edges.edge import Edge, Pins
from ramnet_hdl.edges.mapped import AxiLiteEdge, MappedEdge, WishboneEdge
from ramnet_hdl.edges.peripheral import Peripheral
from ramnet_hdl.edges.plain import PlainEdge
from ramnet_hdl.edges.wishbone import WishboneAdapter
from ramnet_hdl.options import Interface, Options

__all__ = [
    "AxiLiteAdapter",
    "AxiLiteEdge",
    "AxisEdge",
    "Edge",
    "MappedEdge",
    "Peripheral",
    "Pins",
    "PlainEdge",
    "WishboneAdapter",
    "WishboneEdge",
    "edge_type",
]

EDGES: dict[Interface, type[Edge]] = {
    "axis": AxisEdge,
    "plain": PlainEdge,
    "axi-lite": AxiLiteEdge,
    "wishbone": WishboneEdge,
}


def edge_type(options: Options) -> type[Edge]:
    """The adapter for the bus that some options ask for.

    Parameters
    ----------
    options : Options
        Its `interface` names the bus.

    Examples
    --------
    >>> edge_type(Options(interface="plain")).title
    'plain port'
    """
    return EDGES[options.interface]
