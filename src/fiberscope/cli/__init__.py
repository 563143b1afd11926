"""The command line: parse, call, print, return a status.

Start with `main.py`. Each module in `commands` registers its commands, and calls the public function of the same name.
"""
