"""Reading the files that people keep their tables in. `reader` takes a file through these steps:

| Step | Modules |
|---|---|
| From bytes to `rows` of text | `unpacking`, then `decoding` and `delimited`, or `workbooks` |
| Which row names the columns | `header` |
| What each column holds | `kinds`, which chooses among `numbers`, `dates` and `categories`, each giving a `column` |
| Which rows are samples | `remarks`, `totals` |
| Which columns are inputs | `identifiers` |

`sheets` joins the middle three. Parquet and ARFF files declare their columns, so `declared` skips to the last.
"""
