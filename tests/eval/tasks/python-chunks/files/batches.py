def chunks(items, size):
    """Returns a list of lists of `size` items each. The last may be shorter.

    Raises ValueError if size is less than 1.
    """
    raise NotImplementedError
