TAX_PERCENT = 20


def with_tax(cents):
    return cents + cents * TAX_PERCENT // 100
