read_table=None
