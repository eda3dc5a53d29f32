"""A core's Verilog and manifest, after checking that they belong to the model that will judge them."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np

import ramnet_hdl
from ramnet.errors import CheckFailed, InputError
from ramnet.files import PathLike
from ramnet.network import Array, Network, Schema
from ramnet.network.packing import input_offsets, sample_bytes
from ramnet.scaling import Scaling
from ramnet.stages import Field, ResultLayout, Value
from ramnet_hdl.core import USER_BITS
from ramnet_hdl.folded import Capacity, load_writes
from ramnet_hdl.folded.capacity import check_schema, signal_hash
from ramnet_hdl.folded.support import output_hash
from ramnet_hdl.manifest import Manifest, Port
from ramnet_hdl.options import Options, flag
from ramnet_hdl.registers import Write

BENCH_WIRES = "scores", "scores_valid"
"""The wires of the top module that benches read besides its ports."""
VALUE_WIRES = "values", "values_valid"
"""Those that a stream core adds: the beats that its front end hands to the voting part."""
TIMING_COMMENT = r"// Latency (\d+), interval (\d+)"
MOST_CLOCKS = 1 << 24
"""No core is slower than this, so a manifest that says so is damaged."""


class Promises(NamedTuple):
    """What the judge holds a core to. The defaults are a generated core's; other people's RTL promises less."""

    decision: bool = True
    last: bool = True
    """Whether a result's TLAST is compared."""
    registered: bool = True
    """Whether a result comes at least a clock after its sample, and the reset reaches no output within its clock."""
    timing: bool = True
    """Whether the manifest's latency and interval hold."""
    latency: int | None = None
    """Without that, the exact clocks for a sample that need not wait for another, if they are fixed."""
    never_waits: bool = False
    """Whether that holds for every sample."""
    patience: int = 0
    """The clocks that the core may stand still for, beyond what the manifest implies."""


EVERYTHING = Promises()


