"""Trains with Lightning and Accelerate, and saves which records each rank of each run had."""

import json
from pathlib import Path

import accelerate
import lightning
import torch

import fastrec


def save(run, rank, batches):
    Path(f"{run}-{rank}.json").write_text(json.dumps(batches))


def new_loader(order="shuffle"):
    ds = fastrec.Dataset("n.tfrecord", {"id": fastrec.features.Fixed("int64")})
    options = {"batch_size": 4, "shuffle": True}
    if order == "buckets":
        options = {"batch_sampler": fastrec.samplers.Bucketed([0, 1] * 12, 4)}
    return fastrec.Loader(ds, rank="auto", output="torch", **options)


class Model(lightning.LightningModule):
    def __init__(self, run):
        super().__init__()
        self.layer, self.run, self.batches = torch.nn.Linear(1, 1), run, []

    def training_step(self, batch, _):
        self.batches.append(batch["id"].tolist())
        return self.layer(batch["id"][:, None].float()).mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)

    def on_train_end(self):
        save(self.run, self.global_rank, self.batches)


def fit(run, order, devices, resume=None):
    checkpoint = lightning.pytorch.callbacks.ModelCheckpoint
    steps = checkpoint(run, "{step}", save_top_k=-1, every_n_train_steps=1)
    epochs = checkpoint(run, "{epoch}", save_top_k=-1)
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=devices,
        strategy="ddp_fork" if devices > 1 else "auto",
        max_epochs=3,
        callbacks=[steps, epochs],
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Model(run), new_loader(order), ckpt_path=resume)


def accelerated(run, loader, resume):
    accelerator = accelerate.Accelerator(cpu=True)
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
    accelerator.register_for_checkpointing(loader)
    if resume:
        accelerator.load_state("accelerate")
    batches = []
    for _ in range(loader.epoch, 3):
        for batch in loader:
            accelerator.backward(model(batch["id"][:, None].float()).mean())
            optimizer.step()
            batches.append(batch["id"].tolist())
            if len(batches) == 4 and not resume:
                accelerator.save_state("accelerate")
    save(run, accelerator.process_index, batches)
    accelerator.wait_for_everyone()


def accelerate_twice(first, second):
    accelerated("accelerate", first, resume=False)
    accelerated("accelerate-resumed", second, resume=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    # Forking comes first, while this process has run no backward pass.
    accelerate.debug_launcher(accelerate_twice, (new_loader(), new_loader()))
    fit("two", "shuffle", 2)
    fit("two-step", "shuffle", 2, "two/step=4.ckpt")
    fit("two-epoch", "shuffle", 2, "two/epoch=0.ckpt")
    for order in ("shuffle", "buckets"):
        fit(order, order, 1)
        for name, file in (("step", "step=8"), ("last-step", "step=6"), ("epoch", "epoch=0")):
            fit(f"{order}-{name}", order, 1, f"{order}/{file}.ckpt")
