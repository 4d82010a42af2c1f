"""Hugging Face's `Trainer` and Lightning, on an `ImageFolder` with no other change."""

import lightning
import pytest
import torch
import transformers
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import transforms as v1

import fastrec
from support.loading import photo

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    """The second class is blue."""
    folder = tmp_path_factory.mktemp("photos")
    for number in range(16):
        (folder / "ab"[number % 2]).mkdir(exist_ok=True)
        pixels = photo(number)[..., :: -1 if number % 2 else 1]
        Image.fromarray(pixels).save(folder / "ab"[number % 2] / f"{number}.jpg")
    steps = [v1.RandomResizedCrop(8), v1.ToTensor(), v1.Normalize([0.45], [0.2])]
    return fastrec.ImageFolder(folder, v1.Compose(steps))


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(3, 2), []

    def forward(self, pixel_values, labels):
        self.seen.append((pixel_values, labels))
        logits = self.layer(pixel_values.mean((2, 3)))
        return {"loss": torch.nn.functional.cross_entropy(logits, labels), "logits": logits}

    def training_step(self, batch, _):
        return self(*batch)["loss"]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.5)


def assert_has_learned(model, ds):
    images, labels = ds[:]
    labels = torch.as_tensor(labels)
    assert torch.equal(model(images, labels)["logits"].argmax(1), labels)


def collate(samples):
    images, labels = torch.utils.data.default_collate(samples)
    return {"pixel_values": images, "labels": labels}


def test_trainer_resumes_in_mid_epoch_with_the_batches_that_were_left(ds, tmp_path):
    def train(resume=None):
        arguments = transformers.TrainingArguments(
            tmp_path,
            per_device_train_batch_size=4,
            num_train_epochs=3,
            learning_rate=0.3,
            save_steps=6,
            report_to=[],
            use_cpu=True,
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(Model(), arguments, collate, ds)
        trainer.train(resume)
        return trainer.model

    whole, resumed = train(), train(str(tmp_path / "checkpoint-6"))
    labels = [[labels.tolist() for _, labels in model.seen] for model in (whole, resumed)]
    assert len(labels[0]) == 12 and labels[1] == labels[0][6:]
    assert_has_learned(resumed, ds)


@pytest.mark.parametrize("kind", [DataLoader, fastrec.Loader])
def test_lightning_trains(ds, kind, monkeypatch):
    # This makes Lightning set the loader's `worker_init_fn`.
    monkeypatch.setenv("PL_SEED_WORKERS", "1")
    torch.manual_seed(0)
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    model = Model()
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=3, **quiet)
    trainer.fit(model, kind(ds, 4, shuffle=True, num_workers=1))
    assert len(torch.cat([images for images, _ in model.seen]).unique(dim=0)) == 48
    assert_has_learned(model, ds)
