"""The logs of COCO and IOHprofiler, in which each run is a list of evaluations and values."""
