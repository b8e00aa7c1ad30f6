"""Everything that the engine raises on purpose."""

import reprlib
import warnings


class CollageError(Exception):
    """The base of all the engine's errors."""


class OptionError(CollageError, ValueError):
    """An argument is senseless, past a limit, or a wish that cannot be met."""


class PhotoError(CollageError):
    """A photo or a video cannot be read."""


class LayoutError(CollageError):
    """A layout is damaged, too new, or made for other photos."""


class ModelError(CollageError):
    """A model or a checkpoint is missing, damaged or mismatched."""


class DeviceError(CollageError):
    """The device or backend that was asked for cannot be had."""


class SaveError(CollageError):
    """A file cannot be written."""


class ResolutionWarning(UserWarning):
    """A photo has too few pixels for its place on paper."""


def hide_known_warnings() -> None:
    """For the commands, which print the engine's warnings themselves. Pillow's are remarks on odd metadata."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
    warnings.simplefilter("ignore", ResolutionWarning)


def shown(value: object) -> str:
    """A value as a message quotes it: a huge one is cut short."""
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 120
    try:
        return brief.repr(value)
    except ValueError:  # Python refuses to print a number of thousands of digits
        return "a huge number"
