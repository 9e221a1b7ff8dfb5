import io
import zipfile

from openpyxl import Workbook

from tests.support.orders import ORDERS


def contract(slug, more=""):
    return ORDERS.replace("orders", slug).replace("Orders", slug.title()) + more


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(**tabs):
    book, data = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
    book.save(data)
    return data.getvalue()
