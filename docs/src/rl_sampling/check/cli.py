"""The `rl-sampling` command."""

import argparse
import io
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rl_sampling import Unsupported
from rl_sampling.check import inputs
from rl_sampling.check.document import Unreadable
from rl_sampling.check.inheritance import Files
from rl_sampling.check.overrides import Override
from rl_sampling.check.report import Report, printable
from rl_sampling.check.result import Result, check, skipped
from rl_sampling.evidence import BEHAVIOURS
from rl_sampling.frameworks import Target

ABOUT = "Follow a config's sampling values to the engine and the trainer, before a launch."
EXITS = "Exits 0 for ok and skipped; 1 for unchecked, fails, mismatch and ignored; 2 for input that cannot be read."


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    top = argparse.ArgumentParser(prog="rl-sampling", description=ABOUT, epilog="See `rl-sampling check --help`.")
    top.add_argument("command", choices=["check"])
    top.parse_args(arguments[:1])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options, unknown = _parser().parse_known_intermixed_args(arguments[1:])
        if unknown:
            raise Unreadable(unknown[0], "no such option; write a setting as KEY=VALUE, or see --help")
        return _run(options)
    except (Unreadable, Unsupported) as error:
        _complain(str(error))
        return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rl-sampling check", description=ABOUT, epilog=EXITS, allow_abbrev=False)
    add = parser.add_argument
    add("inputs", nargs="*", metavar="FILE_OR_FOLDER | KEY=VALUE", help="YAML configs, and overrides for all of them")
    add("--target", help="framework[/path][@version], such as nemo-rl/sglang, trl@1.16.0 or verl")
    add("--all-paths", action="store_true", help="check each config on every path of its framework")
    add("--generation-config", type=Path, metavar="FILE_OR_FOLDER", help="the checkpoint's generation_config.json")
    add("--ignore", action="append", default=[], metavar="ID", help="leave out a finding; may be repeated")
    add("--format", choices=["text", "json"], default="text")
    add(
        "--config", action="append", default=[], metavar="FILE", help="a config, as NeMo-RL's and TRL's scripts take it"
    )
    add("--config-name", "-cn", metavar="NAME", help="Hydra's option, as verl's launch scripts pass it")
    add("--config-path", "--config-dir", "-cp", "-cd", type=Path, metavar="FOLDER", help="the same")
    return parser


def _run(options: argparse.Namespace) -> int:
    if unknown := [id for id in options.ignore if id not in BEHAVIOURS]:
        raise Unreadable("--ignore", f"no finding has the id {unknown[0]}; the ids are {', '.join(BEHAVIOURS)}")
    target = None if options.target is None else Target.parse(options.target)
    checkpoint = options.generation_config and inputs.generation_config(options.generation_config)
    parsed = [
        (text, None if os.path.exists(text) else Override.parse(text)) for text in options.config + options.inputs
    ]
    overrides = [override for _, override in parsed if override]
    paths = [Path(text) for text, override in parsed if not override]
    sources = list(_sources(paths)) or [(inputs.hydra_config(options.config_name, options.config_path), True)]

    files, report = Files(), Report(sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    results: list[Result] = []
    errors: list[str] = []
    lines: list[str] = []
    for path, named in sources:
        file = str(path) if path else None
        try:
            mapping = named or (path and isinstance(files.own(path), dict))  # a folder may hold other YAML
            launches = inputs.launches(files, path, overrides, target, options.all_paths) if mapping else []
            own = [check(file, launch, checkpoint, options.ignore) for launch in launches] or [skipped(file)]
        except Unreadable as error:
            errors.append(str(error) if not file or str(error).startswith(file) else f"{file}: {error}")
            _complain(errors[-1])
            continue
        results += own
        if named:
            lines += [*(report.paths(own) if len(own) > 1 else report.full(own[0])), ""]
        else:
            lines += [line for result in own for line in report.brief(result)]

    if len(sources) > 1 or not sources[0][1]:
        lines.append(report.summary(results, len(errors)))
    output = "\n".join(lines).rstrip()
    if options.format == "json":
        output = json.dumps({"configs": results, "errors": errors}, indent=2, default=str)
    if output:
        with suppress(BrokenPipeError):
            print(output, flush=True)
    return 2 if errors else int(any(result["findings"] for result in results))


def _sources(paths: Sequence[Path]) -> Iterator[tuple[Path | None, bool]]:
    """Each file, and whether it was named itself rather than found in a folder."""
    for path in paths:
        if not os.path.isdir(path):
            yield path, True
        elif found := list(inputs.configs_in(path)):
            yield from ((file, False) for file in found)
        else:
            raise Unreadable(path, "this folder has no .yaml or .yml file")


def _complain(message: str) -> None:
    print(f"rl-sampling: {printable(message)}", file=sys.stderr)
