"""The process in which a model's Python code runs. The server carries this source, and starts it in any interpreter.

It needs only Python 3.9 and NumPy. Import its modules relatively: it is loaded under a private name, so that it cannot
clash with a `portico` package that the interpreter has.
"""
