"""DeepProbLog programs to tasks. All of this runs in a child process, which `readers.deepproblog` starts."""
