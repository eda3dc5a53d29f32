"""A model as the update image for a deployed core: a binary file, and the same bytes as a C array."""

import numpy as np

from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.network import Network
from ramnet_hdl.driver import Update
from ramnet_hdl.options import Options
from ramnet_sim.shipped import Shipped, find_manifest
from ramnet_sim.templates import render


def update_files(model: Network, rtl: PathLike | None, options: Options) -> dict[str, str | bytes]:
    if rtl is None:
        raise InputError("an update is made for one deployed core. Give its folder with --rtl.")
    manifest = find_manifest(rtl, options)
    if not manifest.options.writable:
        raise InputError(
            f"the core {manifest.name} cannot load another model. Generate one with --arch folded --reloadable."
        )
    core, name = Shipped.of(model, rtl, options, may_load=True), manifest.name
    image = Update.of(core.network, core.capacity).to_bytes()
    array = render("update.h", name=name, model_hash=model.hash, image=np.frombuffer(image, dtype=np.uint8))
    return {f"{name}_update.bin": image, f"{name}_update.h": array}
