"""The importer for files from `whatran export`."""

from tracer.records import Session
from whatran.exports import is_export, read_export
from whatran.importers.importer import Importer, Source


class ExportImporter(Importer):
    def recognises(self, source: Source) -> bool:
        return is_export(source.start)

    def read(self, source: Source) -> list[Session]:
        return [read_export(source.path)]
