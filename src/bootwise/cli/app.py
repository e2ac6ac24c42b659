"""Parses the command line, runs a command, and turns a user's error into one line."""

import inspect
import os
import shlex
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass, replace
from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from bootwise import __version__
from bootwise.cli.audit import audit
from bootwise.cli.messages import as_flag, describe, say
from bootwise.cli.options import RunOptions, Source
from bootwise.cli.output import Output
from bootwise.cli.pca import pca
from bootwise.cli.permutation import permutation_test
from bootwise.cli.process import take_over
from bootwise.cli.regress import regress
from bootwise.cli.reproduce import reproduce
from bootwise.cli.statistic import compare, estimate
from bootwise.cli.theory import theory
from bootwise.errors import arguments_spelled
from bootwise.report.report import Report

COMMANDS: list[Callable[..., Report]] = [
    regress,
    estimate,
    compare,
    permutation_test,
    pca,
    audit,
    reproduce,
    theory,
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    if arguments is None:
        take_over()
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    # Building a command's options is slow, so only help on all of them builds them all.
    named = {command.__name__.replace("_", "-"): command for command in COMMANDS}
    if (typed := arguments[0].replace("_", "-")) in named:  # as in Python, or with hyphens
        named = {arguments[0]: named[typed]}
    for name, command in named.items():
        register = app.command(name, cls=_Command, help=command.__doc__)
        register(_adapt(command, arguments))
    try:
        return app(arguments, prog_name="bootwise", standalone_mode=False) or 0
    except KeyboardInterrupt:
        return 130
    except typer.Abort as error:  # Typer's name for an EOFError, which it takes for a closed prompt
        say("error", f"a file ended too soon: {error.__cause__}")
        return 1
    except typer.TyperException as error:
        say("error", describe(error))
        return 2
    except (ValueError, TypeError, OSError, MemoryError) as error:
        if os.environ.get("BOOTWISE_DEBUG"):
            raise
        say("error", describe(error))
        return 1


class _Command(TyperCommand):
    """Refuses an option given twice, of which Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} is given {count} times; give it once")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with arguments_spelled(partial(as_flag, {*ctx.params, "interval"})):
            return super().invoke(ctx)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"bootwise {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Error bars that hold their stated level, from a file of data."""


def _adapt(command: Callable[..., Report], arguments: list[str]) -> Callable[..., None]:
    """Spread a command's option groups into plain options, and add those of `Output`."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }
    groups["output"] = Output
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    spread = [p for name, p in own.items() if name not in groups]
    spread += [p for parameters in members.values() for p in parameters.values()]
    # FILE is the first argument, while the rarely needed options for reading it are listed last.
    spread.sort(key=lambda p: -1 if p.name == "file" else p.name in Source.__annotations__)

    def run(**values: Any) -> None:
        built = {
            name: group(**{key: values.pop(key) for key in members[name]})
            for name, group in groups.items()
        }
        output = built.pop("output")
        output.check(inputs=[group.file for group in built.values() if isinstance(group, Source)])
        cluster = built.get("sampling", RunOptions()).cluster()
        with cluster, warnings.catch_warnings(record=True) as caught:
            report = command(**values, **built)
            notes = dict.fromkeys((*report.notes, *(str(w.message) for w in caught)))
            caught.clear()
            output.deliver(
                replace(report, notes=tuple(notes)), shlex.join(["bootwise", *arguments])
            )
        if caught:  # from drawing, where a script that the font lacks warns of every letter
            say("note", str(caught[0].message))

    flat = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in spread])
    vars(run).update(__signature__=flat)
    run.__annotations__ = {p.name: p.annotation for p in spread}
    return run
