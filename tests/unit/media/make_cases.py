"""Fills a folder with pictures, the pixels that Pillow or OpenCV make of them, and index.txt, which pairs them."""

import io
import itertools
import shutil
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import odd_files
import skimage.data
from PIL import Image, ImageFile, ImageOps

FOLDER = Path(sys.argv[1])
FILTERS = {
    "bilinear": (Image.Resampling.BILINEAR, cv2.INTER_LINEAR),
    "bicubic": (Image.Resampling.BICUBIC, cv2.INTER_CUBIC),
    "nearest": (Image.Resampling.NEAREST, cv2.INTER_NEAREST),
}
FITS = ["stretch", "crop", "letterbox"]
CAT = Image.fromarray(skimage.data.chelsea())
SMALL = CAT.resize((70, 45))
RANDOM = np.random.default_rng(0)
ImageFile.MAXBLOCK = 2**20  # Pillow's guess is too small for an optimised JPEG of noise.
index = []


def encoded(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def keep(name, file):
    """Returns the name. The extension chooses the format of a picture that is not yet encoded."""
    if isinstance(file, Image.Image):
        file.save(FOLDER / name)
    else:
        (FOLDER / name).write_bytes(file)
    return name


def exif(orientation, endian="<"):
    tags = Image.Exif()
    tags.endian = endian
    tags[0x112] = orientation
    return tags.tobytes()


def noise(width, height):
    """Black beside white in every channel: the worst case for overshoot and for ties."""
    return Image.fromarray(RANDOM.integers(0, 2, (height, width, 3), np.uint8) * 255)


def fitted(picture, size, fit, filter, antialias):
    def resized(to):
        pillow, opencv = FILTERS[filter]
        if antialias:
            return picture.resize(to, pillow)
        return Image.fromarray(cv2.resize(np.asarray(picture), to, interpolation=opencv))

    if fit == "stretch":
        return resized(size)
    if fit == "crop":
        short_side = int(size[0] / 0.875)
        large = resized(tuple(int(short_side * side / min(picture.size)) for side in picture.size))
        left, top = (round((side - size[0]) / 2) for side in large.size)
        return large.crop((left, top, left + size[0], top + size[1]))
    factor = min(size[0] / picture.width, size[1] / picture.height)
    small = resized(tuple(max(1, round(side * factor)) for side in picture.size))
    canvas = Image.new(picture.mode, size, "#727272")
    canvas.paste(small, ((size[0] - small.width) // 2, (size[1] - small.height) // 2))
    return canvas


def expect(group, name, size=None, fit="stretch", filter="bilinear", antialias=True, mode="RGB", like=None):
    picture = (like or ImageOps.exif_transpose(Image.open(FOLDER / name))).convert(mode)
    size = size or picture.size
    pixels = keep(f"{len(index)}.pixels", fitted(picture, size, fit, filter, antialias).tobytes())
    index.append(f"{group} {name} {pixels} {size[1]} {size[0]} {len(mode)} {fit} {filter} {antialias:d}\n")


def resizes():
    names = [keep("cat.png", CAT), keep("text.png", Image.fromarray(skimage.data.text()))]
    sizes = [(1, 1), (1, 300), (300, 1), (2, 3), (31, 57), (56, 56), (112, 112), (97, 400), (333, 120)]
    names += [keep(f"noise-{width}x{height}.png", noise(width, height)) for width, height in sizes]
    for name, fit, filter, antialias in itertools.product(names, FITS, FILTERS, [True, False]):
        for size in [(56, 56), (75, 75) if fit == "crop" else (101, 38)]:
            expect("pillow" if antialias else "opencv", name, size, fit, filter, antialias)
    for filter in FILTERS:
        expect("pillow", "cat.png", (224, 224), "crop", filter)
        expect("pillow", "noise-333x120.png", (28, 28), "letterbox", filter, mode="L")
        expect("opencv", "cat.png", (640, 640), "letterbox", filter, antialias=False)
    for width, height in (1, 60000), (60000, 1):
        name = keep(f"strip-{width}x{height}.png", noise(width, height))
        expect("pillow", name, (7, 7), "crop")
        expect("pillow", name, (32, 32), "letterbox")


def orientations():
    for value in range(1, 9):
        name = keep(f"turned-{value}.png", encoded(noise(83, 50), "PNG", exif=exif(value)))
        for fit, filter in itertools.product(FITS, FILTERS):
            expect("pillow", name, (35, 35), fit, filter)
            expect("opencv", name, (35, 35), fit, filter, antialias=False)
        expect("exact", keep(f"turned-{value}.webp", encoded(SMALL, "WEBP", exif=exif(value))))
        expect("exact", keep(f"turned-{value}.jpg", encoded(SMALL, "JPEG", exif=exif(value, ">"))))
    late = odd_files.png(np.asarray(SMALL), after=odd_files.chunk(b"eXIf", exif(6)[6:]))
    expect("exact", keep("late-exif.png", late), like=SMALL.transpose(Image.Transpose.ROTATE_270))


def kinds():
    alpha = SMALL.copy()
    alpha.putalpha(Image.fromarray(RANDOM.integers(0, 256, (45, 70), np.uint8)))
    rgb = np.asarray(SMALL)
    deep = rgb.astype(np.uint16) << 8 | 0xC0
    files = {
        **{f"{mode}.png": SMALL.convert(mode) for mode in ["1", "L", "LA", "P", "RGB"]},
        **{f"{mode}.bmp": SMALL.convert(mode) for mode in ["1", "L", "P", "RGB"]},
        **{f"alpha.{extension}": alpha for extension in ["png", "bmp", "webp"]},
        **{f"{name}.bmp": file for name, file in odd_files.bmps(rgb).items()},
        "2-bit.png": encoded(SMALL.quantize(4), "PNG", bits=2, transparency=1),
        "color-key.png": encoded(SMALL, "PNG", transparency=SMALL.getpixel((0, 0))),
        "16-bit.png": odd_files.png(deep),
        "interlaced.png": odd_files.png(rgb, interlaced=True),
        "interlaced-thin.png": odd_files.png(rgb[:, :1], interlaced=True),
        "animated.png": encoded(SMALL, "PNG", save_all=True, append_images=[ImageOps.invert(SMALL)]),
        "lossy.webp": SMALL,
        "lossless.webp": encoded(SMALL, "WEBP", lossless=True),
        "animated.webp": encoded(
            ImageOps.expand(SMALL.convert("RGBA"), 6), "WEBP", save_all=True, append_images=[alpha.resize((82, 57))]
        ),
    }
    for name, file in files.items():
        expect("exact", keep(f"kind-{name}", file))
        expect("pillow", f"kind-{name}", (14, 14), "crop")
    expect("exact", "kind-RGB.png", mode="L")
    # Pillow clips 16-bit grey at 255 instead of scaling it.
    expect("exact", keep("kind-16-bit-gray.png", odd_files.png(deep[..., :1])), like=SMALL.getchannel("R"))


def jpegs():
    def sampled(factor):
        return cv2.imencode(".jpg", np.asarray(SMALL), [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor])[1].tobytes()

    inks = Image.merge("CMYK", [*SMALL.split(), SMALL.convert("L")])
    cmyk = encoded(inks, "JPEG")
    transform_at = cmyk.index(b"Adobe") + 11
    files = {
        **{f"sampling-{kind}": encoded(SMALL, "JPEG", subsampling=kind) for kind in range(3)},
        "sampling-440": sampled(cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440),
        "sampling-411": sampled(cv2.IMWRITE_JPEG_SAMPLING_FACTOR_411),
        "progressive": encoded(SMALL, "JPEG", progressive=True),
        "optimized": encoded(SMALL, "JPEG", optimize=True),
        "restarts": encoded(SMALL, "JPEG", restart_marker_blocks=2),
        "noise": encoded(noise(70, 45), "JPEG", quality=100),
        "coarse": encoded(noise(70, 45), "JPEG", quality=3),
        "gray": encoded(SMALL.convert("L"), "JPEG"),
        "rgb": encoded(SMALL, "JPEG", keep_rgb=True),
        "cmyk": cmyk,
        "ycck": cmyk[:transform_at] + b"\2" + cmyk[transform_at + 1 :],
        "thin": encoded(SMALL.resize((1, 45)), "JPEG"),
        "flat": encoded(SMALL.resize((70, 1)), "JPEG"),
    }
    for name, file in files.items():
        expect("exact", keep(f"kind-{name}.jpg", file))
        expect("jpeg", f"kind-{name}.jpg", (14, 14), "crop")
    for name in "rocket.jpg", "retina.jpg", "hubble_deep_field.jpg":
        shutil.copy(Path(skimage.data.data_dir, name), FOLDER)
        expect("jpeg", name, (224, 224), "crop")
        for side, filter in itertools.product([56, 112], ["bilinear", "bicubic"]):
            expect("reduced", name, (side, side), "crop", filter)
    # Sides that no reduction divides, so that a mirrored picture starts with a partial pixel.
    for value, subsampling in zip(range(1, 9), itertools.cycle(range(3))):
        file = encoded(CAT.resize((897, 601)), "JPEG", exif=exif(value), quality=90, subsampling=subsampling)
        name = keep(f"large-{value}.jpg", file)
        expect("jpeg", name, (49, 49), "crop")
        for side, fit in itertools.product([25, 50, 100], ["stretch", "crop"]):
            expect("reduced", name, (side, side), fit)


def scans():
    """Long and short codes, full and empty blocks, and restarts, in scans of many chunks."""
    pictures = [CAT, noise(203, 150), Image.fromarray(skimage.data.text())]
    for number, (picture, quality, optimize) in enumerate(itertools.product(pictures, [1, 50, 95, 100], [False, True])):
        options = {"subsampling": number % 3, "restart_marker_blocks": [0, 1, 0, 7, 300][number % 5]}
        expect(
            "scan", keep(f"scan-{number}.jpg", encoded(picture, "JPEG", quality=quality, optimize=optimize, **options))
        )


def quirks():
    plain = encoded(SMALL, "JPEG")
    restarts = encoded(SMALL, "JPEG", restart_marker_blocks=2)
    tables_at, scan_at = plain.index(b"\xff\xc4"), plain.index(b"\xff\xda")
    files = {
        "no-end-marker": plain[:-2],
        "trailer": plain + b"a motion photo's video" + plain,
        "padding-before-end": plain[:-2] + bytes(40) + plain[-2:],
        "fill-before-end": plain[:-2] + b"\xff\xff" + plain[-2:],
        "fill-before-data": plain[:scan_at] + plain[scan_at:].replace(b"\xff\0", b"\xff\xff\xff\0"),
        "padding-in-header": plain[:scan_at] + bytes(3) + plain[scan_at:],
        "zeroed-scan-parameters": plain[: scan_at + 11] + bytes(3) + plain[scan_at + 14 :],
        "motion-jpeg-without-tables": plain[:tables_at] + plain[scan_at:],
        "padding-before-restart": restarts.replace(b"\xff\xd1", bytes(20000) + b"\xff\xff\xd1"),
        "jfif-2": plain.replace(b"JFIF\0\1", b"JFIF\0\2"),
        "orientation-0": encoded(SMALL, "JPEG", exif=exif(0)),
        "broken-exif": encoded(SMALL, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\xff"),
    }
    for name, file in files.items():
        expect("exact", keep(f"quirk-{name}.jpg", file), like=Image.open(io.BytesIO(plain)))
    rgb = np.asarray(SMALL)
    files = {
        "no-end.png": odd_files.png(rgb)[:-12],
        "bad-text-checksum.png": odd_files.png(rgb, before=odd_files.chunk(b"tEXt", b"a\0b")[:-4] + bytes(4)),
        "bad-profile.png": odd_files.png(rgb, before=odd_files.chunk(b"iCCP", b"p\0\0" + zlib.compress(b"x"))),
        "spare-row.png": odd_files.png(rgb, surplus=bytes(211)),
        "no-last-padding.bmp": encoded(SMALL, "BMP")[:-2],
        "trailer.webp": encoded(SMALL, "WEBP", lossless=True) + bytes(9),
    }
    for name, file in files.items():
        expect("exact", keep(f"quirk-{name}", file), like=SMALL)


def refusals():
    for extension in "gif", "tiff", "avif", "jp2", "j2k", "pdf", "ico", "ppm":
        keep(f"other.{extension}", SMALL)
    pixel = np.zeros((1, 1, 3), np.uint8)
    keep("claims-2-billion.png", odd_files.png(pixel, size=(2**31 - 1, 2**31 - 1), interlaced=True))
    keep("claims-100-million.png", odd_files.png(pixel, size=(10000, 10000), interlaced=True))
    keep("claims-long-side.png", odd_files.png(pixel, size=(100_000_000, 1)))
    keep("surplus.png", odd_files.png(pixel, surplus=RANDOM.bytes(100_000)))
    keep("holds-png.bmp", odd_files.bmp(1, 1, 0, odd_files.png(pixel), compression=5))
    keep("jumps.bmp", odd_files.bmp(2, 2, 8, b"\0\2\1\1\1\1\0\1", compression=1, table=b"\7\7\7\0\11\11\11\0"))
    progressive = encoded(SMALL, "JPEG", progressive=True)
    first_scan = progressive.index(b"\xff\xda")
    second_scan = progressive.index(b"\xff\xc4", first_scan)
    whole_dc_scan = bytearray(progressive[first_scan:second_scan])
    whole_dc_scan[13] = 0  # With no bits left to refine, the scan may be repeated.
    keep("many-scans.jpg", progressive[:first_scan] + whole_dc_scan * 200 + b"\xff\xd9")
    keep("one-of-many-scans.jpg", progressive[:second_scan] + b"\xff\xd9")
    keep("lossless-gray.jpg", odd_files.lossless_jpeg(1))
    keep("lossless-rgb.jpg", odd_files.lossless_jpeg(3))
    keep("arithmetic.jpg", encoded(SMALL, "JPEG").replace(b"\xff\xc0\0\x11", b"\xff\xc9\0\x11"))
    keep("12-bit.jpg", encoded(SMALL, "JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"))


shutil.rmtree(FOLDER, ignore_errors=True)
FOLDER.mkdir(parents=True)
for make in resizes, orientations, kinds, jpegs, scans, quirks, refusals:
    make()
(FOLDER / "index.txt").write_text("".join(index))
