"""One module for each command. They import the engines only when they run, so that --help is instant."""
