"""How text and types are written in C, alike in the driver and in the exported model."""

from ramnet.network import Schema

_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _-+.,:;()[]<>=")


def c_string(text: object) -> str:
    """A UTF-8 string literal, or NULL. Octal escapes cannot run into the next character or form a trigraph."""
    if text is None:
        return "NULL"
    encoded = str(text).encode(errors="surrogatepass")
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in encoded) + '"'


def input_type(schema: Schema) -> str:
    """The type of the port's integers. Where unsigned 64-bit inputs meet signed ones, those are in two's complement."""
    return "uint64_t" if schema.dtype.kind == "O" else f"{schema.dtype}_t"
