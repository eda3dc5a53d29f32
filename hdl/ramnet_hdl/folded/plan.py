"""The former name of `FoldedDesign`, until the boards have moved to the new one."""

from ramnet_hdl.folded.design import FoldedDesign

Plan = FoldedDesign
