"""Writes 16-bit frames as the time series of an ND2, CZI or LIF file.

Each file has the least metadata that its format's Python reader needs. Frames are written one by
one, so a file may be larger than the memory. A frame's axes are channels, rows and columns.
"""

import struct
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .scenes import Pixels

Frames = Sequence[Pixels]


def nd2_item(name: str, value: Any) -> bytes:
    """A whole number or a level of further items, in the binary metadata of ND2."""
    key = bytes([len(name) + 1]) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, int):
        return b"\x03" + key + struct.pack("<I", value)
    items = b"".join(nd2_item(*item) for item in value.items())
    sizes = struct.pack("<IQ", len(value), 13 + len(key) + len(items))
    return b"\x0b" + key + sizes + items + bytes(8 * len(value))


def write_nd2(path: Path, frames: Frames, is_lossless: bool = False) -> None:
    channels, height, width = frames[0].shape
    attributes = {
        "uiWidth": width,
        "uiWidthBytes": 2 * width * channels,
        "uiHeight": height,
        "uiComp": channels,
        "uiBpcInMemory": 16,
        "uiBpcSignificant": 16,
        "uiSequenceCount": len(frames),
        "eCompression": 0 if is_lossless else 2,
    }
    planes = {f"a{number}": {"uiCompCount": 1} for number in range(channels)}
    picture = {"sPicturePlanes": {"uiCount": channels, "sPlaneNew": planes}}
    listed, end = [], b"ND2 CHUNK MAP SIGNATURE 0000001!"
    with path.open("wb") as file:

        def chunk(name: bytes, data: bytes, name_length: int = 4072) -> None:
            listed.append(name + struct.pack("<QQ", file.tell(), len(data)))
            file.write(struct.pack("<IIQ", 0x0ABECEDA, name_length, len(data)))
            file.write(name.ljust(name_length, b"\0") + data)

        chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32)
        chunk(b"ImageAttributesLV!", nd2_item("SLxImageAttributes", attributes))
        chunk(b"ImageMetadataSeqLV|0!", nd2_item("SLxPictureMetadata", picture))
        for number, frame in enumerate(frames):
            pixels = np.moveaxis(frame, 0, -1).tobytes()
            stored = zlib.compress(pixels, 1) if is_lossless else pixels
            chunk(b"ImageDataSeq|%d!" % number, struct.pack("<d", 100 * number) + stored)
        chunk_map = b"".join(listed[1:]) + end + struct.pack("<Q", file.tell())
        chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", chunk_map, 32)


def split_zstd(plane: Pixels) -> bytes:
    """ZEN's default: all low bytes, then all high ones."""
    import imagecodecs

    halves = np.frombuffer(plane.tobytes(), np.uint8).reshape(-1, 2).T
    return b"\x03\x01\x01" + bytes(imagecodecs.zstd_encode(halves.tobytes(), level=1))


def jpeg_xr(plane: Pixels) -> bytes:
    import imagecodecs

    return bytes(imagecodecs.jpegxr_encode(plane, level=1.0))


CZI_COMPRESSIONS: dict[str, tuple[int, Callable[[Pixels], bytes]]] = {
    "none": (0, lambda plane: plane.tobytes()),
    "JPEG XR": (4, jpeg_xr),
    "zstd": (6, split_zstd),
}


def write_czi(path: Path, frames: Frames, compression: str = "none") -> None:
    (code, pack), (_, height, width) = CZI_COMPRESSIONS[compression], frames[0].shape
    entries = []
    with path.open("wb") as file:

        def segment(name: bytes, data: bytes) -> int:
            start, size = file.tell(), -(-len(data) // 32) * 32
            file.write(struct.pack("<16sQQ", name, size, len(data)) + data.ljust(size, b"\0"))
            return start

        segment(b"ZISRAWFILE", bytes(512))
        for time, frame in enumerate(frames):
            for channel, plane in enumerate(frame):
                axes = [(b"X", 0, width), (b"Y", 0, height), (b"C", channel, 1), (b"T", time, 1)]
                entry = struct.pack("<2siqii6xi", b"DV", 1, file.tell(), 0, code, len(axes))
                entry += b"".join(struct.pack("<4siifi", *axis, 0, axis[2]) for axis in axes)
                entries.append(entry)
                data = pack(plane)
                header = struct.pack("<iiq", 0, 0, len(data)) + entry
                segment(b"ZISRAWSUBBLOCK", header.ljust(256, b"\0") + data)
        xml = b"<ImageDocument><Metadata/></ImageDocument>"
        metadata = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
        listed = struct.pack("<i124x", len(entries)) + b"".join(entries)
        directory = segment(b"ZISRAWDIRECTORY", listed)
        file.seek(32)
        file.write(struct.pack("<i48xqq", 1, directory, metadata))


def write_lif(path: Path, frames: Frames) -> None:
    (channels, height, width), frame_bytes = frames[0].shape, frames[0].nbytes
    channel_list = "".join(
        '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535"'
        ' NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" BitInc="0"'
        f' BytesInc="{2 * height * width * channel}"/>'
        for channel in range(channels)
    )
    axes = "".join(
        f'<DimensionDescription DimID="{axis}" NumberOfElements="{count}" Origin="0" Length="1"'
        f' Unit="" BitInc="0" BytesInc="{stride}"/>'
        for axis, count, stride in [
            (1, width, 2),
            (2, height, 2 * width),
            (4, len(frames), frame_bytes),
        ]
    )
    size = frame_bytes * len(frames)
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="Project"><Children>'
        '<Element Name="Series"><Data><Image><ImageDescription>'
        f"<Channels>{channel_list}</Channels><Dimensions>{axes}</Dimensions>"
        f'</ImageDescription></Image></Data><Memory Size="{size}" MemoryBlockID="B"/></Element>'
        "</Children></Element></LMSDataContainerHeader>"
    )
    with path.open("wb") as file:
        file.write(struct.pack("<IIcI", 0x70, 2 * len(xml) + 5, b"*", len(xml)))
        file.write(xml.encode("utf-16-le"))
        file.write(struct.pack("<IIcQcI", 0x70, 16, b"*", size, b"*", 1) + b"B\0")
        for frame in frames:
            file.write(frame.tobytes())
