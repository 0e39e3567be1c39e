def hill(X):
    return -(X * X).sum(axis=1)
