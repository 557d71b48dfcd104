import unittest

from stats import mean, spread


class Test(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(mean([]), 0.0)

    def test_others(self):
        self.assertEqual(mean([1, 2]), 1.5)
        self.assertEqual(mean([-4]), -4)

    def test_spread_stays(self):
        self.assertEqual(spread([1, 5]), 4)
