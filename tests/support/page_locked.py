"""A stand-in for PyTorch's allocator of page-locked memory, which needs an accelerator."""

import threading
from typing import NamedTuple

import torch
from torch.multiprocessing.reductions import StorageWeakRef


class Block(NamedTuple):
    address: int
    storage: StorageWeakRef
    thread: int
    #: Whether `Tensor.pin_memory` made it, as a copy of other memory.
    is_copy: bool


class Allocator:
    """Makes "meta" the accelerator. As in PyTorch, only views of a block count as that block."""

    def __init__(self, monkeypatch):
        self.blocks = []
        #: Each tensor that went to the accelerator, as its block and whether the copy was queued.
        self.copies = []
        #: Is called with the size of each allocation, before it is made.
        self.before = lambda size: None
        self._empty, self._to = torch.empty, torch.Tensor.to
        monkeypatch.setattr(torch, "empty", self._allocate)
        monkeypatch.setattr(torch.Tensor, "pin_memory", lambda it: self._copy(it))
        monkeypatch.setattr(torch.Tensor, "is_pinned", lambda it: self.block_of(it) is not None)
        monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("meta"))
        self._monkeypatch = monkeypatch

    def watch_copies(self):
        def to(tensor, device, non_blocking):
            self.copies.append((self.block_of(tensor), non_blocking))
            return self._to(tensor, device)

        self._monkeypatch.setattr(torch.Tensor, "to", to)

    def block_of(self, tensor):
        storage = StorageWeakRef(tensor.untyped_storage())
        return next((it for it in self.blocks if it.storage == storage), None)

    @property
    def in_use(self):
        return [it for it in self.blocks if not it.storage.expired()]

    def _allocate(self, *sizes, pin_memory=False, **options):
        tensor = self._empty(*sizes, **options)
        # Reused memory holds anything.
        return self._noted(tensor.fill_(0xAB), False) if pin_memory else tensor

    def _copy(self, tensor):
        return self._noted(tensor.as_subclass(torch.Tensor).clone(), True)

    def _noted(self, tensor, is_copy):
        self.before(tensor.nbytes)
        storage = StorageWeakRef(tensor.untyped_storage())
        self.blocks.append(Block(tensor.data_ptr(), storage, threading.get_ident(), is_copy))
        return tensor