@dataclass(frozen=True)
class Shipped:
    network: Network
    """The network from the core's port on: without its encoder if the core is."""
    manifest: Manifest
    verilog: str
    model_hash: str = ""
    """Of the whole model that `network` is from."""
    load: tuple[Write, ...] = ()
    """If the core was made from another model, the register writes that put this one into it."""
    promises: Promises = EVERYTHING

    @classmethod
    def of(
        cls, network: Network, rtl: PathLike | None = None, options: Options | None = None, *, may_load: bool = False
    ) -> Self:
        """The core in the folder `rtl`, where `options.name` picks one of several; else a new one with `options`.

        With `may_load`, a reloadable core may have been made from another model, provided that this one fits.
        """
        options = options or Options()
        if rtl is None:
            manifest, files = ramnet_hdl.render(network, options)
            verilog = files[f"{manifest.name}.v"]
        else:
            manifest = find_manifest(rtl, options)
            verilog = _read(Path(rtl, f"{manifest.name}.v"))
            for field, value in vars(options).items():
                is_default_or_same = value in (getattr(Options, field), getattr(manifest.options, field))
                names_the_voting_part = field == "arch" and value == manifest.options.voting
                if not (is_default_or_same or names_the_voting_part):
                    raise InputError(
                        f"the core in {rtl} was generated with another {flag(field)}. Drop that option, or --rtl."
                    )
        core = cls(manifest.options.core_network(network), manifest, verilog, network.hash)
        if may_load and manifest.options.writable and manifest.hash != network.hash:
            core._check_fit(network)
            core = core.loaded_with(core.network, network.hash)
        if problem := core._disagreement(network):
            raise CheckFailed(f"{problem}. Give the model that the core was made from, or run `ramnet generate` again.")
        return core

    def loaded_with(self, network: Network, model_hash: str) -> Self:
        """This core, holding another network that fits."""
        return replace(self, network=network, model_hash=model_hash, load=tuple(load_writes(network, self.capacity)))

    @property
    def _folded_details(self) -> dict[str, Any]:
        details = self.manifest.details
        return cast(dict[str, Any], details.get("voting", details))

    @cached_property
    def capacity(self) -> Capacity:
        """What a reloadable core can hold, by its manifest."""
        network = self.network
        try:
            details = self._folded_details
            if not all(isinstance(size, int) and size >= 0 for size in details["capacity"].values()):
                raise TypeError
            return Capacity(
                network.after_front_end().schema,
                **details["capacity"],
                n_scores=network.n_scores,
                output_hash=details.get("output_hash", output_hash(network.output)),
                signal_hash=signal_hash(network),
            )
        except (KeyError, TypeError, AttributeError):
            name = self.manifest.name
            raise InputError(f"{name}.json does not give the core's capacity. Run `ramnet generate` again.") from None

    def _check_fit(self, model: Network) -> None:
        """Refuse a model that a load cannot put into this core."""
        manifest, capacity = self.manifest, self.capacity
        try:
            if manifest.options.encoder:
                check_schema(model.schema, None, manifest.schema_hash)
            check_schema(
                capacity.schema, capacity.signal_hash, self._folded_details.get("schema_hash", capacity.schema_hash)
            )
            capacity.check(self.network)
            if (len(manifest.answers), manifest.fraction_bits) != (len(model.answers), _fraction_bits(model)):
                raise InputError("its output differs from the core's, in its answers or its scale. Train with --like.")
        except InputError as error:
            raise type(error)(f"this model cannot be loaded into {manifest.name}: {error}") from None

    def _disagreement(self, model: Network) -> str | None:
        """In words, how the model, the manifest and the Verilog do not belong together."""
        manifest, name = self.manifest, self.manifest.name
        if manifest.hash != model.hash and not self.load:
            return f"{name}.json belongs to model {manifest.hash[:12]}, not to this one, {model.hash[:12]}"
        if manifest.hash not in self.verilog:
            return f"{name}.v does not carry the hash of {'its' if self.load else 'this'} model, {manifest.hash[:12]}"
        schema, output, options = self.network.schema, self.network.output, manifest.options
        sizes = sample_bytes(schema), self.result_layout.bytes
        widths = [options.sample_width or 8 * sizes[0], options.result_width or 8 * sizes[1]]
        widths_of = {"in_data": widths[0], "in_user": USER_BITS, "out_data": widths[1], "out_keep": widths[1] // 8}
        directions = manifest.pins.directions
        streams = {Port(pin, directions[pin], widths_of.get(role, 1)) for role, pin in self.pins.items()}
        inputs = zip(schema.inputs, input_offsets(schema), strict=True)
        timing = manifest.latency, manifest.interval
        # A loaded model may have named its spare classes since. Its schema's hash has been compared.
        label = (lambda name: "") if self.load else str
        agreements = {
            "schema": manifest.schema_hash in (model.schema.hash, schema.hash),
            "classes": list(map(label, manifest.classes)) == list(map(label, schema.classes)),
            "answers": list(map(label, manifest.answers)) == list(map(label, self.network.answers))
            and (manifest.task, manifest.targets) == (schema.task, schema.targets),
            "fraction bits": manifest.fraction_bits == _fraction_bits(model),
            "input rules": manifest.inputs == schema.inputs,
            "windowing": manifest.windowing == schema.windowing,
            "options": bool(options.stream_flag) == bool(schema.windowing)
            and (options.scores or not output.always_gives_scores),
            "values": not schema.windowing
            or (type(self.values_bits) is int and self.values_bits > 0 and not self.values_bits % 8),
            "ports": streams <= set(manifest.ports)
            and sorted((port.name, port.direction) for port in manifest.ports) == sorted(directions.items()),
            "sizes": [(layout.bytes, layout.beats) for layout in (manifest.sample, manifest.result)]
            == [(size, -(-8 * size // width)) for size, width in zip(sizes, widths, strict=True)],
            "sample layout": list(manifest.sample.fields)
            == [Field(rule.name, offset, rule.bits, rule.signed) for rule, offset in inputs],
            "result layout": [replace(field, name=label(field.name)) for field in manifest.result.fields]
            == [replace(field, name=label(field.name)) for field in self.result_layout.fields],
            "timing": all(0 < clocks < MOST_CLOCKS for clocks in timing)
            and all(tuple(map(int, said)) == timing for said in re.findall(TIMING_COMMENT, self.verilog)),
        }
        wrong = [what for what, agrees in agreements.items() if not agrees]
        return f"{name}.json does not match the model or the Verilog in its {' and '.join(wrong)}" if wrong else None

    @property
    def result_layout(self) -> ResultLayout:
        """As the model gives it. The manifest must agree."""
        return self.network.result_layout(with_scores=self.manifest.options.scores)

    def beats(self, integers: Array, seed: int) -> Array:
        """The (samples, beats, bytes) that carry these samples, with junk wherever there is padding."""
        manifest = self.manifest
        padding = np.ones(8 * manifest.sample_stride, dtype=bool)
        for field in manifest.sample.fields:
            padding[field.offset : field.offset + field.bits] = False
        mask = np.packbits(padding, bitorder="little")
        samples = np.frombuffer(manifest.pack(integers), dtype=np.uint8).reshape(-1, manifest.sample_stride).copy()
        padded = np.flatnonzero(mask)
        junk = np.random.default_rng(seed).integers(256, size=(len(samples), len(padded)), dtype=np.uint8)
        samples[:, padded] |= junk & mask[padded]
        return samples.reshape(len(samples), manifest.sample.beats, -1)

    @property
    def wires(self) -> tuple[str, ...]:
        return BENCH_WIRES + (VALUE_WIRES if self.values_bits else ())

    @property
    def values_bits(self) -> int:
        """The width of the `values` wire, or 0 if there is no front end."""
        return cast(int, self.manifest.details.get("values_bits", 0)) if self.manifest.windowing else 0

    @cached_property
    def value_schema(self) -> Schema:
        """A front end's values lie on that wire as a sample of this schema would."""
        return self.network.after_front_end().schema

    @property
    def sample_steps(self) -> int:
        """The time steps of a window, the pixels of a frame, or 1 for a core that takes rows."""
        if self.manifest.frames:
            return self.manifest.frames.n_pixels
        return self.manifest.windowing.window if self.manifest.windowing else 1

    @property
    def scaling(self) -> Scaling | None:
        return self.manifest.frames.scaling if self.manifest.frames else None

    @property
    def sample_clocks(self) -> int:
        """The clocks that a whole sample takes to go in."""
        return self.sample_steps * self.manifest.interval

    @property
    def verilog_hash(self) -> str:
        return text_hash(self.verilog)

    @property
    def is_axis(self) -> bool:
        """Whether samples come by AXI4-Stream."""
        return self.manifest.options.takes_axis

    @property
    def pins(self) -> dict[str, str]:
        """The port for the clock, the reset and each role in the streams."""
        pins = self.manifest.pins
        return {"clock": pins.clock, "reset": pins.reset, **pins.streams}

    def __str__(self) -> str:
        options = self.manifest.options
        facts: list[str] = [options.arch, options.interface]
        if options.voting:
            facts.append(f"{options.voting} voting")
        if options.bus_width:
            facts.append(f"{options.bus_width}-bit bus")
        if options.stream_input:
            facts.append("stream input")
        if options.framing:
            facts.append(f"{options.framing} framing")
        if scaling := self.scaling:
            facts.append(f"frames {scaling.frame[1]} wide and {scaling.frame[0]} high, scaled down by {scaling.factor}")
        if not options.encoder:
            facts.append("no encoder")
        facts += [name for name in ("scores", "reloadable", "trainable") if getattr(options, name)]
        loaded = f", loaded with model {self.model_hash[:12]}" if self.load else ""
        return f"{options.name} ({', '.join(facts)}){loaded}"


def find_manifest(rtl: PathLike, options: Options) -> Manifest:
    """That of the core that `options` names or, if they have the default name, of the folder's only core."""
    is_named = options.name != Options.name or Path(rtl, f"{options.name}.json").is_file()
    return Manifest.find(rtl, options.name if is_named else None)


def _fraction_bits(network: Network) -> tuple[int, ...]:
    return network.output.fraction_bits if isinstance(network.output, Value) else ()


def text_hash(text: str) -> str:
    """The SHA-256 of a text, as `sha256sum` gives it for the file."""
    return hashlib.sha256(text.encode()).hexdigest()


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace")  # Line ends stay as they are.
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Write it with `ramnet generate`.") from error
