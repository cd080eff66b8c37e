"""Local files that survive a power cut, as Lakewarden's do. PyIceberg's own FileIOs sync nothing."""

import io
import os

from pyiceberg.io import FileIO, InputFile, OutputFile


def sync_directory(directory):
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_directory(directory):
    if os.path.isdir(directory):
        return
    make_directory(os.path.dirname(directory))
    os.makedirs(directory, exist_ok=True)
    sync_directory(os.path.dirname(directory))


class SyncedStream(io.FileIO):
    def close(self):
        if not self.closed:
            os.fsync(self.fileno())
            sync_directory(os.path.dirname(self.name))
        super().close()


class SyncedFile(InputFile, OutputFile):
    def __len__(self):
        return os.path.getsize(self.location)

    def exists(self):
        return os.path.exists(self.location)

    def open(self, seekable=True):
        return open(self.location, "rb")

    def to_input_file(self):
        return self

    def create(self, overwrite=False):
        make_directory(os.path.dirname(self.location))
        return SyncedStream(self.location, "w" if overwrite else "x")


class SyncedFileIO(FileIO):
    def new_input(self, location):
        return SyncedFile(location)

    def new_output(self, location):
        return SyncedFile(location)

    def delete(self, location):
        os.remove(location if isinstance(location, str) else location.location)
