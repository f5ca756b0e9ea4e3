"""Errors whose message is meant for the person at the terminal."""


class LaunchError(Exception):
    """Something could not be started."""


class Unavailable(LaunchError):
    """A program is missing and cannot be fetched. The message says what to install."""
