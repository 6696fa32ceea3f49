"""How the end of follow-up is allowed for."""

from typing import Annotated, Literal

from extval.options.base import Flag, Options


class CensoringOptions(Options):
    """Censoring."""

    censoring: Annotated[
        Literal["auto", "independent", "adjusted"],
        Flag("Whether censoring may depend on predicted risk. By default it is adjusted for where it clearly does."),
    ] = "auto"
