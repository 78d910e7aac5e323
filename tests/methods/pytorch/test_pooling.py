import numpy as np
import pytest
import torch

from textjury.methods.pytorch.pooling import pool, pool_dynamically, pool_plainly


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_fused_maxima_match_pytorchs(dtype):
    values = torch.randn(9, 37, generator=torch.Generator().manual_seed(0)).to(dtype).requires_grad_()
    rows, sizes = np.array([3, 1, 1, 8, 0, 4, 3]), np.array([2, 0, 4, 1, 0])
    fused, plain = pool(values, rows, sizes), pool_plainly(values, rows, np.cumsum([0, *sizes]), "max")
    direction = torch.arange(5.0)[:, None].expand(5, 37).to(dtype)
    assert torch.equal(fused, plain)
    assert torch.equal(*(torch.autograd.grad(out, values, direction)[0] for out in (fused, plain)))


@pytest.mark.parametrize(("kind", "expected"), [("max", [[2, 5], [0, 6]]), ("average", [[1.5, 4], [0, 6]])])
def test_units_share_out_each_text(kind, expected):
    values = torch.arange(1.0, 7.0)[:, None]
    assert pool_dynamically(values, np.arange(6), np.array([5, 1]), 2, kind).tolist() == expected
