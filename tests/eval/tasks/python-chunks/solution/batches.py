def chunks(items, size):
    """Returns a list of lists of `size` items each. The last may be shorter.

    Raises ValueError if size is less than 1.
    """
    if size < 1:
        raise ValueError("size must be at least 1")
    return [items[start : start + size] for start in range(0, len(items), size)]
