"""`rl-sampling check`: its options, and the order of its work."""

import argparse
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.check import github, overview
from rl_sampling.check.batch import BatchChecker, Checked
from rl_sampling.check.checker import Checker
from rl_sampling.check.findings import PASSING, VERDICTS
from rl_sampling.check.report import Report
from rl_sampling.check.selection import Selected, select
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.target import Target
from rl_sampling.launches import command_line, configs
from rl_sampling.read import checkpoint
from rl_sampling.terminal import as_json, complain, emit, takes_colour

ABOUT = "Follow a config's sampling values to the engine and the trainer, before a launch."
FORMATS = ("text", "json", "github")
FAILING = [verdict for verdict in VERDICTS if verdict not in PASSING]
EXITS = f"Exits 0 for {' and '.join(PASSING)}; 1 for {', '.join(FAILING)}; 2 for input that cannot be read."


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rl-sampling check", description=ABOUT, epilog=EXITS, allow_abbrev=False)
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="FILE_OR_FOLDER | KEY=VALUE",
        help="Configs and scripts, and overrides or TRL's flags for all of them.",
    )
    add("--target", metavar="TARGET", help="Name the framework, path and release, as in trl/grpo-vllm@1.16.0.")
    add("--all-paths", action="store_true", help="Check each launch on every path of its framework.")
    add("--all-releases", action="store_true", help="Check every release, and list what changes in a span.")
    add("--generation-config", type=Path, metavar="PATH", help="Read this generation_config.json, or its folder.")
    add("--ignore", action="append", default=[], metavar="ID", help="Leave a finding out. It may be repeated.")
    add(
        "--format",
        choices=FORMATS,
        default="text",
        metavar="FORMAT",
        help="Print text, json, or github's annotations.",
    )
    add("--exclude", action="append", default=[], metavar="PATTERN", help="Leave these files or subfolders out.")
    add("--config", action="append", default=[], metavar="FILE", help="Name a config as NeMo-RL and TRL take it.")
    add("--config-name", "-cn", metavar="NAME", help="Name verl's config, as Hydra takes it.")
    add("--config-path", "--config-dir", "-cp", "-cd", type=Path, metavar="FOLDER", help="Name that config's folder.")
    return parser


def main(arguments: Sequence[str]) -> int:
    options, paths, given = command_line.parse(parser(), arguments)
    checker = _checker(options)
    given = given._replace(framework=checker.target.framework if checker.target else "")
    if paths:
        sources = list(select(paths, options.exclude))
    else:
        sources = [Selected(configs.hydra_config(options.config_name, options.config_path), named=True)]
    checked, errors, shipped = BatchChecker(checker, given).check(sources)
    results = [result for launch in checked for result in launch.results]

    has_folder = any(map(os.path.isdir, paths))
    has_summary = len(paths) > 1 or (has_folder and bool(results or errors))
    unreadable = len(errors)
    if has_folder and not errors and all(result.verdict == "skipped" for result in results):
        errors.append(f"{', '.join(map(str, paths))}: nothing to check; no config or launch has sampling settings")
        complain(errors[-1])
    if options.format == "json":
        emit(as_json({"configs": [result.as_json() for result in results], "errors": errors, "shipped": shipped}))
    else:
        if options.format == "github":
            lines = [*github.annotations(results, errors)]
        else:
            lines = [*_lines(checked, always_compare=checker.all_releases)]
        lines += overview.left_out(shipped)
        if has_summary:
            lines.append(overview.count(Report(takes_colour()), results, unreadable))
        if lines:
            emit("\n".join(lines).rstrip())
    return 2 if errors else int(any(result.verdict not in PASSING for result in results))


def _lines(checked: Sequence[Checked], *, always_compare: bool) -> Iterator[str]:
    """Give each named launch in full, then an overview of those in folders."""
    report = Report(takes_colour())
    for results in (launch.results for launch in checked if launch.named):
        yield from report.compared(results) if results[1:] or always_compare else report.full(results[0])
        yield ""
    in_folders = [result for launch in checked if not launch.named for result in launch.results]
    yield from overview.causes(report, in_folders)
    yield from overview.passed(in_folders)
    yield from overview.remarks(in_folders)


def _checker(options: argparse.Namespace) -> Checker:
    if unknown := [id for id in options.ignore if id not in BEHAVIOURS]:
        raise Unreadable("--ignore", f"no finding has the id {unknown[0]}; the ids are {', '.join(BEHAVIOURS)}")
    target = None if options.target is None else Target.parse(options.target)
    given = options.generation_config and checkpoint.load(options.generation_config)
    return Checker(target, given, options.ignore, options.all_paths, options.all_releases)
