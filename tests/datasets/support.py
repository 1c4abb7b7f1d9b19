from repeng_nb.datasets.files.logs import input_rows, read_input


def read_texts(path):
    """What `score --input` reads of a table."""
    return list(map(read_input, input_rows(path)))
