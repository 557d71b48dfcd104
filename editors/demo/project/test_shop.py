"""Run with: python3 -m unittest"""

import unittest

from shop import format_price


class FormatPriceTest(unittest.TestCase):
    def test_shows_cents(self) -> None:
        self.assertEqual(format_price(3.5), "$3.50")

    def test_groups_thousands(self) -> None:
        self.assertEqual(format_price(1250), "$1,250.00")
