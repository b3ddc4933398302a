# python formats.py xlsx|parquet FROM.csv TO [TIMES] saves a CSV file as other programs would.
import csv, datetime, re, sys

form, source, target = sys.argv[1:4]

if form == 'xlsx':
    import xlsxwriter

    def typed(cell):
        if re.fullmatch(r'\d{4}-\d\d-\d\d', cell):
            return datetime.date.fromisoformat(cell)
        return int(cell) if re.fullmatch(r'0|-?[1-9]\d*', cell) else cell

    header, *rows = csv.reader(open(source, newline=''))
    rows = [[typed(cell) for cell in row] for row in rows]
    # With shared strings, as Excel saves.
    with xlsxwriter.Workbook(target, {'default_date_format': 'yyyy-mm-dd', 'strings_to_urls': False}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([header] + rows * int(sys.argv[4])):
            sheet.write_row(line, 0, row)
else:
    import pyarrow as pa, pyarrow.compute as pc, pyarrow.csv, pyarrow.parquet, uuid

    types = {'at': pa.timestamp('us', 'UTC'), 'price': pa.decimal128(12, 2), 'valid': pa.bool_()}
    options = pyarrow.csv.ConvertOptions(column_types=types, true_values=['t', 'true'], false_values=['f', 'false'])
    table = pyarrow.csv.read_csv(source, convert_options=options)
    devices = pa.array([uuid.UUID(text).bytes for text in table['device'].to_pylist()], pa.uuid())
    tags = pc.split_pattern(pc.utf8_trim(table['tags'], '{}'), ',').cast(pa.list_(pa.int32()))
    pyarrow.parquet.write_table(table.set_column(1, 'device', devices).set_column(7, 'tags', tags), target)
