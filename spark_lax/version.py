# It rises whenever the version of a stored format does, so that `written_by` tells releases apart.
__version__ = "0.3.0"
