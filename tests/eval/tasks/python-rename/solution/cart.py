import prices


def total(items):
    return sum(prices.with_tax(cents) for cents in items)
