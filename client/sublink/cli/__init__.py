"""The `sublink` command. Exit codes: 0 done, 1 failed, 2 wrong usage, 3 done but for unreadable records."""

import sys
import warnings

import typer

from sublink.cli import (
    batch,
    calibrate,
    check,
    evaluate,
    export,
    kb,
    link,
    serve,
    topics,
    train,
    train_base,
    train_encoder,
    train_generator,
    train_ned_ner,
    train_slim,
    train_tagger,
    train_text_to_text,
    train_topics,
)
from sublink_kb.errors import SublinkError, UsageError

app = typer.Typer(
    help="Find diseases and chemicals in text, and link them to a knowledge base or any subset of it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(link.link)
app.command()(topics.topics)
app.command()(batch.batch)
app.command()(evaluate.evaluate)
app.command()(check.check)
train.app.command()(train_tagger.tagger)
train.app.command()(train_slim.slim)
train.app.command()(train_encoder.encoder)
train.app.command()(train_base.vocabulary)
train.app.command()(train_base.adapt)
train.app.command()(train_generator.generator)
train.app.command()(train_text_to_text.text_to_text)
train.app.command()(train_topics.topics)
train_ned_ner.register(train.app)
app.command()(calibrate.calibrate)
app.add_typer(kb.app, name="kb")
app.add_typer(train.app, name="train")
app.command()(export.export)
app.command()(serve.serve)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except SublinkError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
