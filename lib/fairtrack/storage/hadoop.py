"""Files on any file system that Spark reads, through the driver's JVM and with its credentials."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from posixpath import basename, dirname
from typing import IO, Any

from fairtrack.core.errors import InputError
from fairtrack.runtime.session import spark_session
from fairtrack.storage.file import File

_CHUNK_BYTES = 1 << 20
# These rename in one step. An object store copies file by file, but shows no file until it is whole.
_RENAMING = {"file", "hdfs", "viewfs", "webhdfs", "swebhdfs", "abfs", "abfss"}


@contextmanager
def _as_os_error() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except Py4JJavaError as error:
        raise OSError(error.java_exception.toString()) from None
    except PySparkException as error:
        # PySpark has its own classes for some of Java's, such as the one for a malformed URI.
        raise OSError(str(error)) from None


class HadoopFiles:
    def __init__(self, path: str) -> None:
        context: Any = spark_session().sparkContext
        self._gateway = context._gateway
        self._path = context._jvm.org.apache.hadoop.fs.Path
        try:
            with _as_os_error():
                self._files = self._path(path).getFileSystem(context._jsc.hadoopConfiguration())
                if self._files.getScheme() == "file":
                    # Its .crc files go stale when a file is written again by its plain path.
                    self._files = self._files.getRawFileSystem()
        except OSError as error:
            raise InputError(f"Spark cannot reach {path}: {error}.") from None

    @_as_os_error()
    def exists(self, path: str) -> bool:
        return self._files.exists(self._path(path))

    @_as_os_error()
    def is_folder(self, path: str) -> bool:
        return self._files.isDirectory(self._path(path))

    @_as_os_error()
    def matches(self, pattern: str) -> list[str]:
        if self.exists(pattern):
            return [self._files.makeQualified(self._path(pattern)).toString()]
        found = self._files.globStatus(self._path(pattern)) or []
        return sorted(status.getPath().toString() for status in found)

    @_as_os_error()
    def files_under(self, path: str) -> list[File]:
        files = []
        statuses = self._files.listFiles(self._path(path), True)
        while statuses.hasNext():
            status = statuses.next()
            files.append(File(status.getPath().toString(), status.getLen(), status.getModificationTime()))
        return sorted(files, key=lambda file: file.path)

    @_as_os_error()
    def open(self, path: str) -> IO[bytes]:
        size = self._files.getFileStatus(self._path(path)).getLen()
        return io.BufferedReader(_JavaStream(self._files.open(self._path(path)), size), _CHUNK_BYTES)

    @_as_os_error()
    def write(self, path: str, content: bytes) -> None:
        target = f"{dirname(path)}/.{basename(path)}.unfinished" if self.can_rename(path) else path
        stream = self._files.create(self._path(target), True)
        try:
            for start in range(0, len(content), _CHUNK_BYTES):
                stream.write(bytearray(content[start : start + _CHUNK_BYTES]))
        finally:
            stream.close()
        if target != path:
            self.rename(target, path)

    @_as_os_error()
    def delete(self, path: str) -> None:
        self._files.delete(self._path(path), True)

    def delete_if_empty(self, folder: str) -> None:
        with suppress(OSError), _as_os_error():
            if self.is_folder(folder):
                self._files.delete(self._path(folder), False)

    def can_rename(self, path: str) -> bool:
        return self._path(path).toUri().getScheme() in _RENAMING

    @_as_os_error()
    def rename(self, path: str, to: str) -> None:
        source, target = self._path(path), self._path(to)
        self._files.mkdirs(target.getParent())
        if self._files.rename(source, target):
            return
        # HDFS replaces a file only when asked to, through this other interface.
        hadoop = self._gateway.jvm.org.apache.hadoop.fs
        options = self._gateway.new_array(hadoop.Options.Rename, 1)
        options[0] = hadoop.Options.Rename.OVERWRITE
        hadoop.FileContext.getFileContext(source.toUri(), self._files.getConf()).rename(
            source, target, options
        )


class _JavaStream(io.RawIOBase):
    def __init__(self, stream: Any, size: int) -> None:
        self._stream = stream
        self._size = size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    @_as_os_error()
    def readinto(self, buffer: Any) -> int:
        content = self._stream.readNBytes(min(len(buffer), _CHUNK_BYTES))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(_CHUNK_BYTES), b""))

    @_as_os_error()
    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._stream.getPos(), io.SEEK_END: self._size}[whence]
        self._stream.seek(origin + offset)
        return origin + offset

    def close(self) -> None:
        if not self.closed:
            self._stream.close()
        super().close()
