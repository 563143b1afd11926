"""The task model: frozen values, checked when made."""
