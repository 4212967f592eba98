"""Comparing our modules with torch's."""

import torch


def randomised(model, seed=0):
    """With no parameter or statistic left at a value that would hide a fault, and scaled so that
    signals neither die out nor blow up."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
            if not tensor.is_floating_point():
                continue
            if tensor.ndim in (2, 4):
                bound = (3 / tensor[0].numel()) ** 0.5
                tensor.uniform_(-bound, bound, generator=generator)
            elif name.endswith(("weight", "running_var", "layer_scale")):
                tensor.uniform_(0.5, 1.5, generator=generator)
            else:
                tensor.uniform_(-0.3, 0.3, generator=generator)
    return model.eval()


def normal(*shape, seed=1):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def assert_within_range(got, want, share=1e-5):
    spread = (want.max() - want.min()).item() if want.numel() > 1 else 1
    torch.testing.assert_close(got, want, rtol=0, atol=share * spread)


def twins(make, library):
    """`make(nn)` with torch's nn and with ours, holding the same weights."""
    theirs, ours = randomised(make(torch.nn)), make(library)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs.requires_grad_(False)
