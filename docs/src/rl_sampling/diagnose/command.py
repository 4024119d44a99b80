"""`rl-sampling diagnose`: its options, and the order of its work."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from tqdm import tqdm

from rl_sampling.diagnose import plot, runs
from rl_sampling.diagnose.causes import CAUSES
from rl_sampling.diagnose.dump import Diagnosis, diagnose
from rl_sampling.diagnose.report import Presenter
from rl_sampling.diagnose.tokens import Tokens
from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.target import Target
from rl_sampling.terminal import as_json, complain, emit

ABOUT = "Name the cause of the gap between a run's engine and trainer logprobs: sampling, or numerics."
SOUND = " and ".join(cause.id for cause in CAUSES if cause.sound)
FAULTS = ", ".join(cause.id for cause in CAUSES if not cause.sound)
EXITS = f"Exits 0 for {SOUND}; 1 for {FAULTS}; 2 for input that cannot be read."


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rl-sampling diagnose", description=ABOUT, epilog=EXITS, allow_abbrev=False)
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="FILE_OR_FOLDER", help="dumps in JSON Lines, or log folders")
    add("--config", type=Path, metavar="FILE", help="the run's config or launch script, to name the key at fault")
    add("--target", metavar="TARGET", help="the framework whose metrics to show, and the config's path and release")
    add("--plot", type=_svg, metavar="FILE.svg", help="draw the first dump with a fault, or else the first dump")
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
    report, work = _report(options), _Work()
    groups = [(files, os.path.isdir(path)) for path in options.inputs for files in work.find(path)]
    size = sum(os.path.getsize(file) for files, _ in groups for file in files if os.path.isfile(file))
    with tqdm(total=size, unit="B", unit_scale=True, delay=1, leave=False, disable=None) as progress:
        results = [(work.diagnose(files, progress.update), is_run) for files, is_run in groups]
    if options.plot:
        work.draw(options.plot)
    for error in work.errors:
        complain(error)

    diagnoses = [each for found, _ in results for each in found]
    if options.format == "json":
        emit(as_json({"dumps": [report.as_json(each) for each in diagnoses], "errors": work.errors}))
    elif diagnoses:
        texts = (report.run(found) if is_run else report.full(found[0]) for found, is_run in results if found)
        emit("\n\n".join(map("\n".join, texts)))
    return 2 if work.errors else int(not all(each.sound for each in diagnoses))


def _report(options: argparse.Namespace) -> Presenter:
    target = None if options.target is None else Target.parse(options.target)
    prediction = None
    if options.config:
        from rl_sampling.diagnose.prediction import predict  # the checker is imported only when used

        prediction = predict(options.config, target)
        target = prediction.result.target or target
    return Presenter(target.framework if target else "", prediction)


class _Work:
    """Goes on after a file that cannot be read, and keeps the tokens of the one dump that a plot would show."""

    def __init__(self) -> None:
        self.errors: list[str] = []
        self._shown: tuple[Diagnosis, Tokens] | None = None

    def find(self, path: Path) -> list[list[Path]]:
        try:
            return runs.find(path) if os.path.isdir(path) else [[path]]
        except Unreadable as error:
            self.errors.append(str(error))
            return []

    def diagnose(self, files: Sequence[Path], advance: Callable[[int], object]) -> list[Diagnosis]:
        found = []
        for file in files:
            try:
                diagnosis, tokens = diagnose(file, advance)
            except Unreadable as error:
                self.errors.append(str(error))
                continue
            found.append(diagnosis)
            if not self._shown or (self._shown[0].sound and not diagnosis.sound):
                self._shown = diagnosis, tokens
        return found

    def draw(self, file: Path) -> None:
        if self._shown:
            diagnosis, tokens = self._shown
            try:
                file.write_text(plot.of_dump(f"{diagnosis.file.name}: {', '.join(diagnosis.causes)}", tokens), "utf-8")
            except OSError as error:
                self.errors.append(f"{file}: {error.strerror}")
