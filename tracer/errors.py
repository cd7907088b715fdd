"""The errors that users are meant to read."""


class WhatranError(Exception):
    """Something that the user can put right. The message names the cause and what to do next."""


class SettingError(WhatranError, ValueError):
    """A setting has a value that we can't use."""
