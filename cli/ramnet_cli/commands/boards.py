"""`ramnet boards`."""

import json
from dataclasses import asdict

from ramnet_cli.arguments import AsJson
from ramnet_cli.console import show_table


def boards(as_json: AsJson = False) -> None:
    """List the boards that `ramnet build` and `ramnet run --virtual` know by name.

    Any other Amaranth platform can be given as module:Platform.

    Example: ramnet boards
    """
    from ramnet_boards import BOARDS

    rows = [
        {
            "board": board.name,
            "device": board.device,
            **(asdict(board.size) if board.size else {}),
            "clock_mhz": board.clock_hz / 1e6,
            "baud": board.baud(),
            "programmer": board.programmer[0],
        }
        for board in BOARDS.values()
    ]
    if as_json:
        print(json.dumps({"boards": rows}, indent=2))
    else:
        show_table([key.replace("_", " ") for key in rows[0]], [list(row.values()) for row in rows])
