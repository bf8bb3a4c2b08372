"""Algebra on small matrices. BLAS takes longer to call, and gains little from more threads."""

import numpy as np

from grasp_core.arrays import Floats, compiled


@compiled
def compose(a: Floats, b: Floats) -> Floats:
    """`a @ b`."""
    product = np.empty((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            product[i, j] = total
    return product


@compiled
def eliminate(a: Floats, b: Floats) -> float:
    """Turn `b` into `inv(a) @ b` and return the size of `a`'s determinant. It uses `a` up."""
    size, determinant = len(a), 1.0
    for step in range(size):
        largest = step
        for row in range(step + 1, size):
            if abs(a[row, step]) > abs(a[largest, step]):
                largest = row
        pivot = a[largest, step]
        if not np.isfinite(pivot):
            raise ValueError("a matrix is not finite")
        if pivot == 0.0:
            return 0.0
        determinant *= abs(pivot)
        for j in range(step, size):
            a[largest, j], a[step, j] = a[step, j], a[largest, j] * (1 / pivot)
        for j in range(b.shape[1]):
            b[largest, j], b[step, j] = b[step, j], b[largest, j] * (1 / pivot)
        for row in range(size):
            if row != step:
                share = a[row, step]
                for j in range(step + 1, size):
                    a[row, j] -= share * a[step, j]
                for j in range(b.shape[1]):
                    b[row, j] -= share * b[step, j]
    return determinant


@compiled
def inverse(a: Floats) -> Floats:
    """Of a matrix that has one. It uses `a` up."""
    found = np.eye(len(a))
    eliminate(a, found)
    return found
