"""Files as cameras, scanners and editors write them, each with the picture that it shows."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from .pixels import SIDEWAYS, decoded, encoded, exif, photo, segment, without_segments

RGB = photo()
GRAY = np.asarray(Image.fromarray(RGB).convert("L"))
ALPHA = np.tile(np.linspace(-60, 320, 75).clip(0, 255).astype(np.uint8), (50, 1))
PALETTE = Image.fromarray(RGB).quantize(200)
JPEG = encoded(RGB, "JPEG", quality=90)
PROGRESSIVE = encoded(RGB, "JPEG", quality=90, progressive=True)
CMYK_JPEG = encoded(Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=90)
FIXTURES = Path(__file__).parents[1] / "fixtures" / "jpeg"


def as_rgb(pixels):
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def over(pixels, alpha, background=255):
    opacity = alpha[..., None] / 255
    return np.rint(as_rgb(pixels) * opacity + np.multiply(background, 1 - opacity))


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def opencv(extension, pixels, *parameters):
    return cv2.imencode(extension, pixels, list(parameters))[1].tobytes()


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def bmp(rows, bits, *, top_down=False, compression=0, header_tail=b"", palette=b""):
    """A 75x50 BMP around finished rows."""
    fields = (40 + len(header_tail), 75, -50 if top_down else 50, 1, bits, compression, len(rows))
    header = struct.pack("<IiiHHII8xI4x", *fields, len(palette) // 4) + header_tail + palette
    start = 14 + len(header)
    return b"BM" + struct.pack("<III", start + len(rows), 0, start) + header + rows


def jpeg_files():
    """`name: (file, a plain file with the same picture)`, for Pillow to read the second."""
    scan = JPEG.index(b"\xff\xda")
    adobe = CMYK_JPEG.index(b"Adobe") + 11
    restarts = encoded(RGB, "JPEG", restart_marker_blocks=3)
    sampling = cv2.IMWRITE_JPEG_SAMPLING_FACTOR
    second = Image.fromarray(255 - RGB)
    plain = {
        "baseline": JPEG,
        "progressive": PROGRESSIVE,
        "gray": encoded(GRAY, "JPEG"),
        "rgb_components": encoded(RGB, "JPEG", keep_rgb=True),
        "cmyk": CMYK_JPEG,
        "cmyk_progressive": encoded(Image.fromarray(RGB).convert("CMYK"), "JPEG", progressive=True),
        "cmyk_unmarked": without_segments(CMYK_JPEG, 0xEE),
        "ycck": CMYK_JPEG[:adobe] + b"\2" + CMYK_JPEG[adobe + 1 :],
        "sampling_411": opencv(".jpg", RGB, sampling, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_411),
        "sampling_440": opencv(".jpg", RGB, sampling, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440),
        "coarse_tables": encoded(RGB, "JPEG", qtables=[[300] * 64] * 2),
        "restarts": restarts,
        "progressive_restarts": encoded(RGB, "JPEG", progressive=True, restart_marker_rows=1),
        "stereo_pair": encoded(RGB, "MPO", save_all=True, append_images=[second]),
        "one_pixel": encoded(RGB[:1, :1], "JPEG"),
        **{path.stem: path.read_bytes() for path in sorted(FIXTURES.glob("*.jpg"))},
    }
    thumbnail = segment(0xE1, exif(1) + encoded(second, "JPEG"))
    untidy = {
        "motion_jpeg": without_segments(JPEG, 0xC4),
        "no_jfif": without_segments(JPEG, 0xE0),
        "no_end_marker": JPEG[:-2],
        "half_an_end_marker": JPEG[:-1],
        "video_after_the_end": JPEG + b"\0\0\0\x18ftypmp42" + bytes(range(256)),
        "zeros_after_the_end": JPEG + bytes(5000),
        "bytes_before_the_end": JPEG[:-2] + b"stray" * 9 + JPEG[-2:],
        "bytes_between_segments": JPEG[:scan] + b"stray bytes" + JPEG[scan:],
        "fill_before_the_scan": JPEG[:scan] + b"\xff" * 5 + JPEG[scan:],
        "zeros_in_scan_header": JPEG[: scan + 11] + bytes(3) + JPEG[scan + 14 :],
        "thumbnail": JPEG[:2] + thumbnail + JPEG[2:],
        "broken_exif": JPEG[:2] + segment(0xE1, b"Exif\0\0MM\0*\xff\xff\xff\xff") + JPEG[2:],
        "broken_profile": JPEG[:2] + segment(0xE2, b"ICC_PROFILE\0\7") + JPEG[2:],
        "empty_comment": JPEG[:2] + segment(0xFE, b"") + JPEG[2:],
    }
    return {
        **{name: (file, file) for name, file in plain.items()},
        **{name: (file, JPEG) for name, file in untidy.items()},
        "progressive_no_end_marker": (PROGRESSIVE[:-2], PROGRESSIVE),
        "cmyk_no_end_marker": (CMYK_JPEG[:-2], CMYK_JPEG),
        "bytes_before_a_restart": (restarts.replace(b"\xff\xd1", b"\0\0\0\xff\xd1"), restarts),
    }


def png_files():
    wide = (RGB.astype(np.uint16) << 8) + 77
    plain, keyed = encoded(RGB), np.where(ALPHA[..., None] == 0, [0, 254, 1], RGB).astype(np.uint8)
    turned = encoded(SIDEWAYS[6](RGB))
    return {
        "rgb": (plain, RGB),
        "gray": (encoded(GRAY), GRAY),
        "one_bit": (encoded(GRAY > 110), (GRAY > 110) * 255),
        "sixteen_bit": (opencv(".png", wide[..., ::-1]), RGB),
        "palette": (encoded(PALETTE), np.asarray(PALETTE.convert("RGB"))),
        "alpha": (encoded(np.dstack([keyed, ALPHA])), over(RGB, ALPHA)),
        "gray_alpha": (encoded(np.dstack([GRAY, ALPHA])), over(GRAY, ALPHA)),
        "colour_key": (encoded(keyed, transparency=(0, 254, 1)), over(RGB, (ALPHA > 0) * 255)),
        "animated": (encoded(RGB, save_all=True, append_images=[Image.fromarray(~RGB)]), RGB),
        "no_end_chunk": (plain[:-12], RGB),
        "bytes_after_the_end": (plain + b"more", RGB),
        "damaged_text": (plain[:33] + png_chunk(b"tEXt", b"a\0b")[:-1] + b"?" + plain[33:], RGB),
        "exif_after_pixels": (turned[:-12] + png_chunk(b"eXIf", exif(6)[6:]) + turned[-12:], RGB),
    }


def tiff_files():
    planes, rgba = RGB.transpose(2, 0, 1), np.dstack([RGB, ALPHA])
    premultiplied = np.dstack([over(RGB, ALPHA, 0), ALPHA]).astype(np.uint8)
    bits, few = GRAY > 110, Image.fromarray(RGB).quantize(16)
    cmyk = np.dstack([255 - RGB, ALPHA // 3])
    by_pillow = {
        "lzw": encoded(RGB, "TIFF", compression="tiff_lzw"),
        "packbits": encoded(RGB, "TIFF", compression="packbits"),
        "palette": encoded(PALETTE, "TIFF"),
        "small_palette": encoded(few, "TIFF", compression="tiff_lzw"),
        "one_bit": encoded(bits, "TIFF"),
        "fax": encoded(bits, "TIFF", compression="group4"),
        "fax_white_is_zero": encoded(bits, "TIFF", compression="group4", tiffinfo={262: 0}),
        "fax_low_bit_first": encoded(bits, "TIFF", compression="group4", tiffinfo={266: 2}),
        "cmyk": tiff(cmyk, photometric="separated"),
        "jpeg": encoded(RGB, "TIFF", compression="jpeg"),
        "jpeg_gray": encoded(GRAY, "TIFF", compression="jpeg"),
        "jpeg_ycbcr": encoded(Image.fromarray(RGB).convert("YCbCr"), "TIFF", compression="jpeg"),
    }
    return {
        **{name: (file, decoded(file)) for name, file in by_pillow.items()},
        "big_endian_16_bit": (tiff(RGB.astype(np.uint16) * 257, byteorder=">"), RGB),
        "big_tiff": (tiff(RGB, bigtiff=True), RGB),
        "predictor": (tiff(RGB, compression="zlib", predictor=True), RGB),
        "planar": (tiff(planes, photometric="rgb", planarconfig="separate"), RGB),
        "tiled": (tiff(RGB, tile=(16, 32)), RGB),
        "planar_tiled": (
            tiff(planes, byteorder=">", photometric="rgb", tile=(16, 16), compression="zlib"),
            RGB,
        ),
        "float": (tiff(RGB.astype(np.float32) / 255, photometric="rgb"), RGB),
        "double_gray": (tiff(GRAY / 255), GRAY),
        "white_is_zero": (tiff(255 - GRAY, photometric="miniswhite"), GRAY),
        "alpha": (encoded(rgba, "TIFF"), over(RGB, ALPHA)),
        "undeclared_alpha": (opencv(".tif", rgba[..., [2, 1, 0, 3]]), over(RGB, ALPHA)),
        "premultiplied": (tiff(premultiplied, extrasamples=["assocalpha"]), over(RGB, ALPHA)),
        "gray_alpha": (encoded(np.dstack([GRAY, ALPHA]), "TIFF"), over(GRAY, ALPHA)),
    }


def bmp_files():
    bgra = np.dstack([RGB[..., ::-1], ALPHA])
    blank = np.dstack([RGB[..., ::-1], 0 * ALPHA])
    masks = struct.pack("<4I52x", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    runs = b"".join(bytes([75, row % 2, 0, 0]) for row in range(50)) + b"\0\1"
    by_pillow = {
        "rgb": encoded(RGB, "BMP"),
        "gray": encoded(GRAY, "BMP"),
        "palette": encoded(PALETTE, "BMP"),
        "one_bit": encoded(GRAY > 110, "BMP"),
        "run_length": bmp(runs, 8, compression=1, palette=b"\x10\x80\xf0\0\xc0\x20\x40\0"),
    }
    with_masks = {"top_down": True, "compression": 3, "header_tail": masks}
    return {
        **{name: (file, decoded(file)) for name, file in by_pillow.items()},
        "top_down": (bmp(blank.tobytes(), 32, top_down=True), RGB),
        "alpha": (bmp(bgra.tobytes(), 32, **with_masks), over(RGB, ALPHA)),
        "blank_alpha": (bmp(blank.tobytes(), 32, **with_masks), RGB),
    }


def gif_and_webp_files():
    painted, indices = np.asarray(PALETTE.convert("RGB")), np.asarray(PALETTE)
    more = {"save_all": True, "append_images": [Image.fromarray(~RGB)]}
    lossy = encoded(RGB, "WEBP", quality=90)
    return {
        "gif": (encoded(PALETTE, "GIF", interlace=False), painted),
        "gif_interlaced": (encoded(PALETTE, "GIF", interlace=True), painted),
        "gif_animated": (encoded(PALETTE, "GIF", **more), painted),
        "gif_cut_out": (
            encoded(PALETTE, "GIF", transparency=5),
            over(painted, (indices != 5) * 255),
        ),
        "webp_lossy": (lossy, decoded(lossy)),
        "webp_lossless": (encoded(RGB, "WEBP", lossless=True), RGB),
        "webp_alpha": (encoded(np.dstack([RGB, ALPHA]), "WEBP", lossless=True), over(RGB, ALPHA)),
        "webp_animated": (encoded(RGB, "WEBP", lossless=True, **more), RGB),
    }


def all_files():
    """`name: (file, the upright RGB picture on white)`."""
    jpegs = {name: (file, decoded(plain)) for name, (file, plain) in jpeg_files().items()}
    groups = {"jpeg_": jpegs, "png_": png_files(), "tiff_": tiff_files(), "bmp_": bmp_files()}
    return {
        prefix + name: (file, as_rgb(picture))
        for prefix, group in (groups | {"": gif_and_webp_files()}).items()
        for name, (file, picture) in group.items()
    }
