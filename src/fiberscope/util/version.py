"""The version of the release."""

VERSION = "0.2.0"
