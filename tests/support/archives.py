"""Archives made in memory."""

import io
import tarfile
import zipfile

APP = (
    ("app", {"type": tarfile.DIRTYPE, "mode": 0o750}),
    ("app/run", b"run"),
    ("app/doc/readme", b"doc"),
    ("app/link", {"type": tarfile.SYMTYPE, "linkname": "run"}),
    ("app/twin", {"type": tarfile.LNKTYPE, "linkname": "app/run"}),
)


def tar(*members, compression="gz"):
    """Each member is a name, and then its content or its TarInfo fields."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, detail in members:
            info = tarfile.TarInfo(name)
            data, fields = (detail, {"size": len(detail)}) if isinstance(detail, bytes) else (b"", detail)
            for field, value in fields.items():
                setattr(info, field, value)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def zipped(name, data, mode):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        info = zipfile.ZipInfo(name)
        info.external_attr = mode << 16
        archive.writestr(info, data)
    return buffer.getvalue()
