"""A generated driver, compiled under the sanitizers, whose bus accesses reach the core's real Verilog in Icarus."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import jinja2

from ramnet_hdl import generate, tools

FLAGS = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror", "-pedantic"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
OK, WRONG_CORE, OUT_OF_RANGE, TIMEOUT, NO_RESULT, BUSY = range(0, -6, -1)
FLAGGED, REFUSED, DAMAGED, FOREIGN, NOT_LOADED = range(-6, -11, -1)


class Driven:
    """`call("classify", *inputs)` gives the code and what else the driver returned.

    `accesses` lists each (is_write, offset, value). `fault(is_write, offset)` may answer one in the core's place.
    """

    def __init__(self, program, simulator, manifest):
        self._program, self._simulator, self.manifest = program, simulator, manifest
        self.accesses, self.n_refused, self.fault = [], 0, lambda *access: None

    def call(self, name, *numbers):
        self._send(self._program, name, *(int(number) % 2**64 for number in numbers))
        while (line := self._program.stdout.readline().split())[:1] == [b"bus"]:
            is_write, offset, value = map(int, line[1:])
            self.accesses.append((is_write, offset, value))
            if (answer := self.fault(is_write, offset)) is None:
                answer = self.simulate(is_write, offset, value)
            if not is_write:
                self._send(self._program, answer)
        assert line[:1] == [b"="], "the driver crashed; see main.log"
        return [int(field) for field in line[1:]]

    def code(self, name, *numbers):
        return self.call(name, *numbers)[0]

    def text(self, name, *numbers):
        return bytes(self.call(name, *numbers)[1:]).decode()

    def load(self, image):
        self.call("image", len(image), *image)
        return self.code("load")

    def simulate(self, command, first=0, second=0):
        self._send(self._simulator, command, first, second)
        value, refused = map(int, self._simulator.stdout.readline().split())
        self.n_refused += refused
        return value

    def reset(self):
        self.simulate(2)

    def irq_after(self, clocks):
        return self.simulate(3, clocks)

    def read(self, addresses):
        return [self.simulate(0, address) for address in addresses]

    def write(self, writes):
        for address, value in writes:
            self.simulate(1, address, value)

    @staticmethod
    def _send(process, *fields):
        process.stdin.write(" ".join(map(str, fields)).encode() + b"\n")


@contextmanager
def driven(network, folder, **options):
    manifest = generate(network, folder, name="net", **options)
    header, number = (folder / "net_driver.h").read_text(), "(uint32_t)number()"
    by_class = "class_index" in header
    calls = dict.fromkeys(["start", "step"], "&device, inputs") | dict.fromkeys(["take", "wait"], "&device, &result")
    calls |= dict.fromkeys(
        ["set_threshold", "set_margin", "set_learning", "enable_interrupt"], "&device, (int)number()"
    )
    calls |= {
        "classify": "&device, inputs, &result",
        "learn": f"&device, inputs, {number}, &result" if by_class else "&device, inputs, &result",
        "set_bleach": f"&device, first, {number}" if by_class else "&device, first",
        "clear": "&device",
        "restart": "&device",
        "load": "&device, image, size",
        "image_label": f"image, size, {number}",
    }
    environment = jinja2.Environment(loader=jinja2.PackageLoader("ramnet_sim.templates", "."), trim_blocks=True)
    values = {"calls": calls, "header": header, "manifest": manifest, "uses_registers": True}
    values["has"] = lambda name: f"net_device_{name}(" in header or f"net_device_{name};" in header
    for name in "main.c", "server.v":
        template = Path(__file__).with_name(f"driver_{name}.jinja").read_text()
        (folder / name).write_text(environment.from_string(template).render(values))
    tools.run("cc", [*FLAGS, *SANITIZERS, "main.c", "net_driver.c", "-o", "main"], cwd=folder)
    tools.run("iverilog", ["-g2005", "server.v", "net.v"], cwd=folder)
    with ExitStack() as stack:
        # The driver has no heap, and the leak check cannot run in some containers.
        main = tools.start(
            folder / "main", cwd=folder, log="main.log", pipes=True, env={"ASAN_OPTIONS": "detect_leaks=0"}
        )
        simulator = tools.start("vvp", ["a.out"], cwd=folder, log="vvp.log", pipes=True)
        yield Driven(stack.enter_context(main), stack.enter_context(simulator), manifest)
