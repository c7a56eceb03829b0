"""pgmpy's graphs, knowledge and score objects, to and from integer ids."""
