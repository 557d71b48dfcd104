def sum_to(n):
    """The sum of the whole numbers from 1 to n."""
    total = 0
    for number in range(1, n + 1):
        total += number
    return total


def squares(n):
    return [number * number for number in range(n)]
