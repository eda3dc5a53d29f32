"""What a core must compute, written from the manual's rules alone.

Nothing here may come from the generator, or one fault could sit on both sides of the proof. import-linter holds that.
"""

from ramnet.stages import BackEnd, Convolutions, FrontEnd
from ramnet_sim.proof.specification.stages import OUTPUTS, STAGES, TABLES

PROOF = BackEnd(
    "the proof", [FrontEnd, Convolutions, *STAGES, *TABLES, *OUTPUTS], "Check this core with `ramnet verify`"
)
