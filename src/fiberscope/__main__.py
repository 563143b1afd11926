from fiberscope.cli.main import run

run()
