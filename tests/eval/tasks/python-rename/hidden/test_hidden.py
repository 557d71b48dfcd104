import unittest

import cart
import prices


class Test(unittest.TestCase):
    def test_new_name(self):
        self.assertEqual(prices.with_tax(100), 120)

    def test_cart(self):
        self.assertEqual(cart.total([100, 50]), 180)

    def test_old_name_is_gone(self):
        self.assertFalse(hasattr(prices, "calc"))
