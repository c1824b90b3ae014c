"""Users' tables, from delimited text or a workbook."""
