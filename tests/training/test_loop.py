import dataclasses
import os

import pytest
import torch

from sublink_export.training.loop import Run
from sublink_export.training.settings import Settings
from sublink_kb.errors import InputError, SublinkError, UsageError

SETTINGS = Settings(epochs=1, batch_size=8, learning_rate=0.1, device="cpu", checkpoint_minutes=0)


def fit(out, settings=SETTINGS, recipe=None, *, interrupt_at=None, steps=40):
    """Learn y = 3x through dropout, and return the weights."""
    run = Run(out, settings, recipe or {})
    model = torch.nn.Sequential(torch.nn.Linear(1, 16), torch.nn.Dropout(0.1), torch.nn.Linear(16, 1))

    def loss(batch):
        if run.step == interrupt_at:
            raise KeyboardInterrupt
        return (model(batch["x"]) - 3 * batch["x"]).square().mean()

    run.fit(model, lambda rng: {"x": rng.normal(size=(8, 1)).astype("float32")}, loss, steps=steps)
    return run, model(torch.ones(1)).item()


def interrupted(out, recipe=None):
    with pytest.raises(KeyboardInterrupt):
        fit(out, recipe=recipe, interrupt_at=17)


def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path, capsys):
    _, unbroken = fit(tmp_path / "whole")
    interrupted(tmp_path / "broken")
    (tmp_path / "broken" / "checkpoint.partial").write_bytes(b"cut short")
    assert fit(tmp_path / "broken")[1] == unbroken == pytest.approx(3, abs=0.3)
    assert "Resuming after step 17" in capsys.readouterr().err
    assert fit(tmp_path / "other", dataclasses.replace(SETTINGS, seed=1))[1] != unbroken


def test_a_run_does_not_resume_under_other_settings_or_changed_data(tmp_path):
    data, out = tmp_path / "data.txt", tmp_path / "out"
    data.write_text("one")
    interrupted(out, {"corpora": [data]})
    kept = (out / "checkpoint.pt").read_bytes()
    with pytest.raises(UsageError, match=r"other settings: learning_rate\."):
        fit(out, dataclasses.replace(SETTINGS, learning_rate=0.2), {"corpora": [data]})
    data.write_text("two")
    with pytest.raises(UsageError, match=r"other settings: corpora\."):
        fit(out, recipe={"corpora": [data]})
    assert (out / "checkpoint.pt").read_bytes() == kept


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"recipe": Trap()}, tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match="damaged"):
        fit(tmp_path)
    assert not (tmp_path / "sprung").exists()


def test_a_time_limit_ends_a_schedule_that_is_too_long(tmp_path):
    run, _ = fit(tmp_path, dataclasses.replace(SETTINGS, max_minutes=0.005), steps=10**6)
    assert 0 < run.step < 10**4


@pytest.mark.parametrize("max_minutes", [None, 0.005])
def test_a_run_that_diverges_fails(tmp_path, max_minutes):
    settings = dataclasses.replace(
        SETTINGS, learning_rate=1e38, checkpoint_minutes=5, max_minutes=max_minutes
    )
    with pytest.raises(SublinkError, match="lower --learning-rate"):
        fit(tmp_path, settings, steps=10**5 if max_minutes else 40)
