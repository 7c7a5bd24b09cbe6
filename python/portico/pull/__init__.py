"""`portico pull`: makes an ordinary model folder from a remote source. The program holds this package and runs it."""
