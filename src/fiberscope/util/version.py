"""The version of the release."""

VERSION = "0.3.0"
