"""Users' tables in; CSV, ASlib and IOHprofiler out."""
