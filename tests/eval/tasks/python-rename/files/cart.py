import prices


def total(items):
    return sum(prices.calc(cents) for cents in items)
