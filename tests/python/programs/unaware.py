"""Trains on nothing, and never names the library: PHOTO START_METHOD."""

import sys

import torch
from PIL import Image
from torchvision import transforms as T


class Photos(torch.utils.data.Dataset):
    def __init__(self, path):
        self.path = path
        # No crop of twice the area fits, so each is the whole image.
        self.chain = T.Compose([T.RandomResizedCrop(32, (2, 2)), T.ToTensor(), T.GaussianBlur(1)])

    def __len__(self):
        return 10

    def __getitem__(self, index):
        return self.chain(Image.open(self.path).convert("RGB"))


if __name__ == "__main__":
    path, start = sys.argv[1:]
    loader = torch.utils.data.DataLoader(
        Photos(path), 5, num_workers=1, multiprocessing_context=start, persistent_workers=True
    )
    batches = torch.cat(list(loader))
    # In this mode no step is ours.
    want = T.ToTensor()(Image.open(path).convert("RGBX").resize((32, 32), Image.BILINEAR))[:3]
    print("same" if all(torch.equal(image, want) for image in batches) else "different")
