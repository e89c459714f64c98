"""The training loop. A task gives it a model, a way to draw a batch and a loss."""

import dataclasses
import json
import math
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset

from sublink.progress import progress_bar
from sublink_export.training.pretrained import check_vacant
from sublink_export.training.recipe import fingerprint
from sublink_export.training.settings import Settings
from sublink_kb.errors import InputError, SublinkError, UsageError

Arrays = dict[str, NDArray[Any]]
Batch = dict[str, torch.Tensor]
Draw = Callable[[np.random.Generator], Arrays]

_WARM_UP = 0.06
_REPORT_SECONDS = 10


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("--device cuda: PyTorch finds no GPU. Install its CUDA build, or use --device cpu.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each batch shape, and ours vary
    return torch.device("cuda")


def mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bf16 where the hardware has it. Emulated, it is many times slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def to_device(arrays: Arrays, device: torch.device) -> Batch:
    batch = {name: torch.as_tensor(array) for name, array in arrays.items()}
    if device.type == "cpu":
        return batch
    return {name: tensor.pin_memory().to(device, non_blocking=True) for name, tensor in batch.items()}


class _Steps(Dataset[Arrays]):
    """A batch depends on the seed and its step alone, so neither workers nor resuming change it."""

    def __init__(self, draw: Draw, seed: int) -> None:
        self._draw, self._seed = draw, seed

    def __getitem__(self, step: int) -> Arrays:
        return self._draw(np.random.default_rng([self._seed, step]))


class Run:
    """One training, which ends in the folder `out`. Make it before the model: it seeds, and it fails early.

    `recipe` holds the task's inputs and options. A checkpoint resumes only under the same recipe.
    """

    def __init__(self, out: Path, settings: Settings, recipe: Mapping[str, object]) -> None:
        self.out, self.settings = out, settings
        self.device = choose_device(settings.device)
        fixed = dataclasses.asdict(settings)
        del fixed["device"], fixed["workers"], fixed["checkpoint_minutes"]
        self.recipe = {name: fingerprint(value) for name, value in {**recipe, **fixed}.items()}
        self.step, self.seconds = 0, 0.0
        self._checkpoint, self._partial = out / "checkpoint.pt", out / "checkpoint.partial"
        try:
            if out.is_dir():
                self._partial.unlink(missing_ok=True)
            self._saved = self._read_checkpoint()
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot write to {out} ({error.strerror}). Choose another with -o.") from None
        torch.manual_seed(settings.seed)

    def fit(
        self, model: torch.nn.Module, draw: Draw, loss: Callable[[Batch], torch.Tensor], *, steps: int
    ) -> None:
        """AdamW with a linear rise and fall. `draw` must pickle, since worker processes may call it."""
        model.to(self.device).train()
        groups = [
            {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.01},
            {"params": [p for p in model.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)
        self._resume(model, optimizer)
        parameters, losses = list(model.parameters()), list[torch.Tensor]()
        limit = 60 * (self.settings.max_minutes or math.inf)
        now = reported = saved = time.monotonic()
        with progress_bar() as progress:
            task = progress.add_task("Training", total=steps, completed=self.step)
            for batch in self._batches(draw, steps):
                done = max((self.step + 0.5) / steps, self.seconds / limit)
                if done >= 1:
                    break
                for group in optimizer.param_groups:
                    group["lr"] = self.settings.learning_rate * min(
                        done / _WARM_UP, (1 - done) / (1 - _WARM_UP)
                    )
                with mixed_precision(self.device):
                    value = loss(batch)
                torch.autograd.backward(value)
                torch.nn.utils.clip_grad_norm_(parameters, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                losses.append(value.detach())  # read seldom, since reading waits for the GPU
                before, now = now, time.monotonic()
                self.seconds += now - before if self.step else 0  # the first step loads kernels
                self.step += 1
                progress.advance(task)
                due = now - saved >= 60 * self.settings.checkpoint_minutes
                if due or now - reported >= _REPORT_SECONDS:
                    mean, losses, reported = _finite_mean(losses), [], now
                    progress.update(task, description=f"Training, loss {mean:.4f}")
                    if not progress.console.is_terminal:
                        print(f"step {self.step} of {steps}: loss {mean:.4f}", file=sys.stderr)
                if due:
                    self._write_checkpoint(model, optimizer)
                    saved = time.monotonic()
            if losses:
                progress.update(task, description=f"Training, loss {_finite_mean(losses):.4f}")
        model.eval()

    def finish(self, model: Any, tokenizer: Any, scores: Mapping[str, object] | None = None) -> None:
        """Write the Hugging Face folder, with a record of the run, and remove the checkpoint."""
        model.save_pretrained(self.out)
        tokenizer.save_pretrained(self.out)
        record = {"recipe": self.recipe, "steps": self.step, "seconds": round(self.seconds), "dev": scores}
        (self.out / "training.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        self._checkpoint.unlink(missing_ok=True)

    def _batches(self, draw: Draw, steps: int) -> Iterator[Batch]:
        loader = DataLoader(
            _Steps(draw, self.settings.seed),
            batch_size=None,
            sampler=range(self.step, steps),
            num_workers=self.settings.workers,
            collate_fn=dict,  # keeps them arrays: tensors need more shared memory than Docker gives
            generator=torch.Generator(),  # or it would take a number from dropout's
        )
        return (to_device(arrays, self.device) for arrays in loader)

    def _read_checkpoint(self) -> dict[str, Any] | None:
        if not self._checkpoint.exists():
            check_vacant(self.out)
            return None
        try:
            saved: dict[str, Any] = torch.load(self._checkpoint, map_location="cpu", weights_only=True)
            recipe = saved["recipe"]
        except (OSError, RuntimeError, EOFError, LookupError, pickle.UnpicklingError):
            raise InputError(f"{self._checkpoint} is damaged. Delete it to start again.") from None
        if changed := [name for name in recipe | self.recipe if recipe.get(name) != self.recipe.get(name)]:
            raise UsageError(
                f"{self.out} holds an unfinished run with other settings: {', '.join(changed)}. "
                "Repeat its command to resume it, or choose another folder with -o."
            )
        return saved

    def _resume(self, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
        saved, self._saved = self._saved, None
        if saved:
            model.load_state_dict(saved["model"])
            optimizer.load_state_dict(saved["optimizer"])
            self.step, self.seconds = saved["step"], saved["seconds"]
            if self.device.type in saved["random"]:
                self._dropout_source().set_rng_state(saved["random"][self.device.type])
            print(f"Resuming after step {self.step}.", file=sys.stderr)

    def _write_checkpoint(self, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
        state = {"recipe": self.recipe, "step": self.step, "seconds": self.seconds}
        state |= {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        state["random"] = {self.device.type: self._dropout_source().get_rng_state()}
        torch.save(state, self._partial)
        self._partial.replace(self._checkpoint)

    def _dropout_source(self) -> Any:
        return torch.cuda if self.device.type == "cuda" else torch


def _finite_mean(losses: list[torch.Tensor]) -> float:
    mean = torch.stack(losses).mean().item()
    if not math.isfinite(mean):
        raise SublinkError("training diverged. Start again in a new folder with a lower --learning-rate.")
    return mean
