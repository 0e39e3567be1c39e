import os


def bowl(x):
    return x @ x + float(os.environ.get("SHIFT", 0))


def pair(x):
    return [x[0], x @ x], [float(os.environ.get("SHIFT", 0)) - x[1]]
