"""One module for each format that runs in a worker, named as the server's `Format` names it. See `runner`."""
