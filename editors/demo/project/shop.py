def format_price(amount: float) -> str:
    """Return the amount in dollars, such as "$1,250.00"."""
    return f"${amount:,.2f}"
