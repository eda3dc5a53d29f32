"""What a proof has shown, in the words that `prove` and the report print."""

from dataclasses import dataclass, field


@dataclass
class Claims:
    shown: list[str] = field(default_factory=list)
    not_shown: list[str] = field(default_factory=list)
    is_whole: bool = True
    """Whether the results have been shown to be the model's, whatever happens at the core's ports."""

    def leave_out(self, case: str) -> None:
        """Note something that may happen at the ports, and that the proof does not cover."""
        self.not_shown.append(case)
        self.is_whole = False
