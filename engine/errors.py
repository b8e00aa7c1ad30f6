"""Everything that the engine raises on purpose."""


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
