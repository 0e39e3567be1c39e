"""Reading and writing other programs' files: tables, ASlib scenarios and logs."""
