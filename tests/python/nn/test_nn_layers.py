"""Each layer against torch's."""

import math

import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from nn_support import assert_within_range, normal, twins
from ops_support import every_target

import pyflame_vision
from pyflame_vision import ValidationError, nn


def check(make, *shape):
    ours, theirs = twins(make, nn)
    x = normal(*shape) * 2
    want = theirs(x.clone())
    assert ours(nn.TensorSpec(shape)).shape == want.shape
    assert_within_range(ours(x), want)


ACTIVATIONS = [
    "ReLU",
    "ReLU6",
    "LeakyReLU",
    "Sigmoid",
    "Tanh",
    "SiLU",
    "GELU",
    "Hardsigmoid",
    "Hardswish",
]
LAYERS = {
    "stem": (lambda M: M.Conv2d(3, 20, 7, 2, 3), (2, 3, 33, 30)),
    "unbatched": (lambda M: M.Conv2d(2, 3, (1, 4), padding="same", dilation=(1, 3)), (2, 5, 9)),
    "winograd": (lambda M: M.Conv2d(32, 48, 3, padding=1), (2, 32, 13, 11)),
    "winograd in parts": (lambda M: M.Conv2d(96, 32, 3, padding=(0, 2)), (3, 96, 30, 27)),
    "large pointwise": (lambda M: M.Conv2d(300, 250, 1, bias=False), (2, 300, 21, 20)),
    "grouped": (lambda M: M.Conv2d(40, 60, 3, 2, 1, groups=10), (1, 40, 9, 9)),
    "patches": (lambda M: M.Conv2d(3, 10, 8, 8), (2, 3, 27, 18)),
    **{
        f"depthwise {k}/{s}": (
            lambda M, k=k, s=s: M.Conv2d(21, 21, k, s, k // 2, groups=21),
            (2, 21, 9, 47),
        )
        for k in (3, 5, 7)
        for s in (1, 2)
    },
    "linear": (lambda M: M.Linear(37, 1003), (5, 3, 37)),
    "deep linear": (lambda M: M.Linear(3000, 40), (250, 3000)),
    "one vector": (lambda M: M.Linear(5, 3, bias=False), (5,)),
    "batch norm": (lambda M: M.BatchNorm2d(9, eps=0.1), (2, 9, 4, 5)),
    "batch norm 1d": (
        lambda M: M.Sequential(M.Linear(4, 6), M.BatchNorm1d(6, affine=False)),
        (3, 4),
    ),
    "batch norm of tokens": (lambda M: M.Sequential(M.Linear(4, 6), M.BatchNorm1d(6)), (3, 6, 4)),
    "layer norm": (lambda M: M.LayerNorm((5, 7)), (3, 5, 7)),
    "plain layer norm": (lambda M: M.LayerNorm(70, elementwise_affine=False), (3, 70)),
    "softmax": (lambda M: M.Softmax(1), (3, 45, 2)),
    "tanh gelu": (lambda M: M.GELU("tanh"), (999,)),
    "adaptive": (lambda M: M.AdaptiveAvgPool2d((3, None)), (2, 35, 10, 4)),
    "adaptive max": (lambda M: M.AdaptiveMaxPool2d(7), (5, 10, 4)),
    "divisor": (lambda M: M.AvgPool2d(2, divisor_override=3), (1, 2, 4, 5)),
    "flatten": (
        lambda M: M.Sequential(M.Conv2d(2, 3, 1), M.Dropout(), M.Identity(), M.Flatten()),
        (2, 2, 3, 4),
    ),
    "no images": (lambda M: M.Sequential(M.Conv2d(2, 3, 3), M.AdaptiveAvgPool2d(1)), (0, 2, 5, 5)),
    **{name: (lambda M, name=name: getattr(M, name)(), (7, 333)) for name in ACTIVATIONS},
}


@every_target
@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    check(*LAYERS[name][:1], *LAYERS[name][1])


@pytest.mark.parametrize("activation", ["ReLU6", "SiLU"])
@pytest.mark.parametrize("groups", [1, 2, 32])
@pytest.mark.parametrize("kernel", [1, 3])
@pytest.mark.parametrize("threads", [1, 3])
def test_what_is_fused_behind_a_convolution(threads, kernel, groups, activation):
    def make(M):
        class Block(M.Module):
            def __init__(self):
                super().__init__()
                self.conv = M.Conv2d(32, 32, kernel, padding="same", groups=groups)
                self.norm, self.activation = M.BatchNorm2d(32), getattr(M, activation)()

            def forward(self, x):
                return self.activation(x + self.norm(self.conv(x)))

        return M.Sequential(Block(), Block())

    pyflame_vision.set_num_threads(threads)
    check(make, 2, 32, 45, 38)
    assert groups == 32 or "batch norm + residual + activation" in make(nn).explain((2, 32, 45, 38))


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@given(
    pairs(1, 12), pairs(1, 4), pairs(1, 3), pairs(0, 3), pairs(1, 3), pairs(1, 9), st.integers(1, 5)
)
def test_any_convolution(size, kernel, stride, padding, dilation, widths, groups):
    assume(
        all(
            s + 2 * p > (k - 1) * d
            for s, p, k, d in zip(size, padding, kernel, dilation, strict=True)
        )
    )
    channels = widths[0] * groups, widths[1] * groups
    check(
        lambda M: M.Conv2d(*channels, kernel, stride, padding, dilation, groups),
        2,
        channels[0],
        *size,
    )


@given(
    pairs(7, 12), pairs(2, 4), pairs(1, 3), pairs(0, 1), pairs(1, 2), st.booleans(), st.booleans()
)
def test_any_pooling(size, kernel, stride, padding, dilation, ceil_mode, counts_padding):
    check(lambda M: M.MaxPool2d(kernel, stride, padding, dilation, False, ceil_mode), 2, 5, *size)
    check(lambda M: M.AvgPool2d(kernel, stride, padding, ceil_mode, counts_padding), 2, 5, *size)


@every_target
@pytest.mark.parametrize("name", [*ACTIVATIONS, "MaxPool2d"])
def test_nan_stays_and_large_values_do_not_become_it(name):
    arguments = (1,) * (name == "MaxPool2d")
    x = torch.tensor([math.nan, -1e4, -100, -20, 0, 20, 100, 1e4]).reshape(8, 1, 1)
    got, want = (getattr(M, name)(*arguments)(x) for M in (nn, torch.nn))
    torch.testing.assert_close(got, want, equal_nan=True)


@every_target
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("average", [False, True])
def test_attention(batch_first, average):
    ours, theirs = twins(lambda M: M.MultiheadAttention(36, 3, batch_first=batch_first), nn)
    x, y = normal(19, 19, 36), normal(19, 19, 36, seed=2)
    for inputs in ((x, x, x), (x, y, y), (x[0, :5], y[0], x[1])):
        got, want = (m(*inputs, average_attn_weights=average) for m in (ours, theirs))
        assert_within_range(got[0], want[0])
        assert_within_range(got[1], want[1])
    assert ours(x, x, x, need_weights=False)[1] is None


def test_masked_attention():
    q, k, mask = normal(2, 3, 5, 8), normal(2, 3, 9, 8), torch.full((5, 9), -math.inf).triu(1)
    mask[2] = -math.inf  # A query that may see nothing, as a padded one.
    got, want = (M.functional.scaled_dot_product_attention(q, k, k, mask) for M in (nn, torch.nn))
    assert_within_range(got, want)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.Conv2d(3, 4, 3)(normal(1, 2, 5, 5)), r"must be \[N, 3, H, W\], got"),
        (lambda: nn.Conv2d(3, 4, 3)(normal(1, 3, 2, 5)), "smaller than the kernel 3x3"),
        (lambda: nn.Conv2d(3, 4, 3, stride=0)(normal(1, 3, 5, 5)), "stride 0x0"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), "multiples of groups"),
        (lambda: nn.Conv2d(3, 4, 3, padding_mode="reflect"), "padding_mode='reflect'"),
        (lambda: nn.Linear(3, 4)(normal(2, 5)), "in_features"),
        (lambda: nn.Linear(10**6, 10**6), "max_tensor_bytes"),
        (lambda: nn.Linear(3, 4, device="cuda"), "device='cuda'"),
        (lambda: nn.BatchNorm2d(3)(normal(1, 4, 2, 2)), "channels"),
        (lambda: nn.MaxPool2d(2, padding=2)(normal(1, 1, 4, 4)), "over half"),
        (lambda: nn.MultiheadAttention(10, 3), "multiple of num_heads"),
        (lambda: nn.ReLU()(normal(3).requires_grad_()), "gradient"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValidationError, match=message):
        call()
