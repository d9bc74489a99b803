import openpyxl
import pytest

import binormal_ml as bml


@pytest.fixture
def read_text(tmp_path):
    def read(text, saved_as="utf-8", **options):
        path = tmp_path / "data.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode(saved_as))
        return bml.read(path, **options)

    return read


@pytest.fixture
def read_sheets(tmp_path):
    def read(sheets, **options):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            page = book.create_sheet(name)
            for row in rows:
                page.append(row)
        book.save(tmp_path / "data.xlsx")
        return bml.read(tmp_path / "data.xlsx", **options)

    return read
