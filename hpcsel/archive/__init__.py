"""The HDF5 store: segments, merge, verify, read."""
