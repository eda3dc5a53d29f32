from .bitstream import build as build
from .catalogue import BOARDS as BOARDS
from .catalogue import Board as Board
from .catalogue import find_board as find_board
from .fitting import DoesNotFit as DoesNotFit
from .fitting import choose as choose
from .host import Connection as Connection
from .simulation.virtual import virtual_board as virtual_board
