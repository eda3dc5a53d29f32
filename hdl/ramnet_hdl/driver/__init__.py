"""What firmware needs: a core's C driver, and the update images that it loads. See docs/how-to/firmware.md."""

from ramnet_hdl.driver.sources import driver_files
from ramnet_hdl.driver.update import Update

__all__ = ["Update", "driver_files"]
