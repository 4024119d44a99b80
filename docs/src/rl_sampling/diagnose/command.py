"""`rl-sampling diagnose`: its options, and the order of its work."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rl_sampling.diagnose import folders, plot, report
from rl_sampling.diagnose.causes import CAUSES
from rl_sampling.diagnose.configs import Configs
from rl_sampling.diagnose.reading import Reading, badness, read
from rl_sampling.diagnose.source import Advance
from rl_sampling.diagnose.survey import Survey
from rl_sampling.frameworks.target import Target
from rl_sampling.terminal import as_json, complain, emit

ABOUT = "Name the cause of the gap between a run's engine and trainer logprobs, from its metrics or from a dump."
SOUND = " and ".join(cause.id for cause in CAUSES if cause.sound)
FAULTS = ", ".join(cause.id for cause in CAUSES if not cause.sound)
EXITS = f"Exits 0 for {SOUND}; 1 for {FAULTS}; 2 for input that cannot be read."


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rl-sampling diagnose", description=ABOUT, epilog=EXITS, allow_abbrev=False)
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="FILE_OR_FOLDER",
        help="a run's folder, logs or dumps, or - to read a pipe",
    )
    add("--config", type=Path, metavar="FILE", help="the run's config or launch script, to name the key at fault")
    add("--target", metavar="TARGET", help="the framework whose metrics to show, and the config's path and release")
    add("--plot", type=_svg, metavar="FILE.svg", help="draw the worst dump")
    add("--format", choices=["text", "json"], default="text", metavar="FORMAT", help="text (the default) or json")
    return parser


def _svg(text: str) -> Path:
    """Refused before the work starts. The suffix also keeps a dump from being written over."""
    file = Path(text)
    if file.suffix.lower() != ".svg" or not os.path.isdir(file.parent):
        raise argparse.ArgumentTypeError("give a name that ends in .svg, in a folder that exists")
    return file


def main(arguments: Sequence[str]) -> int:
    options = parser().parse_intermixed_args(arguments)
    configs = Configs(options.config, None if options.target is None else Target.parse(options.target))
    survey, readings = _survey(options.inputs, configs)
    if options.plot and (error := _draw(options.plot, readings, survey)):
        survey.errors.append(error)

    presenters = [report.Presenter(run, configs.framework, finds_config=not options.config) for run in survey.runs]
    if options.format == "json":
        entries = [entry for presenter in presenters for entry in presenter.as_json()]
        passed_over = [{"file": str(file), "reason": reason} for file, reason in survey.passed_over]
        emit(as_json({"dumps": entries, "errors": survey.errors, "passed_over": passed_over}))
    else:
        parts = [*(presenter.text() for presenter in presenters), report.passed_over(survey.passed_over)]
        if text := "\n\n".join(filter(None, map("\n".join, parts))):
            emit(text)
    for message in survey.errors:
        complain(message)
    is_sound = all(each.sound for run in survey.runs for each in run.diagnoses)
    return 2 if survey.errors else int(not is_sound)


def _survey(inputs: Sequence[Path], configs: Configs) -> tuple[Survey, list[Reading]]:
    listings = {path: folders.listing(path) for path in inputs if os.path.isdir(path)}
    named = [path for path in dict.fromkeys(inputs) if path not in listings]
    files = [*named, *(file for listing in listings.values() for file in listing.logs)]
    survey = Survey(configs)
    with _progress(files) as advance:
        readings = [read(named, advance)]
        survey.add_named(readings[0])
        for folder, listing in listings.items():
            readings.append(read(listing.logs, advance))
            survey.add_folder(folder, listing, readings[-1])
    return survey, readings


@contextmanager
def _progress(files: Sequence[Path]) -> Iterator[Advance]:
    """Show a bar on a terminal, once the work has taken a second."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda size: None
        return
    from tqdm import tqdm

    size = sum(os.path.getsize(file) for file in files if os.path.isfile(file))
    with tqdm(total=size or None, unit="B", unit_scale=True, delay=1, leave=False) as bar:
        yield bar.update


def _draw(file: Path, readings: Sequence[Reading], survey: Survey) -> str | None:
    """Draw the worst dump, or say why it cannot be done."""
    candidates = [reading.worst for reading in readings if reading.worst]
    if not candidates:
        return f"{file}: --plot needs a dump, and there is none"
    alone, tokens = max(candidates, key=lambda candidate: badness(candidate[0]))
    shown = next((each for run in survey.runs for each in run.diagnoses if each.file == alone.file), alone)
    try:
        file.write_text(plot.of_dump(f"{shown.file.name}: {', '.join(shown.causes)}", tokens), "utf-8")
    except OSError as error:
        return f"{file}: {error.strerror}"
    return None
