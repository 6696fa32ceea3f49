from pathlib import Path

from extval.cli.build import command_for
from extval.cli.show import show
from extval.errors import ExtvalError
from extval.options.validate import StudyOptions


@command_for(StudyOptions)
def command(study: str, out: str | None = None) -> None:
    """Run a study file, or repeat an earlier result.

    A study file holds a command's options, one a line, such as 'outcome: dead'. Every result folder has one.
    """
    from extval.api.run import read_study

    study_file = read_study(Path(study), out)
    if "out" not in study_file.options:
        raise ExtvalError(f"{study} does not say where to write. Add a line such as 'out: result', or give --out.")
    show(study_file.run(), study_file.options["out"])
