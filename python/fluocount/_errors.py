"""The exceptions. Each is also the built-in one that a caller would expect."""


class Error(Exception):
    """The base of all others here."""


class SettingsError(Error, ValueError):
    """An option has a wrong value, or does not suit the others or the frames."""


class KeywordError(SettingsError, TypeError):
    """There is no such option, or it means nothing here."""


class ArrayError(Error, TypeError, ValueError):
    """An array has a type or a shape that cannot be counted."""


class InputError(Error, OSError):
    """A source, or a file that an option names, cannot be read."""


class OutputError(Error, OSError):
    """An output cannot be written."""


class DeviceError(Error, RuntimeError):
    """The OpenCL device is missing or has failed, or memory ran out."""


class InternalError(Error, RuntimeError):
    """A fault in fluocount itself, such as a panic or a result that `verify` rejects."""
