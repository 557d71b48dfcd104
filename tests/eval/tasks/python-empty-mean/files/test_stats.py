import unittest

from stats import mean, spread


class Test(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(mean([]), 0.0)
