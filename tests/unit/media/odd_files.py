"""Writes the kinds of PNG, BMP and JPEG that Pillow reads but does not save."""

import itertools
import struct
import zlib

import numpy as np

ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(pixels, *, interlaced=False, size=None, before=b"", after=b"", surplus=b""):
    height, width, channels = pixels.shape
    passes = [pixels[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [pixels]
    rows = b"".join(b"\0" + row.astype(f">u{row.itemsize}").tobytes() for part in passes if part.size for row in part)
    kind = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    header = struct.pack(">IIBBBBB", *(size or (width, height)), 8 * pixels.itemsize, kind, 0, 0, interlaced)
    body = chunk(b"IHDR", header) + before + chunk(b"IDAT", zlib.compress(rows + surplus)) + after
    return b"\x89PNG\r\n\x1a\n" + body + chunk(b"IEND", b"")


def bmp(width, height, bits, data, *, compression=0, table=b"", header_size=40):
    if header_size == 12:
        header = struct.pack("<IHHHH", 12, width, height, 1, bits)
    else:
        header = struct.pack("<IiiHHII16x", header_size, width, height, 1, bits, compression, len(data))
    headers = (header + table).ljust(header_size, b"\0")
    return b"BM" + struct.pack("<I4xI", 14 + len(headers) + len(data), 14 + len(headers)) + headers + data


def padded_rows(rows):
    return b"".join(row.tobytes() + bytes(-row.nbytes % 4) for row in rows)


def nibbles(indices):
    return (indices[..., ::2] << 4 | indices[..., 1::2]).astype(np.uint8)


def run_length_coded(indices, bits):
    """Each row is six literal pixels, then runs."""
    data = b""
    for row in indices:
        literal = (row[:6] if bits == 8 else nibbles(row[:6])).tobytes()
        data += b"\0\6" + literal + bytes(len(literal) % 2)
        for index, run in itertools.groupby(row[6:].tolist()):
            data += bytes([len(list(run)), index if bits == 8 else index * 17])
        data += b"\0\0"
    return data + b"\0\1"


def bmps(rgb):
    """By name. The width must be even."""
    height, width, _ = rgb.shape
    red, green, blue = rgb.astype("<u4").transpose(2, 0, 1)
    indices = rgb[..., 1] >> 4
    colors = np.random.default_rng(1).integers(0, 256, (256, 4), np.uint8)
    palette = colors.tobytes()
    five_five_five = (red >> 3 << 10 | green >> 3 << 5 | blue >> 3).astype("<u2")
    five_six_five = (red >> 3 << 11 | green >> 2 << 5 | blue >> 3).astype("<u2")
    return {
        "top-down": bmp(width, -height, 24, padded_rows(rgb)),
        "os2": bmp(width, height, 8, padded_rows(indices), table=colors[:, :3].tobytes(), header_size=12),
        "4-bit": bmp(width, height, 4, padded_rows(nibbles(indices)), table=palette[:64]),
        "555": bmp(width, height, 16, padded_rows(five_five_five)),
        "565": bmp(
            width, height, 16, padded_rows(five_six_five), compression=3, table=struct.pack("<3I", 0xF800, 0x7E0, 0x1F)
        ),
        "v5-rgba": bmp(
            width,
            height,
            32,
            padded_rows(red | green << 8 | blue << 16),
            compression=3,
            table=struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF000000),
            header_size=124,
        ),
        "rle8": bmp(width, height, 8, run_length_coded(indices, 8), compression=1, table=palette),
        "rle4": bmp(width, height, 4, run_length_coded(indices, 4), compression=2, table=palette[:64]),
    }


def lossless_jpeg(channels):
    """Eight by eight pixels, each of which is the one-bit code for no change."""

    def segment(code, data):
        return bytes([0xFF, code]) + struct.pack(">H", len(data) + 2) + data

    names = b"RGB"[:channels]
    frame = struct.pack(">BHHB", 8, 8, 8, channels) + b"".join(bytes([name, 0x11, 0]) for name in names)
    scan = bytes([channels]) + b"".join(bytes([name, 0]) for name in names) + b"\1\0\0"
    headers = segment(0xC3, frame) + segment(0xC4, b"\0\1" + bytes(16)) + segment(0xDA, scan)
    return b"\xff\xd8" + headers + bytes(8 * channels) + b"\xff\xd9"
