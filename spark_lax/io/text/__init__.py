"""Files whose cells have no declared types: CSV, JSON and workbooks."""
